// Linux and macOS: files and directories.
#include "posix_calls.h"

#ifdef __APPLE__
#ifdef __x86_64__
#define WIDE_INODES(name) __asm__("_" #name "$INODE64")
#else
#define WIDE_INODES(name)
#endif

struct status {
    int32_t device;
    uint16_t mode;
    int64_t unused[5], modified[2], more_unused[4], size, rest[5];
};

struct entry {
    uint64_t inode, position;
    uint16_t size, name_length;
    uint8_t type;
    char name[];
};

int openat(int folder, const char *path, int flags, ...);
int64_t lseek(int file, int64_t offset, int origin);
int mkdirat(int folder, const char *path, uint16_t mode);
int unlinkat(int folder, const char *path, int flags);
int fstat(int file, struct status *status) WIDE_INODES(fstat);
int fstatat(int folder, const char *path, struct status *status, int flags) WIDE_INODES(fstatat);
void *opendir(const char *path) WIDE_INODES(opendir);
struct entry *readdir(void *folder) WIDE_INODES(readdir);
int closedir(void *folder);

#else
struct status {
#ifdef __x86_64__
    uint32_t before[6], mode, after[5];
#else
    uint32_t before[4], mode, after[7];
#endif
    int64_t size, unused[4], modified[2], rest[5];
};

struct entry {
    uint64_t inode, position;
    uint16_t size;
    uint8_t type;
    char name[];
};
#endif

enum { O_WRONLY = 1, O_RDWR = 2, O_CREAT = PER_SYSTEM(0x40, 0x200), O_EXCL = PER_SYSTEM(0x80, 0x800) };
enum { O_TRUNC = PER_SYSTEM(0x200, 0x400), O_APPEND = PER_SYSTEM(0x400, 8), O_NOCTTY = PER_SYSTEM(0x100, 0x20000) };
enum { AT_REMOVEDIR = PER_SYSTEM(0x200, 0x80), EISDIR = 21 };

static bool is_directory(const struct status *status) { return (status->mode & 0xF000) == 0x4000; }

int64_t larva_file_open(const char *path, int32_t how) {
    int flags = CLOSE_ON_EXEC | O_NOCTTY | (!(how & OPEN_WRITE) ? 0 : how & OPEN_READ ? O_RDWR : O_WRONLY);
    flags |= (how & OPEN_CREATE ? O_CREAT : 0) | (how & OPEN_NEW ? O_EXCL : 0);
    flags |= (how & OPEN_TRUNCATE ? O_TRUNC : 0) | (how & OPEN_APPEND ? O_APPEND : 0);
    long file = CALL_PATIENTLY(openat, CURRENT_FOLDER, path, flags, 0666);
    struct status status;
    if (file < 0 || how & OPEN_WRITE || CALL(fstat, (int)file, &status) || !is_directory(&status)) return file;
    close_descriptor((int)file);
    return -EISDIR;
}

int32_t larva_file_close(int64_t handle) { return close_descriptor((int)handle); }

int64_t larva_file_seek(int64_t handle, int64_t offset, int32_t origin) {
    return CALL(lseek, (int)handle, offset, origin);
}

int64_t larva_file_size(int64_t handle) {
    struct status status;
    long result = CALL_PATIENTLY(fstat, (int)handle, &status);
    return result ? result : status.size;
}

int32_t larva_file_delete(const char *path) { return (int32_t)-CALL_PATIENTLY(unlinkat, CURRENT_FOLDER, path, 0); }

int32_t larva_path_status(const char *path, int64_t *modified) {
    struct status status;
    long result = CALL_PATIENTLY(fstatat, CURRENT_FOLDER, path, &status, 0);
    if (result) return (int32_t)result;
    *modified = status.modified[0] * 1000 + status.modified[1] / 1000000;
    return is_directory(&status) ? IS_DIRECTORY : IS_FILE;
}

int32_t larva_directory_create(const char *path) {
    return (int32_t)-CALL_PATIENTLY(mkdirat, CURRENT_FOLDER, path, 0777);
}

int32_t larva_directory_delete(const char *path) {
    return (int32_t)-CALL_PATIENTLY(unlinkat, CURRENT_FOLDER, path, AT_REMOVEDIR);
}

int64_t larva_directory_list(const char *path, char *into, int32_t room) {
    struct listing listing = {into, room, 0};
#ifdef __APPLE__
    void *folder = opendir(path);
    if (!folder) return -*__error();
    for (struct entry *entry; *__error() = 0, entry = readdir(folder);)
        list_name(&listing, entry->name, entry->name_length);
    long result = -*__error();
    closedir(folder);
#else
#ifdef __x86_64__
    enum { O_DIRECTORY = 0x10000 };
#else
    enum { O_DIRECTORY = 0x4000 };
#endif
    long folder = CALL_PATIENTLY(openat, CURRENT_FOLDER, path, O_DIRECTORY | CLOSE_ON_EXEC), result;
    if (folder < 0) return folder;
    _Alignas(struct entry) char entries[16 << 10];
    while ((result = CALL_PATIENTLY(getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < result;) {
            struct entry *entry = (struct entry *)(entries + at);
            list_name(&listing, entry->name, strlen(entry->name));
            at += entry->size;
        }
    close_descriptor((int)folder);
#endif
    return result ? result : listing.size;
}
