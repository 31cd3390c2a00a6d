// Berkeley sockets, as Linux, macOS and Windows each spell them.
#ifdef _WIN32
#include "services.h"
#include "win32.h"

typedef int64_t Socket;
#define IMPORTED __declspec(dllimport)
#define BY_SYSTEM(on_linux, on_macos, on_windows) on_windows
#define CALL(name, ...) or_error(name(__VA_ARGS__))
#define CALL_PATIENTLY CALL

IMPORTED int WSAGetLastError(void);
IMPORTED int WSAStartup(uint16_t version, void *details);
IMPORTED Socket WSASocketW(int family, int type, int protocol, void *details, uint32_t group, uint32_t flags);
IMPORTED int closesocket(Socket handle);
IMPORTED int recv(Socket handle, void *into, int count, int flags);
IMPORTED int send(Socket handle, const void *bytes, int count, int flags);

INLINE int64_t or_error(int64_t result) { return result == -1 ? -WSAGetLastError() : result; }

INLINE void start_sockets(void) {
    static bool started;
    if (!__atomic_load_n(&started, __ATOMIC_ACQUIRE)) WSAStartup(0x202, (void *[64]){0});
    __atomic_store_n(&started, true, __ATOMIC_RELEASE);
}

#else
#include "posix_calls.h"

typedef int Socket;
#define IMPORTED
#define BY_SYSTEM(on_linux, on_macos, on_windows) PER_SYSTEM(on_linux, on_macos)

INLINE void start_sockets(void) {}
#endif

#ifdef __APPLE__
int fcntl(int file, int command, ...);
Socket socket(int family, int type, int protocol);
long recv(Socket handle, void *into, size_t count, int flags);
long send(Socket handle, const void *bytes, size_t count, int flags);
#endif

#ifndef __linux__
IMPORTED Socket accept(Socket listener, void *address, int *size);
IMPORTED int bind(Socket handle, const void *address, int size);
IMPORTED int connect(Socket handle, const void *address, int size);
IMPORTED int getsockname(Socket handle, void *address, int *size);
IMPORTED int getsockopt(Socket handle, int level, int option, void *value, int *size);
IMPORTED int listen(Socket handle, int backlog);
IMPORTED int setsockopt(Socket handle, int level, int option, const void *value, int size);
IMPORTED int shutdown(Socket handle, int how);
#endif

enum { AF_INET = 2, AF_INET6 = BY_SYSTEM(10, 30, 23), SOCK_STREAM = 1, SOL_SOCKET = BY_SYSTEM(1, 0xFFFF, 0xFFFF) };

// A TCP socket that no child inherits, that sends small writes at once, and whose writes raise no signal.
int64_t larva_socket_make(int family);
