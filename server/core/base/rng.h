/* Seeded randomness (SplitMix64), so that a run can be replayed. Not for secrets. */
#pragma once

#include "core/base/types.h"

struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);
/* In [0, bound); `bound` is above zero. */
uint64_t rng_below(struct rng *rng, uint64_t bound);
/* In [low, high]. */
int64_t rng_between(struct rng *rng, int64_t low, int64_t high);
/* In [0, 1). */
double rng_unit(struct rng *rng);
bool rng_chance(struct rng *rng, double probability);
/* Scatters the bits of `value`: a hash for IDs. */
uint64_t rng_mix(uint64_t value);
