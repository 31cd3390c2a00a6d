// The local time zone: the system's on Windows, and elsewhere the file or rule that TZ names, or /etc/localtime.
#include "services.h"

#ifdef _WIN32
#include "win32.h"

KERNEL32 int FileTimeToSystemTime(const int64_t *ticks, uint16_t parts[8]);
KERNEL32 int SystemTimeToFileTime(const uint16_t parts[8], int64_t *ticks);
KERNEL32 int SystemTimeToTzSpecificLocalTime(const void *zone, const uint16_t universal[8], uint16_t local[8]);

int32_t larva_zone_offset(int64_t unix_seconds) {
    const int64_t seconds_from_1601_to_1970 = 11644473600, earliest = 86400, ticks_per_second = 10000000;
    int64_t seconds = unix_seconds + seconds_from_1601_to_1970;
    int64_t ticks = (seconds < earliest ? earliest : seconds) * ticks_per_second, local_ticks;
    uint16_t universal[8], local[8];
    bool is_known = FileTimeToSystemTime(&ticks, universal) &&
                    SystemTimeToTzSpecificLocalTime(NULL, universal, local) &&
                    SystemTimeToFileTime(local, &local_ticks);
    return is_known ? (int32_t)((local_ticks - ticks) / ticks_per_second) : 0;
}

#else
enum { HOUR = 3600, DAY = 24 * HOUR };

// A TZif file (RFC 8536) lists past changes of the offset, and ends in a POSIX rule for the times after them.
static struct {
    bool lock, is_read;
    const uint8_t *moments, *type_numbers, *types;
    uint32_t change_count, type_count;
    const char *rule;
    uint8_t file[64 << 10];
} zone;

static uint64_t big_endian(const uint8_t *bytes, int size) {
    uint64_t number = 0;
    while (size--) number = number << 8 | *bytes++;
    return number;
}

enum { HEADER_SIZE = 44 };
enum { UNIVERSAL_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, TYPES, LETTERS };

static uint64_t count_of(const uint8_t *header, int what) { return big_endian(header + 20 + 4 * what, 4); }

static uint64_t block_size(const uint8_t *header, int time_size) {
    return HEADER_SIZE + count_of(header, UNIVERSAL_FLAGS) + count_of(header, STANDARD_FLAGS) +
           count_of(header, LEAP_SECONDS) * (time_size + 4) + count_of(header, CHANGES) * (time_size + 1) +
           count_of(header, TYPES) * 6 + count_of(header, LETTERS);
}

static bool read_file(const char *folder, const char *name) {
    char path[1024];
    size_t at = strlen(folder), length = strlen(name), size = 0;
    if (at + length >= sizeof path) return false;
    memcpy(path, folder, at);
    memcpy(path + at, name, length + 1);
    int64_t file = larva_file_open(path, OPEN_READ);
    if (file < 0) return false;
    for (int32_t read; (read = larva_system_read(file, zone.file + size, sizeof zone.file - 1 - size)) > 0;)
        size += read;
    larva_file_close(file);

    // The first block has 32-bit times, and is only there for old readers.
    if (big_endian(zone.file, 4) != 0x545A6966 || block_size(zone.file, 4) + HEADER_SIZE > size) return false;
    const uint8_t *header = zone.file + block_size(zone.file, 4);
    if (block_size(header, 8) >= (uint64_t)(zone.file + size - header) || !count_of(header, TYPES)) return false;
    zone.change_count = (uint32_t)count_of(header, CHANGES);
    zone.type_count = (uint32_t)count_of(header, TYPES);
    zone.moments = header + HEADER_SIZE;
    zone.type_numbers = zone.moments + 8 * zone.change_count;
    zone.types = zone.type_numbers + zone.change_count;
    zone.rule = (const char *)header + block_size(header, 8) + 1;
    return true;
}

static void read_zone(void) {
    const char *name = (const char *)larva_environment((const uint8_t *)"TZ") ?: "/etc/localtime";
    name += *name == ':';
    if (!read_file(*name == '/' ? "" : "/usr/share/zoneinfo/", name)) zone.rule = name;
}

