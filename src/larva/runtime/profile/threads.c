// Gives each thread of each process a slot of its own.
//
// A new thread or process inherits its creator's `gs` base, and so its slot. The rewriter puts a check wherever one can
// first reach the instrumented code: the slot records its owner's thread pointer, in memory that `fork` wipes.
// Whenever a thread can get no slot or region, the code is changed to locked increments, which are slow but as exact.
#include "profile.h"

enum { MADV_NOHUGEPAGE = 15, MADV_WIPEONFORK = 18, ARCH_SET_GS = 0x1001, ARCH_GET_GS = 0x1004, MREMAP_TO = 3 };

LINKED char larva_code[], larva_code_end[];
LINKED _Alignas(PAGE) char larva_owners[];  // a chunk for each slot, starting with its owner
LINKED void larva_check_thread(void);

struct owner {
    uint64_t thread_pointer;  // what the check compares
    long thread;
};

// What `fork` wipes, besides the owners.
struct process {
    bool is_busy;
    bool is_prepared;
    bool is_mapped[MOST_SLOTS];
};
#define PROCESS ((struct process *)(larva_owners + PAGE))

// Which thread has which slot. Every instrumented binary in the process must agree, so it has a fixed address.
struct registry {
    uint64_t signature;
    _Alignas(PAGE) volatile int32_t threads[MOST_SLOTS];  // wiped by `fork`
};
#define REGISTRY ((struct registry *)0x6C6172760000)
#define REGISTRY_SIGNATURE 0x0173746F6C73766Cull

static bool has_file, has_given_up;

static bool find_registry(void) {
    enum { FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE };
    long address = CALL(SYS_MMAP, REGISTRY, sizeof *REGISTRY, PROT_READ | PROT_WRITE, FLAGS, -1, 0);
    if (address == -EEXIST) return is_readable(REGISTRY) && REGISTRY->signature == REGISTRY_SIGNATURE;
    if (address != (long)REGISTRY || CALL(SYS_MADVISE, REGISTRY->threads, PAGE, MADV_WIPEONFORK) < 0) return false;
    REGISTRY->signature = REGISTRY_SIGNATURE;
    return true;
}

static bool prepare_process(void) {
    if (!PROCESS->is_prepared) {
        CALL(SYS_MADVISE, larva_owners, MOST_SLOTS * CHUNK, MADV_NOHUGEPAGE);
        bool is_wiped = CALL(SYS_MADVISE, larva_owners, MOST_SLOTS * CHUNK, MADV_WIPEONFORK) == 0;
        PROCESS->is_prepared = is_wiped && find_registry();
    }
    return PROCESS->is_prepared;
}

// Gives the calling thread's slot, taking a free one or that of a thread that has ended if need be; or 0.
static uint64_t claim_slot(void) {
    uint64_t base = 1;
    CALL(SYS_ARCH_PRCTL, ARCH_GET_GS, &base);
    if (base % CHUNK || base / CHUNK >= MOST_SLOTS) return 0;
    int32_t thread = CALL(SYS_GETTID);
    if (base && REGISTRY->threads[base / CHUNK] == thread) return base / CHUNK;
    for (uint64_t slot = 1; slot < MOST_SLOTS; slot++) {
        int32_t holder = REGISTRY->threads[slot];
        if (holder && holder != thread && CALL(SYS_TKILL, holder, 0) != -ESRCH) continue;
        if (__sync_bool_compare_and_swap(&REGISTRY->threads[slot], holder, thread)) {
            return CALL(SYS_ARCH_PRCTL, ARCH_SET_GS, slot * CHUNK) == 0 ? slot : 0;
        }
    }
    return 0;
}

