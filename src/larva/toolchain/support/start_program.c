// Starts the runtime when a C `main` owns the process. On Linux and macOS the runtime has a constructor of its own.

#ifdef __wasm__
void _initialize(void);

__attribute__((constructor)) static void start_program(void) { _initialize(); }

#else
int larva_dll_start(void *module, unsigned reason, void *reserved);

__attribute__((constructor)) static void start_program(void) {
    enum { DLL_PROCESS_ATTACH = 1 };
    larva_dll_start(0, DLL_PROCESS_ATTACH, 0);
}
#endif