static bool skip(const char **text, char expected) { return **text == expected && ++*text; }

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static int read_number(const char **text) {
    int number = 0;
    while (is_digit(**text) && number < 1000) number = number * 10 + *(*text)++ - '0';
    return number;
}

static int32_t read_duration(const char **text) {
    int sign = skip(text, '-') ? -1 : (skip(text, '+'), 1);
    int32_t seconds = read_number(text) * HOUR;
    for (int unit = 60; unit && skip(text, ':'); unit /= 60) seconds += read_number(text) * unit;
    return sign * seconds;
}

static bool skip_abbreviation(const char **text) {
    const char *start = *text;
    if (skip(text, '<'))
        while (**text && *(*text)++ != '>') {}
    else
        while ((**text | 0x20) >= 'a' && (**text | 0x20) <= 'z') ++*text;
    return *text != start;
}

// Days from 1970 to the first of a month, which may be the thirteenth.
static int64_t first_of(int64_t year, int month) {
    if (month <= 2) year--, month += 12;
    return year * 365 + year / 4 - year / 100 + year / 400 + (153 * (month - 3) + 2) / 5 - 719468;
}

// Reads `,Mm.w.d`, `,Jn` or `,n` and an optional time, and gives that local moment of the year.
static int64_t read_change(const char **text, int64_t year) {
    int64_t day;
    skip(text, ',');
    if (skip(text, 'M')) {
        int month = read_number(text), week = (skip(text, '.'), read_number(text));
        int weekday = (skip(text, '.'), read_number(text));
        day = first_of(year, month);
        day += ((weekday - 4 - day) % 7 + 7) % 7 + 7 * (week - 1);
        if (day >= first_of(year, month + 1)) day -= 7;
    } else if (skip(text, 'J')) {
        int number = read_number(text);
        day = number < 60 ? first_of(year, 1) + number - 1 : first_of(year, 3) + number - 60;
    } else {
        day = first_of(year, 1) + read_number(text);
    }
    return day * DAY + (skip(text, '/') ? read_duration(text) : 2 * HOUR);
}

// A rule is as in `CET-1CEST,M3.5.0,M10.5.0/3`. What is no rule means UTC.
static int32_t offset_by_rule(const char *rule, int64_t moment) {
    if (!skip_abbreviation(&rule)) return 0;
    int32_t standard = -read_duration(&rule);
    if (!skip_abbreviation(&rule)) return standard;
    int32_t summer = is_digit(*rule) || *rule == '-' || *rule == '+' ? -read_duration(&rule) : standard + HOUR;
    if (*rule != ',') rule = ",M3.2.0,M11.1.0";
    int64_t year = 1972 + moment / (DAY * 146097LL / 400);
    while (first_of(year, 1) * DAY > moment + standard) year--;
    int64_t start = read_change(&rule, year) - standard, end = read_change(&rule, year) - summer;
    return (start < end ? moment >= start && moment < end : moment >= start || moment < end) ? summer : standard;
}

int32_t larva_zone_offset(int64_t unix_seconds) {
    if (!__atomic_load_n(&zone.is_read, __ATOMIC_ACQUIRE)) {
        lock_tables(&zone.lock);
        if (!zone.is_read) read_zone();
        __atomic_store_n(&zone.is_read, true, __ATOMIC_RELEASE);
        unlock_tables(&zone.lock);
    }
    uint32_t passed = 0;
    for (uint32_t limit = zone.change_count; passed < limit;) {
        uint32_t middle = (passed + limit) / 2;
        if ((int64_t)big_endian(zone.moments + 8 * middle, 8) <= unix_seconds) passed = middle + 1;
        else limit = middle;
    }
    if (!zone.types || (passed == zone.change_count && *zone.rule > ' '))
        return offset_by_rule(zone.rule, unix_seconds);
    uint32_t type = passed ? zone.type_numbers[passed - 1] : 0;
    return type < zone.type_count ? (int32_t)big_endian(zone.types + 6 * type, 4) : 0;
}
#endif
