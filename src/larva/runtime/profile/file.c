// The profile file: finding it, creating it, and leasing its regions.
//
// Leases are locks on the file's first bytes that belong to an open file description. A mapping keeps that description
// alive, so the program sees no extra descriptor, and the kernel ends a lease however its holder dies.
#include "profile.h"

enum { O_RDWR = 2, O_CREAT = 0x40, O_NOCTTY = 0x100, O_NONBLOCK = 0x800, O_CLOEXEC = 0x80000 };
enum { F_OFD_GETLK = 36, F_OFD_SETLK = 37, F_OFD_SETLKW = 38, F_RDLCK = 0, F_WRLCK = 1, F_UNLCK = 2 };
enum { S_IFMT = 0xF000, S_IFCHR = 0x2000, S_IFREG = 0x8000, PR_GET_DUMPABLE = 3, SIGPIPE = 13, SIGXFSZ = 25 };

enum { SETUP_BYTE = 0, FIRST_REGION_BYTE = 1 };
enum { MAGIC_SIZE = 6, FIXED_HEADER_SIZE = 40, PATH_SIZE = 4096 };
enum outcome { READY, FAILED, IN_USE, NOT_A_PROFILE, DISCARDED };

struct header {
    char fixed[FIXED_HEADER_SIZE];  // the same for every run of one binary
    uint64_t region_count;
};

struct lock {
    int16_t type, whence;
    int64_t start, length;
    int32_t process;
};

struct status {
    uint64_t before_mode[3];
    uint32_t mode, before_size[5];
    int64_t size;
    uint64_t rest[11];
};

static char path[PATH_SIZE];  // absolute, since the program may change its folder
static size_t path_length;
static char zeros[CHUNK];

static size_t common_length(const char *a, const char *b, size_t limit) {
    size_t length = 0;
    while (length < limit && a[length] == b[length]) length++;
    return length;
}

static bool append_to_path(const char *text) {
    while (*text && path_length + 1 < PATH_SIZE) path[path_length++] = *text++;
    path[path_length] = 0;
    return !*text;
}

// A write past the size limit, or into a closed pipe, raises a signal that the program never asked for.
static void withdraw_signal(void) {
    uint64_t signals = 1ull << (SIGPIPE - 1) | 1ull << (SIGXFSZ - 1), no_wait[2] = {0, 0};
    CALL(SYS_SIGTIMEDWAIT, &signals, 0, no_wait, sizeof signals);
}

static bool write_at(long file, const void *bytes, uint64_t size, uint64_t offset) {
    long written = CALL(SYS_PWRITE, file, bytes, size, offset);
    if (written < 0) withdraw_signal();
    return (uint64_t)written == size;
}

static long lock_byte(long file, int command, int16_t type, int64_t byte) {
    struct lock lock = {.type = type, .start = byte, .length = 1};
    return CALL(SYS_FCNTL, file, command, &lock);
}

static uint64_t region_offset(uint64_t region) {
    return larva_settings.regions_offset + region * larva_settings.region_size;
}

// The zeros are really written: touching a hole in a mapping kills the program when the disk is full.
static bool add_region(long file, uint64_t *region_count) {
    uint64_t end = region_offset(*region_count + 1);
    for (uint64_t at = region_offset(*region_count); at < end; at += CHUNK) {
        if (!write_at(file, zeros, end - at < CHUNK ? end - at : CHUNK, at)) return false;
    }
    ++*region_count;
    return write_at(file, region_count, sizeof *region_count, FIXED_HEADER_SIZE);
}

// Keeps a profile of this binary, and replaces one of another binary unless that is still running.
static enum outcome make_ready(long file, uint64_t *region_count) {
    struct status status;
    if (CALL(SYS_FSTAT, file, &status) < 0) return FAILED;
    if ((status.mode & S_IFMT) != S_IFREG) return (status.mode & S_IFMT) == S_IFCHR ? DISCARDED : NOT_A_PROFILE;
    if (lock_byte(file, F_OFD_SETLKW, F_WRLCK, SETUP_BYTE) < 0 || CALL(SYS_FSTAT, file, &status) < 0) return FAILED;

    struct header header;
    long size = CALL(SYS_PREAD, file, &header, sizeof header, 0);
    if (size < 0) return FAILED;
    size_t same = common_length(header.fixed, larva_profile_image, size < FIXED_HEADER_SIZE ? size : FIXED_HEADER_SIZE);
    if (size > 0 && same < MAGIC_SIZE) return NOT_A_PROFILE;
    if (size == sizeof header && same == FIXED_HEADER_SIZE && header.region_count - 1 < UINT32_MAX &&
        (uint64_t)status.size >= region_offset(header.region_count)) {
        *region_count = header.region_count;
        return READY;
    }

    struct lock any_lease = {.type = F_WRLCK, .start = FIRST_REGION_BYTE};
    if (CALL(SYS_FCNTL, file, F_OFD_GETLK, &any_lease) < 0) return FAILED;
    if (any_lease.type != F_UNLCK) return IN_USE;
    *region_count = 0;
    if (CALL(SYS_FTRUNCATE, file, 0) == 0 && write_at(file, larva_profile_image, larva_settings.image_size, 0) &&
        add_region(file, region_count)) {
        return READY;
    }
    CALL(SYS_FTRUNCATE, file, 0);
    return FAILED;
}

