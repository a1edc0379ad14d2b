/* One run: a random cluster, a storm of faults, recovery, and then the loss of a minority for good. */
#pragma once

#include "core/base/types.h"

struct run_result {
    char violation[TEXT_SIZE]; /* or "" */
    uint64_t faults;
    uint64_t elections;
    uint64_t confirmed;
    bool needed_operator; /* so much was lost that Hearsay stopped, and said what to run */
};

void run_seed(uint64_t seed, bool trace, struct run_result *result);
