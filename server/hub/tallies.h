/* The hub's problems and counters. Both are few, and their topics and names come from the code. */
#pragma once

#include "core/base/text.h"
#include "hub/hub.h"

struct problem {
    char topic[NAME_SIZE];
    char text[TEXT_SIZE];
};

/* Starts zeroed. */
struct tallies {
    size_t problem_count;
    struct problem *problems;
    size_t counter_count;
    struct counter **counters; /* in order of name, then value */
};

void tallies_set_problem(struct tallies *tallies, const char *topic, const char *text);
/* The counter with the name and value of `wanted`, made from it if there is none. */
struct counter *tallies_counter(struct tallies *tallies, const struct counter *wanted);
void tallies_fini(struct tallies *tallies);
