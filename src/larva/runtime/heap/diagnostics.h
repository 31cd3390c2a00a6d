// Counting, verifying and reporting.

static uint64_t old_count;

static uint64_t count_young_objects(void) {
    uint64_t count = 0;
    for (size_t i = 0; i < space.young_count; i++) {
        size_t page = tables.young_pages[i], limit = page * PAGE_SIZE, end = limit + PAGE_SIZE;
        for (size_t start; (start = find_granule(limit, end, false)) < end;) {
            limit = find_granule(start, end, true);
            char *first = larva_heap.base + start, *object = start % PAGE_SIZE ? first : tables.pages[page].anchor;
            for (; object < larva_heap.base + limit && descriptor_of(object);
                 object += size_of(object, descriptor_of(object)))
                count += object >= first;
        }
    }
    return count;
}

// Overwrites a page's holes, so that the use of a freed object goes wrong at once.
static void poison_page(size_t index) {
    size_t limit = index * PAGE_SIZE, end = limit + PAGE_SIZE;
    if (!tables.pages[index].is_touched) return;
    for (size_t start; (start = find_granule(limit, end, false)) < end;) {
        limit = find_granule(start, end, true);
        memset(larva_heap.base + start, 0xDB, limit - start);
    }
}

static void verify_reference(const char *slot) {
    const char *reference = *(char *const *)slot;
    size_t offset = offset_of(reference);
    if (offset >= space.page_count * PAGE_SIZE || (offset % GRANULE_SIZE == 0 && is_marked(offset))) return;
    larva_panic_number("heap verification failed: a reference to a freed object, at heap offset ", offset, NULL);
}

static void verify_listed(const char *start, const uint32_t *list) {
    for (uint32_t i = 1; i <= list[0]; i++) verify_reference(start + list[i]);
}

static void verify_object(const char *object) {
    const Descriptor *descriptor = descriptor_of(object);
    size_t first = offset_of(object), last = first + size_of(object, descriptor) - GRANULE_SIZE;
    if (!is_used(first) || !is_used(last) || old_object_at(last) != object)
        larva_panic_number("heap verification failed: a damaged object, at heap offset ", first, NULL);
    for (size_t word = 0; word < 64 && descriptor->references >> word; word++)
        if (descriptor->references >> word & 1) verify_reference(object + word * sizeof(char *));
    if (!descriptor->offsets) return;
    verify_listed(object, descriptor->offsets);
    if (!element_offsets(descriptor)[0]) return;
    for (size_t i = 0; i < length_of(object, descriptor); i++)
        verify_listed(object + descriptor->size + i * descriptor->element_size, element_offsets(descriptor));
}

// After a collection, marked objects point to marked objects only. A store that missed its barrier breaks that.
static void verify_heap(void) {
    for (size_t page = 0; (page = find_page(tables.free, page, space.pages_reached, false)) < space.pages_reached;) {
        for (size_t word = page++ * WORDS_PER_PAGE; word < page * WORDS_PER_PAGE; word++)
            for (uint64_t starts = tables.marks[word].starts; starts; starts &= starts - 1)
                verify_object(larva_heap.base + word * WORD_SPAN + __builtin_ctzll(starts) * GRANULE_SIZE);
    }
}

#if LARVA_DIAGNOSTICS
static int32_t (*earlier_exit_work)(int32_t code);

static void report_statistic(const char *label, uint64_t value) {
    larva_report("larva gc: ");
    larva_report(label);
    larva_report(": ");
    larva_report_number(value);
    larva_report("\n");
}

static int32_t report_statistics(int32_t code) {
    uint64_t minors = statistics.minor_count;
    report_statistic("minor collections", minors);
    report_statistic("major collections", statistics.major_count);
    if (LARVA_THREADED) report_statistic("parallel markings", statistics.parallel_count);
    report_statistic("mean minor work", minors ? statistics.minor_work / minors : 0);
    report_statistic("latest minor work", statistics.latest_minor_work);
    report_statistic("old objects", old_count);
    report_statistic("old bytes", occupied_bytes);
    report_statistic("heap bytes", space.touched_count * PAGE_SIZE);
    report_statistic("peak heap bytes", larger(statistics.peak_bytes, space.touched_count * PAGE_SIZE));
    return earlier_exit_work ? earlier_exit_work(code) : code;
}

static void read_switches(void) {
    switches.stress = environment_number("LARVA_GC_STRESS", 0);
    switches.threshold = environment_number("LARVA_GC_THRESHOLD", 0);
    switches.nursery = environment_number("LARVA_GC_NURSERY", 0);
    switches.verify = environment_number("LARVA_GC_VERIFY", 0);
    switches.single_generation = !environment_number("LARVA_GC_GENERATIONS", 1);
    switches.quarantine = environment_number("LARVA_GC_QUARANTINE", 0);
    switches.no_small = environment_number("LARVA_GC_NOSMALL", 0);
    switches.statistics = environment_number("LARVA_STATS", 0);
    if (switches.statistics) earlier_exit_work = larva_before_exit, larva_before_exit = report_statistics;
}
#else
static void read_switches(void) {}
#endif
