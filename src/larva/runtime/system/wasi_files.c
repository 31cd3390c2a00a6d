// WebAssembly: files and directories, inside the folders that the engine opened for the program.
#include "services.h"

#define WASI(name) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) name

struct status {
    uint64_t device, inode;
    uint8_t type;
    uint64_t links, size, read, modified, changed;
};

struct __attribute__((packed)) entry {
    uint64_t next, inode;
    uint32_t name_length, type;
    char name[];
};

int WASI(fd_close)(int file);
int WASI(fd_filestat_get)(int file, struct status *status);
int WASI(fd_prestat_dir_name)(int file, char *name, size_t length);
int WASI(fd_prestat_get)(int file, size_t kind_and_length[2]);
int WASI(fd_readdir)(int file, char *into, size_t room, uint64_t start, size_t *size);
int WASI(fd_seek)(int file, int64_t offset, int origin, int64_t *position);
int WASI(path_create_directory)(int folder, const char *path, size_t length);
int WASI(path_filestat_get)(int folder, int lookup, const char *path, size_t length, struct status *status);
int WASI(path_open)(int folder, int lookup, const char *path, size_t length, int how, uint64_t rights,
                    uint64_t inherited_rights, int flags, int *file);
int WASI(path_remove_directory)(int folder, const char *path, size_t length);
int WASI(path_unlink_file)(int folder, const char *path, size_t length);
int memcmp(const void *left, const void *right, size_t count);

enum { FOLLOW_LINKS = 1, TYPE_DIRECTORY = 3, EISDIR = 31, ENOENT = 44 };
enum { O_CREAT = 1, O_DIRECTORY = 2, O_EXCL = 4, O_TRUNC = 8, FLAG_APPEND = 1 };
enum { MAY_READ = 1 << 1, MAY_SEEK = 1 << 2 | 1 << 5, MAY_WRITE = 1 << 6, MAY_LIST = 1 << 14, MAY_STAT = 1 << 21 };

// A path as WASI takes it: relative to an open folder.
struct place {
    int error, folder;
    const char *path;
    size_t length;
};

// Chooses the given folder whose name is the longest start of the path. `.` and `/` hold any relative path.
static struct place locate(const char *path) {
    if (!*path) return (struct place){.error = ENOENT};
    struct place best = {ERROR_NOT_GRANTED, -1, path, 0};
    size_t length = strlen(path), best_score = 0, about[2];
    char name[1024];
    for (int folder = STANDARD_ERROR + 1; fd_prestat_get(folder, about) == 0; folder++) {
        size_t size = about[1];
        if (!size || size > sizeof name || fd_prestat_dir_name(folder, name, size)) continue;
        while (size && (name[size - 1] == '/' || !name[size - 1])) size--;
        bool is_current = size == 1 && name[0] == '.';
        if (is_current) size = 0;
        if (is_current ? *path == '/' : size > length || memcmp(name, path, size)) continue;
        if (size && path[size] && path[size] != '/') continue;
        size_t score = 1 + is_current + 2 * size;
        if (score > best_score) best_score = score, best = (struct place){0, folder, path + size, 0};
    }
    while (*best.path == '/') best.path++;
    if (!*best.path) best.path = ".";
    best.length = strlen(best.path);
    return best;
}

static int open_path(const char *path, int how, uint64_t rights, int flags) {
    struct place at = locate(path);
    int file;
    int error = at.error ?: path_open(at.folder, FOLLOW_LINKS, at.path, at.length, how, rights, 0, flags, &file);
    return error ? -error : file;
}

int64_t larva_file_open(const char *path, int32_t how) {
    int64_t modified;
    if (larva_path_status(path, &modified) == IS_DIRECTORY) return -EISDIR;
    int creation = (how & OPEN_CREATE ? O_CREAT : 0) | (how & OPEN_NEW ? O_EXCL : 0);
    creation |= how & OPEN_TRUNCATE ? O_TRUNC : 0;
    uint64_t rights = MAY_SEEK | MAY_STAT | (how & OPEN_READ ? MAY_READ : 0) | (how & OPEN_WRITE ? MAY_WRITE : 0);
    return open_path(path, creation, rights, how & OPEN_APPEND ? FLAG_APPEND : 0);
}

int32_t larva_file_close(int64_t handle) { return fd_close((int)handle); }

int64_t larva_file_seek(int64_t handle, int64_t offset, int32_t origin) {
    int error = fd_seek((int)handle, offset, origin, &offset);
    return error ? -error : offset;
}

int64_t larva_file_size(int64_t handle) {
    struct status status;
    int error = fd_filestat_get((int)handle, &status);
    return error ? -error : (int64_t)status.size;
}

int32_t larva_file_delete(const char *path) {
    struct place at = locate(path);
    return at.error ?: path_unlink_file(at.folder, at.path, at.length);
}

int32_t larva_path_status(const char *path, int64_t *modified) {
    struct place at = locate(path);
    struct status status;
    int error = at.error ?: path_filestat_get(at.folder, FOLLOW_LINKS, at.path, at.length, &status);
    if (error) return -error;
    *modified = status.modified / 1000000;
    return status.type == TYPE_DIRECTORY ? IS_DIRECTORY : IS_FILE;
}

int32_t larva_directory_create(const char *path) {
    struct place at = locate(path);
    return at.error ?: path_create_directory(at.folder, at.path, at.length);
}

int32_t larva_directory_delete(const char *path) {
    struct place at = locate(path);
    return at.error ?: path_remove_directory(at.folder, at.path, at.length);
}

int64_t larva_directory_list(const char *path, char *into, int32_t room) {
    int folder = open_path(path, O_DIRECTORY, MAY_LIST, 0), error;
    if (folder < 0) return folder;
    struct listing listing = {into, room, 0};
    char entries[16 << 10];
    uint64_t next = 0;
    size_t size;
    do {
        if ((error = fd_readdir(folder, entries, sizeof entries, next, &size))) break;
        // The last entry of a full buffer may be cut short, and is then read again.
        for (size_t at = 0; at + sizeof(struct entry) <= size;) {
            struct entry *entry = (struct entry *)(entries + at);
            if ((at += sizeof *entry + entry->name_length) > size) break;
            list_name(&listing, entry->name, entry->name_length);
            next = entry->next;
        }
    } while (size == sizeof entries);
    fd_close(folder);
    return error ? -error : listing.size;
}
