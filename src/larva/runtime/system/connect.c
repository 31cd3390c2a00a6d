// Connecting to a host by its name or address.
#include "sockets.h"

struct candidate {
    int flags, family, type, protocol;
    BY_SYSTEM(uint32_t, uint32_t, size_t) size;
#ifdef __linux__
    void *address, *name;
#else
    void *name, *address;
#endif
    struct candidate *next;
};

IMPORTED void freeaddrinfo(struct candidate *candidates);

#ifdef _WIN32
IMPORTED int GetAddrInfoW(const Wide *host, const Wide *port, const struct candidate *hints, struct candidate **found);

static int look_up(const char *host, const char *port, const struct candidate *hints, struct candidate **found) {
    Wide *wide_host = larva_to_utf16((const uint8_t *)host), *wide_port = larva_to_utf16((const uint8_t *)port);
    int failure = GetAddrInfoW(wide_host, wide_port, hints, found);
    larva_native_free(wide_host);
    larva_native_free(wide_port);
    return failure;
}

#else
int getaddrinfo(const char *host, const char *port, const struct candidate *hints, struct candidate **found);
#define look_up getaddrinfo
#endif

static int64_t connect_to(const struct candidate *candidate) {
    int64_t made = larva_socket_make(candidate->family);
    if (made < 0) return made;
    Socket handle = (Socket)made;
    int64_t result = CALL(connect, handle, candidate->address, (int)candidate->size);
#ifndef _WIN32
    // An interrupted attempt goes on by itself, and cannot be made again.
    if (result == -INTERRUPTED) {
        enum { WRITABLE = 4, SO_ERROR = PER_SYSTEM(4, 0x1007) };
        struct { int file; short wanted, seen; } request = {handle, WRITABLE, 0};
        while (!request.seen) sys_poll(&request);
        int error = 0, size = sizeof error;
        result = CALL(getsockopt, handle, SOL_SOCKET, SO_ERROR, &error, &size) ?: -error;
    }
#endif
    if (result) larva_socket_close(handle);
    return result ? result : handle;
}

int64_t larva_socket_connect(const char *host, int32_t port) {
    enum { EAI_NONAME = BY_SYSTEM(-2, 8, 11001), EAI_NODATA = BY_SYSTEM(-5, 7, 11004) };
    char digits[DECIMAL_SIZE + 1] = {0};
    struct candidate hints = {.type = SOCK_STREAM}, *candidates;
    start_sockets();
    int failure = look_up(host, put_decimal(digits + DECIMAL_SIZE, port, false), &hints, &candidates);
    if (failure) return failure == EAI_NONAME || failure == EAI_NODATA ? -ERROR_UNKNOWN_HOST : -ERROR_LOOKUP_FAILED;
    int64_t result = -ERROR_UNKNOWN_HOST;
    for (struct candidate *each = candidates; each && result < 0; each = each->next) result = connect_to(each);
    freeaddrinfo(candidates);
    return result;
}