// Turns each `inc qword gs:[rip + counter]` into `lock inc qword [rip + counter]`, and the check into a return. The
// changed copy replaces the code in one step, so other threads can go on running, and no page is ever writable and
// executable at once.
static bool switch_to_locked_increments(void) {
    enum { GS_INCREMENT = 0x05FF4865, LOCK = 0xF0, RETURN = 0xC3 };
    size_t check = (uintptr_t)larva_check_thread - (uintptr_t)larva_code, size = (check / PAGE + 1) * PAGE;
    unsigned char *copy = (void *)CALL(SYS_MMAP, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if ((long)copy < 0) return false;
    for (size_t at = 0; at < size; at++) copy[at] = ((const volatile char *)larva_code)[at];

    uint64_t span = (larva_settings.region_size + CHUNK) * larva_settings.slot_count;
    for (size_t at = 0; larva_code + at + 8 <= larva_code_end; at++) {
        int32_t words[2];
        __builtin_memcpy(words, copy + at, sizeof words);
        uintptr_t target = (uintptr_t)larva_code + at + sizeof words + (uintptr_t)words[1];
        if (words[0] == GS_INCREMENT && target - (uintptr_t)larva_counters < span) copy[at] = LOCK;
    }
    copy[check] = RETURN;
    if (CALL(SYS_MPROTECT, copy, size, PROT_READ | PROT_EXEC) == 0 &&
        CALL(SYS_MREMAP, copy, size, size, MREMAP_TO, larva_code) >= 0) {
        return true;
    }
    CALL(SYS_MUNMAP, copy, size);
    return false;
}

static void count(int counter) { __atomic_fetch_add((uint64_t *)larva_counters + counter, 1, __ATOMIC_RELAXED); }

static void give_up_slots(void) {
    if (!has_given_up && !switch_to_locked_increments()) count(RACES);
    has_given_up = true;
}

static void attach(uint64_t thread_pointer) {
    uint64_t slot = prepare_process() ? claim_slot() : 0;
    if (slot == 0 || slot >= larva_settings.slot_count) return give_up_slots();
    // Before the start, a slot counts in plain memory; the start moves that into the file.
    if (!PROCESS->is_mapped[slot] && has_file && !larva_map_slot(slot, OWN_REGION, false)) return give_up_slots();
    PROCESS->is_mapped[slot] = true;
    *(struct owner *)(larva_owners + slot * CHUNK) = (struct owner){thread_pointer, REGISTRY->threads[slot]};
}

// Signals wait meanwhile, since a handler may be instrumented too. Gives the mask to restore.
static uint64_t enter(void) {
    uint64_t all = ~0ull, mask = 0;
    CALL(SYS_SIGPROCMASK, SIG_SETMASK, &all, &mask, sizeof mask);
    while (__atomic_test_and_set(&PROCESS->is_busy, __ATOMIC_ACQUIRE)) CALL(SYS_SCHED_YIELD);
    return mask;
}

static void leave(uint64_t mask) {
    __atomic_clear(&PROCESS->is_busy, __ATOMIC_RELEASE);
    CALL(SYS_SIGPROCMASK, SIG_SETMASK, &mask, 0, sizeof mask);
}

__attribute__((used)) static void notice_thread(uint64_t thread_pointer) {
    if (has_given_up) return;
    // Most system calls that could have started a thread did not.
    const struct owner __seg_gs *owner = (const struct owner __seg_gs *)(uintptr_t)larva_owners;
    if (!thread_pointer && owner->thread == CALL(SYS_GETTID)) return;
    uint64_t mask = enter();
    attach(thread_pointer);
    leave(mask);
}

void larva_start_counting(int argument_count, char **arguments, char **environment) {
    (void)argument_count, (void)arguments;
    uint64_t mask = enter();
    has_file = larva_open_profile(environment, larva_settings.sharing == SINGLE ? OWN_REGION : SHARED_REGION);
    count(RUNS);
    if (larva_settings.sharing == PER_THREAD) {
        for (uint64_t slot = 1; slot < MOST_SLOTS; slot++) {
            if (has_file && PROCESS->is_mapped[slot] && !larva_map_slot(slot, OWN_REGION, true)) {
                count(RACES);
                give_up_slots();
            }
        }
        // A static program has no thread pointer yet, and no checks that would read one.
        attach(0);
    }
    leave(mask);
}

// The two entries keep every register but the flags, which the second keeps as well.
__asm__(".pushsection .text.larva_check_thread, \"ax\"\n"
        ".p2align 5\n"
        ".globl larva_check_thread, larva_after_system_call\n"
        ".type larva_check_thread, @function\n"
        "larva_check_thread:\n"
        "push %rdi\n"
        "mov %fs:0, %rdi\n"
        "cmp %gs:larva_owners(%rip), %rdi\n"
        "jne 1f\n"
        "pop %rdi\n"
        "ret\n"
        "1: call notice_keeping_registers\n"
        "pop %rdi\n"
        "ret\n"
        ".size larva_check_thread, . - larva_check_thread\n"

        // `clone` and `fork` give 0 to the new thread or process.
        "larva_after_system_call:\n"
        "pushf\n"
        "test %rax, %rax\n"
        "jnz 1f\n"
        "push %rdi\n"
        "xor %edi, %edi\n"
        "call notice_keeping_registers\n"
        "pop %rdi\n"
        "1: popf\n"
        "ret\n"

        "notice_keeping_registers:\n"
        ".irp saved, rax, rsi, rdx, rcx, r8, r9, r10, r11, rbp\n"
        "push %\\saved\n"
        ".endr\n"
        "mov %rsp, %rbp\n"
        "and $-16, %rsp\n"
        "call notice_thread\n"
        "mov %rbp, %rsp\n"
        ".irp saved, rbp, r11, r10, r9, r8, rcx, rdx, rsi, rax\n"
        "pop %\\saved\n"
        ".endr\n"
        "ret\n"
        ".popsection\n");
