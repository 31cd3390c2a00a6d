// Panics: a message on standard error, then exit code 101.
#include "larva.h"

struct guard larva_guard;

COLD NOINLINE void larva_report_number(int64_t number) {
    char text[DECIMAL_SIZE + 1];
    text[DECIMAL_SIZE] = 0;
    larva_report(put_decimal(text + DECIMAL_SIZE, number, true));
}

COLD void larva_begin_panic(const char *reason) {
    larva_report("larva panic: ");
    larva_report(reason);
}

COLD void larva_end_panic(const char *where) {
    if (where) {
        larva_report("\n  at ");
        larva_report(where);
    }
    larva_report("\n");
    larva_exit(101);
}

COLD __attribute__((flatten)) void larva_panic(const char *reason, const char *where) {
    larva_begin_panic(reason);
    larva_end_panic(where);
}

COLD void larva_panic_number(const char *reason, int64_t number, const char *where) {
    larva_begin_panic(reason);
    larva_report_number(number);
    larva_end_panic(where);
}

COLD void larva_panic_null(const char *where) { larva_panic("null reference", where); }

COLD void larva_panic_index(int64_t index, int64_t length, const char *where) {
    larva_begin_panic("index ");
    larva_report_number(index);
    larva_report(" out of bounds for length ");
    larva_report_number(length);
    larva_end_panic(where);
}
