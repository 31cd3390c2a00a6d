// The runtime library stands in for the program: it starts as an executable would, and passes the entry on.
#include "image.h"

// The system file's start, which the runtime library compiles under this name.
#ifdef _WIN32
int larva_crt_start(void);
#else
int larva_start_process(int count, char **arguments);
#endif

static const Wrappers *program_wrappers;

int64_t larva_entry(int64_t a, int64_t b, int64_t c, int64_t d) { return program_wrappers->entry(a, b, c, d); }

double larva_entry_f64(int64_t a, int64_t b, int64_t c, int64_t d) { return program_wrappers->entry_f64(a, b, c, d); }

int64_t larva_entry_info(void) { return program_wrappers->entry_info(); }

int larva_run_main(const Image *program, const Wrappers *wrappers, int count, char **arguments) {
    program_wrappers = wrappers;
    larva_join_images(program);
#ifdef _WIN32
    (void)count, (void)arguments;
    return larva_crt_start();
#else
    return larva_start_process(count, arguments);
#endif
}
