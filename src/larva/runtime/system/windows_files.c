// Windows: files and directories.
#include "services.h"
#include "win32.h"

struct attributes {
    uint32_t flags, created[2], read[2], written[2], size[2];
};

struct found {
    struct attributes attributes;
    uint32_t reserved[2];
    Wide name[260], short_name[14];
};

KERNEL32 int CloseHandle(void *handle);
KERNEL32 int CreateDirectoryW(const Wide *path, void *security);
KERNEL32 void *CreateFileW(const Wide *path, uint32_t access, uint32_t sharing, void *security, uint32_t disposition,
                           uint32_t flags, void *model);
KERNEL32 int DeleteFileW(const Wide *path);
KERNEL32 int FindClose(void *search);
KERNEL32 void *FindFirstFileW(const Wide *pattern, struct found *found);
KERNEL32 int FindNextFileW(void *search, struct found *found);
KERNEL32 int GetFileAttributesExW(const Wide *path, int level, struct attributes *attributes);
KERNEL32 int GetFileSizeEx(void *handle, int64_t *size);
KERNEL32 uint32_t GetFileType(void *handle);
KERNEL32 uint32_t GetFullPathNameW(const Wide *path, uint32_t size, Wide *into, Wide **name);
KERNEL32 int RemoveDirectoryW(const Wide *path);
KERNEL32 int SetFilePointerEx(void *handle, int64_t offset, int64_t *position, uint32_t origin);

enum { FILE_NOT_FOUND = 2, PATH_NOT_FOUND = 3, NO_MORE_FILES = 18, SEEK_ON_DEVICE = 132 };

// The full path in the form that has no limit on its length, where it needs that, with room for two more characters.
// To be freed. A path that cannot be made full becomes the empty one, which every call refuses.
static Wide *system_path(const char *path) {
    enum { LONGEST_PLAIN = 240, PREFIX_ROOM = 8 };
    Wide *given = larva_to_utf16((const uint8_t *)path);
    uint32_t size = GetFullPathNameW(given, 0, NULL, NULL);
    Wide *result = larva_native_allocate((PREFIX_ROOM + size + 3) * sizeof(Wide));
    if (!result) larva_panic("out of memory", NULL);
    Wide *full = result + PREFIX_ROOM;
    uint32_t length = size ? GetFullPathNameW(given, size, full, NULL) : 0;
    larva_native_free(given);
    if (length >= size) return result;
    Wide *end = result;
    bool is_share = full[0] == '\\', has_prefix = is_share && (full[2] == '?' || full[2] == '.');
    if (length > LONGEST_PLAIN && !has_prefix) {
        for (const char *prefix = is_share ? "\\\\?\\UNC" : "\\\\?\\"; *prefix;) *end++ = *prefix++;
        full += is_share;
    }
    while ((*end++ = *full++)) {}
    return result;
}

// Frees the path of a call that has just been made, and gives that call's error.
static int32_t finish(Wide *path, bool succeeded) {
    int32_t error = succeeded ? 0 : GetLastError();
    larva_native_free(path);
    return error;
}

int64_t larva_file_open(const char *path, int32_t how) {
    enum { CREATE_NEW = 1, CREATE_ALWAYS, OPEN_EXISTING, OPEN_ALWAYS, TRUNCATE_EXISTING };
    enum { READING = 0x120089, APPENDING = 0x120194, GENERIC_WRITE = 1 << 30, SHARE_ALL = 7 };
    uint32_t access = (how & OPEN_READ ? READING : 0) | (how & OPEN_APPEND ? APPENDING : 0);
    if (how & OPEN_WRITE && !(how & OPEN_APPEND)) access |= GENERIC_WRITE;
    uint32_t disposition = how & OPEN_NEW      ? CREATE_NEW
                           : how & OPEN_CREATE ? (how & OPEN_TRUNCATE ? CREATE_ALWAYS : OPEN_ALWAYS)
                                               : (how & OPEN_TRUNCATE ? TRUNCATE_EXISTING : OPEN_EXISTING);
    Wide *wide = system_path(path);
    int64_t handle = (int64_t)CreateFileW(wide, access, SHARE_ALL, NULL, disposition, 0, NULL);
    int32_t error = finish(wide, handle != -1);
    return error ? -error : handle;
}

int32_t larva_file_close(int64_t handle) { return CloseHandle((void *)handle) ? 0 : GetLastError(); }

int64_t larva_file_seek(int64_t handle, int64_t offset, int32_t origin) {
    enum { FILE_TYPE_DISK = 1 };
    if (GetFileType((void *)handle) != FILE_TYPE_DISK) return -SEEK_ON_DEVICE;
    return SetFilePointerEx((void *)handle, offset, &offset, origin) ? offset : -(int64_t)GetLastError();
}

int64_t larva_file_size(int64_t handle) {
    int64_t size;
    return GetFileSizeEx((void *)handle, &size) ? size : -(int64_t)GetLastError();
}

int32_t larva_file_delete(const char *path) {
    Wide *wide = system_path(path);
    return finish(wide, DeleteFileW(wide));
}

int32_t larva_path_status(const char *path, int64_t *modified) {
    enum { ATTRIBUTE_DIRECTORY = 0x10 };
    const int64_t milliseconds_from_1601_to_1970 = 11644473600000;
    struct attributes attributes;
    Wide *wide = system_path(path);
    int32_t error = finish(wide, GetFileAttributesExW(wide, 0, &attributes));
    if (error) return -error;
    *modified = ((int64_t)attributes.written[1] << 32 | attributes.written[0]) / 10000 - milliseconds_from_1601_to_1970;
    return attributes.flags & ATTRIBUTE_DIRECTORY ? IS_DIRECTORY : IS_FILE;
}

int32_t larva_directory_create(const char *path) {
    Wide *wide = system_path(path);
    return finish(wide, CreateDirectoryW(wide, NULL));
}

int32_t larva_directory_delete(const char *path) {
    Wide *wide = system_path(path);
    return finish(wide, RemoveDirectoryW(wide));
}

int64_t larva_directory_list(const char *path, char *into, int32_t room) {
    Wide *pattern = system_path(path), *end = pattern;
    while (*end) end++;
    if (end == pattern) return larva_native_free(pattern), -PATH_NOT_FOUND;
    if (end[-1] != '\\') *end++ = '\\';
    end[0] = '*', end[1] = 0;
    struct found found;
    void *search = FindFirstFileW(pattern, &found);
    int32_t error = finish(pattern, search != (void *)-1);
    if (error) return error == FILE_NOT_FOUND ? 0 : -error;  // only a drive's root can have no entry at all
    struct listing listing = {into, room, 0};
    do {
        char name[3 * sizeof found.name / sizeof(Wide)];
        int size = WideCharToMultiByte(CP_UTF8, 0, found.name, -1, (uint8_t *)name, sizeof name, NULL, NULL);
        if (size) list_name(&listing, name, size - 1);
    } while (FindNextFileW(search, &found));
    error = GetLastError();
    FindClose(search);
    return error == NO_MORE_FILES ? listing.size : -error;
}
