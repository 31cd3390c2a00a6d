// clang renames a C `main` for WebAssembly, and wasi-libc calls it by that name. One from LLVM text keeps its own.

int plain_main(int count, char **arguments) __asm__("main");

int __main_argc_argv(int count, char **arguments) { return plain_main(count, arguments); }
