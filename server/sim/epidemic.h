/* How one piece of news spreads, round by round. */
#pragma once

#include "core/base/rng.h"
#include "core/cluster_config.h"

enum {
    EPIDEMIC_ROUNDS_MAX = 400
};

/* Means over some trials. Starts zeroed. */
struct epidemic {
    size_t trials;
    double rounds_to_most; /* 99% of the members */
    double rounds_to_all;
    size_t round_count;                  /* of the longest trial */
    double unaware[EPIDEMIC_ROUNDS_MAX]; /* the share that lacks the news after each round */
};

/* Adds a trial: `round` runs one more round and returns how many of the members then know. */
void epidemic_add_trial(struct epidemic *epidemic, size_t members, size_t (*round)(void *context),
                        void *context);
/* The textbook model: rounds in step, peers drawn afresh from all members, and no loss. */
void epidemic_predict(struct epidemic *epidemic, size_t members, enum gossip_mode mode, uint32_t fanout,
                      uint64_t seed);
