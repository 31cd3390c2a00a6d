// The transcendental functions, which come from the target's or the toolchain's maths library.
#include "larva.h"

#if defined(_WIN32) && !LARVA_LIBC
// Loading ucrtbase takes longer than most programs run, so it waits for the first use.
#define FORWARD(name, parameters, arguments)                                                                           \
    double larva_##name parameters {                                                                                   \
        static double(*function) parameters;                                                                           \
        if (UNLIKELY(!function)) function = (double(*) parameters)larva_bind_import("ucrtbase.dll", #name);            \
        return function arguments;                                                                                     \
    }
#else
#define FORWARD(name, parameters, arguments)                                                                           \
    double name parameters;                                                                                            \
    double larva_##name parameters { return name arguments; }
#endif

FORWARD(sin, (double x), (x))
FORWARD(cos, (double x), (x))
FORWARD(tan, (double x), (x))
FORWARD(asin, (double x), (x))
FORWARD(acos, (double x), (x))
FORWARD(atan, (double x), (x))
FORWARD(exp, (double x), (x))
FORWARD(log, (double x), (x))
FORWARD(log10, (double x), (x))
FORWARD(atan2, (double y, double x), (y, x))
FORWARD(pow, (double x, double y), (x, y))
