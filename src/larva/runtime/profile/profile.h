// The counting runtime.
//
// Counters are pages of the profile file, mapped into the program, so nothing has to be written when it ends. The file
// holds several *regions*, each a full set of counters, and a count is the sum over all of them. Region 0 is shared
// and only takes locked increments. Any other is leased to one thread at a time, which needs no lock.
//
// In memory a thread's counters are its *slot*. The code increments `gs:[rip + counter]`, and a thread's `gs` base is
// its slot's number times CHUNK. So that one base suits every instrumented binary in the process, whatever its size,
// counters are cut into chunks and the slots take turns:
//
//     chunk 0 of slot 0 | chunk 0 of slot 1 | ... | chunk 1 of slot 0 | chunk 1 of slot 1 | ...
#pragma once

#include "system.h"

enum { CHUNK = 64 << 10, MOST_SLOTS = 256 };
enum sharing { SINGLE, PER_THREAD, LOCKED };
enum { RUNS, RACES };  // the first two counters

struct settings {
    uint64_t sharing;
    uint64_t slot_count;
    uint64_t image_size;  // of the file's header and description
    uint64_t regions_offset;
    uint64_t region_size;
    char file_name[];
};

LINKED const struct settings larva_settings;
LINKED const char larva_profile_image[];
LINKED _Alignas(PAGE) char larva_counters[];

enum region { SHARED_REGION, OWN_REGION };

// Finds the file and maps slot 0. Says so on standard error if that cannot be done.
LINKED bool larva_open_profile(char **environment, enum region region);
// With `keep_counts`, what the slot has counted so far is added to the region.
LINKED bool larva_map_slot(uint64_t slot, enum region region, bool keep_counts);
