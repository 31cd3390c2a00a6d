// Manual memory: an object lives until it is deleted.
#include "blocks.h"

void larva_delete(char *object, const char *where) {
    if (!is_in_heap(object)) return;
    if (*state_of(object) != ONE || is_poisoned(object)) larva_panic("double delete", where);
    *state_of(object) = ONE | DESTROYED;
    if (class_of(object)->destructor) larva_destroy(object);
    free_object(object);
}

int64_t larva_gc_object_count(void) { return larva_blocks_in_use(); }

#if LARVA_DIAGNOSTICS
void larva_report_objects(void) { larva_report_figure("live objects", larva_blocks_in_use()); }
#endif
