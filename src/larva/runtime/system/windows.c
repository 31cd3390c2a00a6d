// Windows: start-up, streams, clocks and memory, on kernel32 alone.
#include "win32.h"

void *larva_stack_base;
static bool has_overflowed;

#if LARVA_LIBRARY
int larva_dll_start(void *module, uint32_t reason, void *process_is_ending) {
    enum { DLL_PROCESS_DETACH, DLL_PROCESS_ATTACH };
    (void)module;
    if (reason == DLL_PROCESS_ATTACH) larva_initialize();
    if (LARVA_THREADED && reason == DLL_PROCESS_DETACH && !process_is_ending) larva_forget_locals();
    return true;
}

#else
static const uint32_t ACCESS_VIOLATION = 0xC0000005, STACK_OVERFLOW = 0xC00000FD;

static COLD int32_t on_exception(struct exception_record **record) {
    if ((*record)->code == STACK_OVERFLOW) {
        has_overflowed = true;
        larva_panic("stack overflow", NULL);
    }
    if ((*record)->code == ACCESS_VIOLATION && is_guarded((*record)->details[1])) larva_panic(larva_guard.reason, NULL);
    return 0;
}

// Other faults may be some C library's own business, so they wait until nobody has handled them.
static COLD int32_t on_unhandled_exception(struct exception_record **record) {
    if ((*record)->code == ACCESS_VIOLATION) larva_panic("invalid memory access", NULL);
    return 0;
}

#if LARVA_LIBC
#define larva_crt_start main
#endif

int larva_crt_start(void) {
    uint32_t room_to_panic = ROOM_TO_PANIC;
    larva_stack_base = __builtin_frame_address(0);
    SetThreadStackGuarantee(&room_to_panic);
    AddVectoredExceptionHandler(false, on_exception);
    SetUnhandledExceptionFilter(on_unhandled_exception);
    larva_exit(larva_main());
}
#endif

void larva_system_exit(int32_t code) {
    // ExitProcess calls each DLL, which can take more stack than an overflow has left. -1 is this process.
    if (has_overflowed) TerminateProcess((void *)-1, code);
    ExitProcess(code);
}

int64_t larva_standard_handle(int32_t which) { return (int64_t)GetStdHandle(-10 - which); }

static bool is_console(int64_t handle) { return GetConsoleMode((void *)handle, &(uint32_t){0}); }

bool larva_output_is_terminal(void) { return is_console(larva_standard_handle(STANDARD_OUTPUT)); }

// A console speaks UTF-16, so a character may arrive here in pieces, and leave in pieces.
enum { CONSOLE_CHUNK = 512 };

static int32_t read_console(void *handle, uint8_t *into, int32_t count) {
    enum { CONTROL_Z = 0x1A };
    static uint8_t pending[3 * (CONSOLE_CHUNK + 1)];
    static int32_t start, end;
    if (start == end) {
        Wide text[CONSOLE_CHUNK + 1];
        uint32_t length, more;
        if (!ReadConsoleW(handle, text, CONSOLE_CHUNK, &length, NULL)) return -(int32_t)GetLastError();
        if (!length || text[0] == CONTROL_Z) return 0;
        bool ends_inside_pair = (text[length - 1] & 0xFC00) == 0xD800;
        if (ends_inside_pair && ReadConsoleW(handle, text + length, 1, &more, NULL)) length += more;
        start = 0;
        end = WideCharToMultiByte(CP_UTF8, 0, text, length, pending, sizeof pending, NULL, NULL);
    }
    if (count > end - start) count = end - start;
    memcpy(into, pending + start, count);
    start += count;
    return count;
}

