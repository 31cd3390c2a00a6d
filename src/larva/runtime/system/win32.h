// The parts of kernel32 that the runtime uses.
#pragma once
#include "system.h"

typedef uint16_t Wide;
enum { CP_UTF8 = 65001, ROOM_TO_PANIC = 64 << 10 };

// A thread that outlives the library must not call into it as it ends.
void larva_forget_locals(void);

// A copy of NUL-terminated text, for larva_native_free.
Wide *larva_to_utf16(const uint8_t *text);

struct exception_record {
    uint32_t code, flags;
    void *nested, *instruction;
    uint32_t detail_count;
    uintptr_t details[2];
};

struct memory_status {
    uint32_t size, load;
    uint64_t physical, free_physical, commit_limit, rest[4];
};

#define KERNEL32 __declspec(dllimport)
KERNEL32 void *AddVectoredExceptionHandler(uint32_t first, int32_t (*handler)(struct exception_record **));
KERNEL32 _Noreturn void ExitProcess(uint32_t code);
KERNEL32 int TerminateProcess(void *process, uint32_t code);
KERNEL32 void FlushProcessWriteBuffers(void);
KERNEL32 uint32_t GetActiveProcessorCount(uint16_t group);
KERNEL32 Wide *GetCommandLineW(void);
KERNEL32 int GetConsoleMode(void *handle, uint32_t *mode);
KERNEL32 uint32_t GetEnvironmentVariableW(const Wide *name, Wide *into, uint32_t size);
KERNEL32 uint32_t GetLastError(void);
KERNEL32 void *GetModuleHandleA(const char *library);
KERNEL32 void *GetProcAddress(void *library, const char *symbol);
KERNEL32 void *GetProcessHeap(void);
KERNEL32 void *GetStdHandle(uint32_t which);
KERNEL32 void GetSystemTimePreciseAsFileTime(int64_t *time);
KERNEL32 int GlobalMemoryStatusEx(struct memory_status *status);
KERNEL32 void *HeapAlloc(void *heap, uint32_t flags, size_t size);
KERNEL32 int HeapFree(void *heap, uint32_t flags, void *memory);
KERNEL32 void *LoadLibraryW(const Wide *name);
KERNEL32 int MultiByteToWideChar(uint32_t page, uint32_t flags, const uint8_t *text, int length, Wide *into, int size);
KERNEL32 int QueryPerformanceCounter(int64_t *count);
KERNEL32 int QueryPerformanceFrequency(int64_t *frequency);
KERNEL32 int ReadConsoleW(void *handle, Wide *into, uint32_t size, uint32_t *count, void *control);
KERNEL32 int ReadFile(void *handle, void *into, uint32_t size, uint32_t *count, void *overlapped);
KERNEL32 int SetThreadStackGuarantee(uint32_t *size);
KERNEL32 void *SetUnhandledExceptionFilter(int32_t (*filter)(struct exception_record **));
KERNEL32 void Sleep(uint32_t milliseconds);
KERNEL32 void *VirtualAlloc(void *start, size_t size, uint32_t kind, uint32_t access);
KERNEL32 int VirtualFree(void *start, size_t size, uint32_t kind);
KERNEL32 int WideCharToMultiByte(uint32_t page, uint32_t flags, const Wide *text, int length, uint8_t *into, int size,
                                 const char *fallback, int *used_fallback);
KERNEL32 int WriteConsoleW(void *handle, const Wide *text, uint32_t length, uint32_t *count, void *reserved);
KERNEL32 int WriteFile(void *handle, const void *bytes, uint32_t size, uint32_t *count, void *overlapped);
