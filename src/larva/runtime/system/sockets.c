// TCP, but for connecting: that looks names up, which on Linux takes the C library.
#include "sockets.h"

enum { IPPROTO_TCP = 6, IPPROTO_IPV6 = 41, TCP_NODELAY = 1, IPV6_V6ONLY = BY_SYSTEM(26, 27, 27) };

struct address {
#ifdef __APPLE__
    uint8_t size, family;
#else
    uint16_t family;
#endif
    uint16_t port;  // big-endian
    uint8_t version4[4], version6[16];
    uint32_t scope;
};

static void set_option(Socket handle, int level, int option, int value) {
    CALL(setsockopt, handle, level, option, &value, sizeof value);
}

static int64_t prepared(int64_t handle) {
    if (handle < 0) return handle;
#ifdef __APPLE__
    enum { SO_NOSIGPIPE = 0x1022 };
    fcntl((Socket)handle, F_SETFD, FD_CLOEXEC);
    set_option((Socket)handle, SOL_SOCKET, SO_NOSIGPIPE, true);
#endif
    set_option((Socket)handle, IPPROTO_TCP, TCP_NODELAY, true);
    return handle;
}

int64_t larva_socket_make(int family) {
    start_sockets();
#ifdef _WIN32
    // Without OVERLAPPED a thread that waits to receive would hold up one that sends.
    enum { OVERLAPPED = 1, NO_HANDLE_INHERIT = 0x80 };
    return prepared(CALL(WSASocketW, family, SOCK_STREAM, 0, NULL, 0, OVERLAPPED | NO_HANDLE_INHERIT));
#else
    return prepared(CALL(socket, family, SOCK_STREAM | PER_SYSTEM(CLOSE_ON_EXEC, 0), 0));
#endif
}

static int64_t listen_at(int family, const uint8_t *bytes, int32_t length, int32_t port) {
    enum { LONGEST_QUEUE = INT32_MAX, VERSION4_SIZE = 16 };
    struct address address = {.family = (uint8_t)family, .port = __builtin_bswap16((uint16_t)port)};
    memcpy(family == AF_INET ? address.version4 : address.version6, bytes, length);
    int64_t made = larva_socket_make(family);
    if (made < 0) return made;
    Socket handle = (Socket)made;
#ifndef _WIN32
    // A server that restarts gets its port back at once, as it does on Windows without asking.
    enum { SO_REUSEADDR = PER_SYSTEM(2, 4) };
    set_option(handle, SOL_SOCKET, SO_REUSEADDR, true);
#endif
    if (family == AF_INET6) set_option(handle, IPPROTO_IPV6, IPV6_V6ONLY, false);
    int64_t result = CALL(bind, handle, &address, family == AF_INET ? VERSION4_SIZE : sizeof address);
    if (!result) result = CALL(listen, handle, LONGEST_QUEUE);
    if (result) larva_socket_close(handle);
    return result ? result : handle;
}

int64_t larva_socket_listen(const uint8_t *address, int32_t length, int32_t port) {
    enum { EAFNOSUPPORT = BY_SYSTEM(97, 47, 10047), EADDRNOTAVAIL = BY_SYSTEM(99, 49, 10049) };
    int64_t result = listen_at(length == 4 ? AF_INET : AF_INET6, address, length, port);
    bool lacks_version6 = result == -EAFNOSUPPORT || result == -EADDRNOTAVAIL;
    return !length && lacks_version6 ? listen_at(AF_INET, address, 0, port) : result;
}

int32_t larva_socket_port(int64_t handle) {
    struct address address;
    int size = sizeof address;
    int64_t result = CALL(getsockname, (Socket)handle, &address, &size);
    return result ? (int32_t)result : __builtin_bswap16(address.port);
}

int64_t larva_socket_accept(int64_t listener) {
    enum { GAVE_UP_WAITING = BY_SYSTEM(103, 53, 10054) };
    int64_t handle;
#ifdef __linux__
    do handle = CALL_PATIENTLY(accept4, listener, NULL, NULL, CLOSE_ON_EXEC);  // it inherits the listener's options
#else
    do handle = prepared(CALL_PATIENTLY(accept, (Socket)listener, NULL, NULL));
#endif
    while (handle == -GAVE_UP_WAITING);
    return handle;
}

int32_t larva_socket_receive(int64_t handle, uint8_t *into, int32_t count) {
#ifdef __linux__
    return (int32_t)CALL_PATIENTLY(recvfrom, handle, into, count);
#else
    return (int32_t)CALL_PATIENTLY(recv, (Socket)handle, into, count, 0);
#endif
}

int32_t larva_socket_send(int64_t handle, const uint8_t *bytes, int32_t count) {
    for (int64_t sent; count > 0; bytes += sent, count -= (int32_t)sent) {
#ifdef __linux__
        enum { MSG_NOSIGNAL = 0x4000 };
        sent = CALL_PATIENTLY(sendto, handle, bytes, count, MSG_NOSIGNAL);
#else
        sent = CALL_PATIENTLY(send, (Socket)handle, bytes, count, 0);
#endif
        if (sent < 0) return (int32_t)-sent;
    }
    return 0;
}

int32_t larva_socket_close(int64_t handle) {
#ifdef _WIN32
    return (int32_t)-CALL(closesocket, handle);
#else
    enum { SHUT_RDWR = 2 };
    CALL(shutdown, (Socket)handle, SHUT_RDWR);
    return close_descriptor((Socket)handle);
#endif
}

Unwritten *larva_unwritten_for_socket(int64_t handle, const char *name, int32_t length) {
    return larva_unwritten_take(handle, name, length, larva_socket_send);
}
