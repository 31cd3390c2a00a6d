// All that the executable of a split program holds of the runtime.
#include "image.h"

const Image *larva_image(void);
int64_t larva_entry(int64_t, int64_t, int64_t, int64_t);
double larva_entry_f64(int64_t, int64_t, int64_t, int64_t);
int64_t larva_entry_info(void);

static const Wrappers wrappers = {larva_entry, larva_entry_f64, larva_entry_info};

#ifdef _WIN32
int larva_start(void) { return larva_run_main(larva_image(), &wrappers, 0, NULL); }
#else
int main(int count, char **arguments) { return larva_run_main(larva_image(), &wrappers, count, arguments); }
#endif
