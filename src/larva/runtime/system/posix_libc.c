// What Linux and macOS can only do with the C library: bind imports, and share memory with C.
#include "system.h"

void *dlopen(const char *path, int flags);
void *dlsym(void *library, const char *symbol);
char *dlerror(void);
void *calloc(size_t count, size_t size);
void free(void *memory);
int snprintf(char *into, size_t size, const char *format, ...);
int strcmp(const char *left, const char *right);
char *strchr(const char *text, int sought);
char *strrchr(const char *text, int sought);
char *strstr(const char *text, const char *sought);

enum { RTLD_LAZY = 1, PATH_SIZE = 4096 };

#ifdef __APPLE__
#define SUFFIX ".dylib"
int _NSGetExecutablePath(char *into, uint32_t *size);

static bool find_executable(char *path) { return _NSGetExecutablePath(path, &(uint32_t){PATH_SIZE}) == 0; }

static const char *system_name(const char *library) { return library; }
#else
#define SUFFIX ".so"
long readlink(const char *path, char *into, size_t size);

static bool find_executable(char *path) {
    long length = readlink("/proc/self/exe", path, PATH_SIZE - 1);
    if (length > 0) path[length] = 0;
    return length > 0;
}

// The plain names of glibc's parts belong to linker scripts, which cannot be loaded.
static const char *system_name(const char *library) {
    static const char *const parts[][3] = {
        {"c", "libc", "libc.so.6"},    {"m", "libm", "libm.so.6"},    {"dl", "libdl", "libdl.so.2"},
        {"rt", "librt", "librt.so.1"}, {"pthread", "libpthread", "libpthread.so.0"},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!strcmp(library, parts[i][0]) || !strcmp(library, parts[i][1])) return parts[i][2];
    return library;
}
#endif

// Tries NAME, libNAME.so and NAME.so. Keeps the most telling complaint: one that is not about the file's absence.
static void *open_in(const char *folder, const char *name, char *complaint) {
    static const char *const forms[] = {"%s%s", "%slib%s" SUFFIX, "%s%s" SUFFIX};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, forms[i], folder, name);
        void *library = dlopen(path, RTLD_LAZY);
        if (library) return library;
        const char *error = dlerror();
        if (error && !*complaint && !(strstr(error, path) && strstr(error, "such file")))
            snprintf(complaint, PATH_SIZE, "%s", error);
    }
    return NULL;
}

COLD void *larva_bind_import(const char *name, const char *symbol) {
    char folder[PATH_SIZE], complaint[PATH_SIZE];
    complaint[0] = 0;
    const char *file = system_name(name);
    void *library = NULL;
    if (*file != '/' && find_executable(folder) && strchr(folder, '/')) {
        strrchr(folder, '/')[1] = 0;
        library = open_in(folder, file, complaint);
    }
    if (!library) library = open_in("", file, complaint);
    void *address = library ? dlsym(library, symbol) : NULL;
    if (!address) panic_unbound(name, symbol, library, !library && *complaint ? complaint : NULL);
    return address;
}

void *larva_native_allocate(int64_t size) { return size < 0 ? NULL : calloc(size ? size : 1, 1); }

void larva_native_free(void *memory) { free(memory); }
