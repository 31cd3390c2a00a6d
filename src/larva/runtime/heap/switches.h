// The switches of a diagnostics build. In any other build they are constants, and the code behind them folds away.

typedef struct {
    uint64_t stress, threshold, nursery;
    bool verify, single_generation, quarantine, no_small, statistics;
} Switches;

#if LARVA_DIAGNOSTICS
static Switches switches;
#else
static const Switches switches;
#endif

static struct {
    uint64_t minor_count, major_count, minor_work, latest_minor_work, peak_bytes, parallel_count;
} statistics;