static COLD int32_t write_console(void *handle, const uint8_t *bytes, int32_t count) {
    static uint8_t pending[CONSOLE_CHUNK + 4];
    static int32_t length, missing;
    while (count--) {
        uint8_t byte = pending[length++] = *bytes++;
        missing = byte >= 0xF0 ? 3 : byte >= 0xE0 ? 2 : byte >= 0xC0 ? 1 : byte >= 0x80 && missing ? missing - 1 : 0;
        if (length < (int32_t)sizeof pending && (missing || (count && length < CONSOLE_CHUNK))) continue;
        Wide text[sizeof pending];
        int units = MultiByteToWideChar(CP_UTF8, 0, pending, length, text, sizeof pending);
        length = 0;
        if (!WriteConsoleW(handle, text, units, &(uint32_t){0}, NULL)) return GetLastError();
    }
    return 0;
}

int32_t larva_system_read(int64_t handle, uint8_t *into, int32_t count) {
    enum { ERROR_BROKEN_PIPE = 109 };
    if (is_console(handle)) return read_console((void *)handle, into, count);
    uint32_t done;
    if (ReadFile((void *)handle, into, count, &done, NULL)) return done;
    return GetLastError() == ERROR_BROKEN_PIPE ? 0 : -(int32_t)GetLastError();
}

int32_t larva_system_write(int64_t handle, const uint8_t *bytes, int32_t count) {
    if (is_console(handle)) return write_console((void *)handle, bytes, count);
    for (uint32_t done; count > 0; bytes += done, count -= done)
        if (!WriteFile((void *)handle, bytes, count, &done, NULL)) return GetLastError();
    return 0;
}

int64_t larva_monotonic_ns(void) {
    int64_t ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return ticks / frequency * 1000000000 + ticks % frequency * 1000000000 / frequency;
}

int64_t larva_wall_clock_ns(void) {
    const int64_t ticks_from_1601_to_1970 = 116444736000000000;
    int64_t ticks;
    GetSystemTimePreciseAsFileTime(&ticks);
    return (ticks - ticks_from_1601_to_1970) * 100;
}

int32_t larva_processor_count(void) {
    enum { ALL_PROCESSOR_GROUPS = 0xFFFF };
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

enum { MEM_COMMIT = 0x1000, MEM_RESERVE = 0x2000, MEM_DECOMMIT = 0x4000, MEM_RELEASE = 0x8000 };
enum { PAGE_NOACCESS = 1, PAGE_READWRITE = 4 };

// The page file can grow, hence the margin.
size_t larva_memory_limit(void) {
    struct memory_status status;
    status.size = sizeof status;
    return GlobalMemoryStatusEx(&status) ? 2 * status.commit_limit : SIZE_MAX;
}

void *larva_reserve(size_t size) { return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS); }

void larva_unreserve(void *start, size_t size) { (void)size, VirtualFree(start, 0, MEM_RELEASE); }

bool larva_commit(void *start, size_t size) { return VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE); }

bool larva_discard(void *start, size_t size) {
    if (!VirtualFree(start, size, MEM_DECOMMIT)) return false;
    if (!larva_commit(start, size)) larva_panic("out of memory", NULL);
    return true;
}

void larva_prefer_huge_pages(void *start, size_t size) { (void)start, (void)size; }

// Wine's FlushProcessWriteBuffers may do nothing, so there each thread passes its own fences.
bool larva_can_fence_threads(void) { return !GetProcAddress(GetModuleHandleA("ntdll"), "wine_get_version"); }

void larva_fence_threads(void) { FlushProcessWriteBuffers(); }

void larva_nap(void) { Sleep(1); }

// Compilers name this wherever floats are used.
int _fltused;

// Touches each page of a new frame of rax bytes in turn, so that the stack grows. Keeps every register but the flags.
__attribute__((naked)) void __chkstk(void) {
    __asm__("push %rcx; push %rax; lea 24(%rsp), %rcx;"
            "1: cmp $4096, %rax; jb 2f; sub $4096, %rcx; test %al, (%rcx); sub $4096, %rax; jmp 1b;"
            "2: sub %rax, %rcx; test %al, (%rcx); pop %rax; pop %rcx; ret");
}
