// Byte search and the text of numbers, for the Antril library and the start-up code. Each file holds one concern, so
// a program links only what it uses. Results are the same on every target.
#ifndef LARVA_TEXT_H
#define LARVA_TEXT_H

#include <stdint.h>

// The index of the first `sought` byte, or -1.
int32_t larva_find_byte(const uint8_t *bytes, int32_t count, uint32_t sought);
// How many of the bytes are `sought`.
int32_t larva_count_byte(const uint8_t *bytes, int32_t count, uint32_t sought);
// A bit for each `sought` among the first `count` bytes, or the first 64 if there are more.
uint64_t larva_byte_places(const uint8_t *bytes, int32_t count, uint32_t sought);
// The index of the first run equal to `sought`, or -1. An empty run is at 0.
int32_t larva_find_bytes(const uint8_t *bytes, int32_t count, const uint8_t *sought, int32_t sought_count);
// How many leading bytes are equal.
int64_t larva_common_prefix(const uint8_t *a, const uint8_t *b, int64_t count);
// 1 if all the bytes are equal, else 0.
int32_t larva_equal_bytes(const uint8_t *a, const uint8_t *b, int64_t count);
// A well-mixed hash for tables.
uint64_t larva_hash_bytes(const uint8_t *bytes, int32_t count);

// How many decimal digits the number has; 1 for 0.
int32_t larva_digit_count(uint64_t number);
// Writes the last `count` decimal digits of the number, padded with zeros.
void larva_put_digits(uint8_t *into, int32_t count, uint64_t number);

// These three write at most LARVA_FLOAT_TEXT_SIZE bytes and give the length.
enum { LARVA_FLOAT_TEXT_SIZE = 32 };
// The shortest text that reads back, in the style of C's %g: 0.1, 1e+15, nan, -inf.
int32_t larva_f64_text(double value, uint8_t *into);
// The shortest text that reads back, in Antril's format G: 0.1, 1E+10, NaN, -Infinity.
int32_t larva_f32_text(float value, uint8_t *into);
// C's %.{digits}g, for up to 24 digits.
int32_t larva_format_f64_general(double value, int32_t digits, uint8_t *into);

// These three apply one of Antril's format strings, such as F2. They write no more than `room` bytes, and give the
// length of the whole text, or -1 for a bad format. An integer is the low `width` bits of `bits`.
int64_t larva_format_f64(double value, const uint8_t *format, int32_t format_length, uint8_t *into, int32_t room);
int64_t larva_format_f32(float value, const uint8_t *format, int32_t format_length, uint8_t *into, int32_t room);
int64_t larva_format_integer(uint64_t bits, int32_t width, int32_t is_signed, const uint8_t *format,
                             int32_t format_length, uint8_t *into, int32_t room);

// Gives 1 and the nearest double, ties to even, if the text is a number: a sign and digits with an optional point and
// exponent, a sign and inf or Infinity, or nan or NaN. Spaces, tabs and line breaks around it are ignored.
int32_t larva_parse_f64(const uint8_t *text, int32_t length, double *result);

// As larva_format_f64 and larva_parse_f64, for the f16 or f128 that is `size` bytes at an address.
int64_t larva_format_any_float(const void *value, int32_t size, const uint8_t *format, int32_t format_length,
                               uint8_t *into, int32_t room);
int32_t larva_parse_any_float(const uint8_t *text, int32_t length, void *result, int32_t size);

#endif
