// Runs an entry that takes numbers from the command line or has a result to print.
#include "larva.h"
#include "text/text.h"

int64_t larva_entry(int64_t, int64_t, int64_t, int64_t);
double larva_entry_f64(int64_t, int64_t, int64_t, int64_t);
int64_t larva_entry_info(void);

enum kind { NONE, SIGNED, UNSIGNED, BOOLEAN, FLOAT, EXIT_CODE };
enum { MOST_PARAMETERS = 4, READS_COMMAND_LINE = 1 << 16 };

typedef union {
    int64_t integer;
    double real;
} Value;

// Whether `word` is `lowercase`, perhaps with a capital first letter.
static bool is_word(const uint8_t *word, const char *lowercase) {
    if ((*word | 0x20) != *lowercase) return false;
    while (*++word == *++lowercase)
        if (!*word) return true;
    return false;
}

static bool read_integer(const uint8_t *word, bool is_signed, int bits, int64_t *result) {
    bool negative = *word == '-';
    word += negative || *word == '+';
    uint64_t magnitude = 0;
    do {
        unsigned digit = *word - '0';
        if (digit > 9 || magnitude > UINT64_MAX / 10 || __builtin_add_overflow(magnitude * 10, digit, &magnitude))
            return false;
    } while (*++word);
    *result = negative ? -magnitude : magnitude;
    uint64_t largest = UINT64_MAX >> (64 - bits + is_signed);
    return magnitude <= (!negative ? largest : is_signed ? largest + 1 : 0);
}

// `type` is the parameter's byte of the entry's description: its kind, and above that log2 of its size.
static bool read_argument(const uint8_t *word, uint8_t type, Value *value) {
    enum kind kind = type & 7;
    int bits = type >> 3 > 3 ? 64 : 8 << (type >> 3);
    if (is_word(word, "true")) word = (const uint8_t *)"1";
    if (is_word(word, "false")) word = (const uint8_t *)"0";
    if (kind == FLOAT) {
        int32_t length = 0;
        while (word[length]) length++;
        return larva_parse_f64(word, length, &value->real);
    }
    if (kind != BOOLEAN) return read_integer(word, kind != UNSIGNED, type ? bits : 64, &value->integer);
    bool is_number = read_integer(word, true, 64, &value->integer);
    value->integer = is_number && value->integer;
    return is_number;
}

static int32_t print_result(enum kind kind, Value result) {
    char buffer[LARVA_FLOAT_TEXT_SIZE + 1];
    char *start = buffer, *end = buffer + LARVA_FLOAT_TEXT_SIZE;
    if (kind == FLOAT) {
        end = start + larva_format_f64_general(result.real, 17, (uint8_t *)start);
    } else if (kind == BOOLEAN) {
        memcpy(start, result.integer ? "True" : "False", 5);
        end = start + (result.integer ? 4 : 5);
    } else {
        start = put_decimal(end, result.integer, kind == SIGNED);
    }
    *end++ = '\n';
    if (!larva_stdout_write((const uint8_t *)start, (int32_t)(end - start))) return 0;
    larva_report("larva: cannot write standard output\n");
    return 1;
}

COLD int32_t larva_main(void) {
    uint64_t info = larva_entry_info();
    int arity = info & 0xFF;
    enum kind result_kind = info >> 8 & 0xFF;
    Value arguments[MOST_PARAMETERS] = {0};
    if (!(info & READS_COMMAND_LINE)) {
        bool valid = larva_argument_count() == arity;
        for (int i = 0; valid && i < arity; i++)
            valid = read_argument(larva_argument(i), (uint8_t)(info >> (32 + 8 * i)), &arguments[i]);
        if (!valid) {
            larva_report("usage: <program> <arguments> (");
            larva_report_number(arity);
            larva_report(" integer arguments)\n");
            return 2;
        }
    }
    int64_t a = arguments[0].integer, b = arguments[1].integer, c = arguments[2].integer, d = arguments[3].integer;
    if (result_kind == FLOAT) return print_result(FLOAT, (Value){.real = larva_entry_f64(a, b, c, d)});
    Value result = {.integer = larva_entry(a, b, c, d)};
    if (result_kind == EXIT_CODE) return (int32_t)result.integer;
    return result_kind == NONE ? 0 : print_result(result_kind, result);
}
