// What the system's error codes mean.
#include "services.h"

static void put_text(char *into, const char *text) {
    size_t length = strlen(text);
    if (length >= ERROR_TEXT_SIZE) length = ERROR_TEXT_SIZE - 1;
    memcpy(into, text, length);
    into[length] = 0;
}

#ifdef _WIN32
#include "win32.h"

KERNEL32 uint32_t FormatMessageW(uint32_t flags, const void *source, uint32_t error, uint32_t language, Wide *into,
                                 uint32_t size, void *inserts);

int32_t larva_error_kind(int32_t error) {
    enum { FILE_NOT_FOUND = 2, PATH_NOT_FOUND = 3, TOO_MANY_OPEN_FILES = 4, WSAEMFILE = 10024 };
    if (error == FILE_NOT_FOUND || error == PATH_NOT_FOUND) return NOT_FOUND;
    return error == TOO_MANY_OPEN_FILES || error == WSAEMFILE ? OUT_OF_HANDLES : OTHER_ERROR;
}

static bool describe(int32_t error, char *into) {
    enum { ON_ONE_LINE = 0xFF, IGNORE_INSERTS = 0x200, FROM_SYSTEM = 0x1000 };
    Wide text[ERROR_TEXT_SIZE];
    uint32_t flags = FROM_SYSTEM | IGNORE_INSERTS | ON_ONE_LINE;
    int length = FormatMessageW(flags, NULL, error, 0, text, ERROR_TEXT_SIZE, NULL);
    while (length && (text[length - 1] <= ' ' || text[length - 1] == '.')) length--;
    length = WideCharToMultiByte(CP_UTF8, 0, text, length, (uint8_t *)into, ERROR_TEXT_SIZE - 1, NULL, NULL);
    into[length] = 0;
    return length;
}

#else
#ifdef __wasm__
#define CODE(linux_code, wasi_code) wasi_code
#else
#define CODE(linux_code, wasi_code) linux_code  // macOS agrees with Linux on those of larva_error_kind
#endif

int32_t larva_error_kind(int32_t error) {
    if (error == CODE(2, 44) || error == CODE(20, 54)) return NOT_FOUND;
    return error == CODE(23, 41) || error == CODE(24, 33) ? OUT_OF_HANDLES : OTHER_ERROR;
}

#ifdef __APPLE__
int strerror_r(int error, char *into, size_t size);

static bool describe(int32_t error, char *into) { return strerror_r(error, into, ERROR_TEXT_SIZE) == 0; }

#else
static const struct {
    uint8_t code;
    char text[41];
} reasons[] = {
    {CODE(1, 63), "Operation not permitted"},
    {CODE(2, 44), "No such file or directory"},
    {CODE(5, 29), "Input/output error"},
    {CODE(6, 60), "No such device or address"},
    {CODE(7, 1), "Argument list too long"},
    {CODE(8, 45), "Exec format error"},
    {CODE(9, 8), "Bad file descriptor"},
    {CODE(10, 12), "No child processes"},
    {CODE(11, 6), "Resource temporarily unavailable"},
    {CODE(12, 48), "Cannot allocate memory"},
    {CODE(13, 2), "Permission denied"},
    {CODE(16, 10), "Device or resource busy"},
    {CODE(17, 20), "File exists"},
    {CODE(19, 43), "No such device"},
    {CODE(20, 54), "Not a directory"},
    {CODE(21, 31), "Is a directory"},
    {CODE(22, 28), "Invalid argument"},
    {CODE(23, 41), "Too many open files in system"},
    {CODE(24, 33), "Too many open files"},
    {CODE(26, 74), "Text file busy"},
    {CODE(27, 22), "File too large"},
    {CODE(28, 51), "No space left on device"},
    {CODE(29, 70), "Illegal seek"},
    {CODE(30, 69), "Read-only file system"},
    {CODE(31, 34), "Too many links"},
    {CODE(32, 64), "Broken pipe"},
    {CODE(36, 37), "File name too long"},
    {CODE(38, 52), "Function not implemented"},
    {CODE(39, 55), "Directory not empty"},
    {CODE(40, 32), "Too many levels of symbolic links"},
    {CODE(75, 61), "Value too large for defined data type"},
    {CODE(84, 25), "Invalid multibyte or wide character"},
    {CODE(95, 58), "Operation not supported"},
    {CODE(97, 5), "Address family not supported by protocol"},
    {CODE(98, 3), "Address already in use"},
    {CODE(99, 4), "Cannot assign requested address"},
    {CODE(100, 38), "Network is down"},
    {CODE(101, 40), "Network is unreachable"},
    {CODE(103, 13), "Software caused connection abort"},
    {CODE(104, 15), "Connection reset by peer"},
    {CODE(105, 42), "No buffer space available"},
    {CODE(107, 53), "Transport endpoint is not connected"},
    {CODE(110, 73), "Connection timed out"},
    {CODE(111, 14), "Connection refused"},
    {CODE(113, 23), "No route to host"},
    {CODE(116, 72), "Stale file handle"},
    {CODE(122, 19), "Disk quota exceeded"},
};

static bool describe(int32_t error, char *into) {
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        if (reasons[i].code == error) return put_text(into, reasons[i].text), true;
    return false;
}
#endif
#endif

static const char *own_reason(int32_t error) {
    switch (error) {
    case ERROR_UNKNOWN_HOST: return "No host has that name";
    case ERROR_LOOKUP_FAILED: return "The host's name could not be looked up";
    case ERROR_NOT_GRANTED: return "The path is outside the folders that the program was given";
    case ERROR_BATCH_FILE: return "A batch file can only be run through the shell";
    case ERROR_NO_MEMORY: return "Cannot allocate memory";
    default: return NULL;
    }
}

COLD void larva_error_text(int32_t error, char *into) {
    if (own_reason(error)) {
        put_text(into, own_reason(error));
    } else if (!describe(error, into)) {
        char digits[DECIMAL_SIZE + 1] = {0};
        put_text(into, "Error ");
        put_text(into + strlen(into), put_decimal(digits + DECIMAL_SIZE, (uint32_t)error, false));
    }
}