// Gives the region's number, or -1.
static long lease(long file, enum region wanted, uint64_t region_count) {
    if (wanted == SHARED_REGION) return lock_byte(file, F_OFD_SETLK, F_RDLCK, FIRST_REGION_BYTE) < 0 ? -1 : 0;
    for (uint64_t region = 1;; region++) {
        if (region == region_count && !add_region(file, &region_count)) return -1;
        long result = lock_byte(file, F_OFD_SETLK, F_WRLCK, FIRST_REGION_BYTE + region);
        if (result != -EAGAIN && result != -EACCES) return result < 0 ? -1 : (long)region;
    }
}

static bool map_region(long file, uint64_t region, uint64_t slot, bool keep_counts) {
    enum { READ_WRITE = PROT_READ | PROT_WRITE };
    for (uint64_t done = 0; done < larva_settings.region_size; done += CHUNK) {
        uint64_t size = larva_settings.region_size - done < CHUNK ? larva_settings.region_size - done : CHUNK;
        uint64_t *place = (uint64_t *)(larva_counters + done * larva_settings.slot_count + slot * CHUNK);
        uint64_t offset = region_offset(region) + done;
        if (keep_counts) {
            uint64_t *mapped = (uint64_t *)CALL(SYS_MMAP, 0, size, READ_WRITE, MAP_SHARED, file, offset);
            if ((long)mapped < 0) return false;
            for (uint64_t i = 0; i < size / sizeof *place; i++) {
                if (place[i]) __atomic_fetch_add(&mapped[i], place[i], __ATOMIC_RELAXED);
            }
            CALL(SYS_MUNMAP, mapped, size);
        }
        if (CALL(SYS_MMAP, place, size, READ_WRITE, MAP_SHARED | MAP_FIXED, file, offset) < 0) {
            // The failed call may have removed the pages that were there.
            CALL(SYS_MMAP, place, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            return false;
        }
    }
    return true;
}

static enum outcome map_slot(uint64_t slot, enum region wanted, bool keep_counts) {
    long file = CALL(SYS_OPEN, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (file < 0) return FAILED;
    uint64_t region_count;
    enum outcome outcome = make_ready(file, &region_count);
    if (outcome == READY) {
        long region = lease(file, wanted, region_count);
        if (region < 0 || !map_region(file, region, slot, keep_counts)) outcome = FAILED;
    }
    lock_byte(file, F_OFD_SETLK, F_UNLCK, SETUP_BYTE);
    CALL(SYS_CLOSE, file);
    return outcome;
}

bool larva_map_slot(uint64_t slot, enum region region, bool keep_counts) {
    return map_slot(slot, region, keep_counts) == READY;
}

static const char *chosen_name(char **environment) {
    static const char prefix[] = "LARVA_PROFILE=";
    enum { LENGTH = sizeof prefix - 1 };
    for (; environment && *environment; environment++) {
        const char *entry = *environment;
        if (common_length(entry, prefix, LENGTH) == LENGTH && entry[LENGTH]) return entry + LENGTH;
    }
    return larva_settings.file_name;
}

static bool set_path(const char *name) {
    long size = name[0] == '/' ? 0 : CALL(SYS_GETCWD, path, PATH_SIZE);
    path_length = size > 0 ? size - 1 : 0;
    return size >= 0 && append_to_path(size ? "/" : "") && append_to_path(name);
}

static void complain(const char *ending, size_t ending_length) {
    static const char beginning[] = "larva: not counting: ";
    struct piece {
        const char *volatile text;  // keeps the compiler from making a table of pointers
        size_t length;
    } pieces[3];
    pieces[0] = (struct piece){beginning, sizeof beginning - 1};
    pieces[1] = (struct piece){path, path_length};
    pieces[2] = (struct piece){ending, ending_length};
    if (CALL(SYS_WRITEV, 2, pieces, 3) < 0) withdraw_signal();
}
#define COMPLAIN(text) complain(text "\n", sizeof text)

bool larva_open_profile(char **environment, enum region region) {
    // Whoever starts a program with raised privileges must not choose a file for it to write.
    if (CALL(SYS_PRCTL, PR_GET_DUMPABLE) != 1) {
        COMPLAIN("the program runs with raised privileges");
        return false;
    }
    enum outcome outcome = set_path(chosen_name(environment)) ? map_slot(0, region, true) : FAILED;
    if (outcome == IN_USE && append_to_path(".") && append_to_path(larva_settings.file_name)) {
        outcome = map_slot(0, region, true);
    }
    if (outcome == FAILED) COMPLAIN(" cannot be written");
    if (outcome == IN_USE) COMPLAIN(" is in use by another program");
    if (outcome == NOT_A_PROFILE) COMPLAIN(" is not a profile");
    return outcome == READY;
}
