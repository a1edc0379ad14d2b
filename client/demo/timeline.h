/* The steps of a failover, from the event histories of all the members. They share this machine's clock. */
#pragma once

#include "client/demo/cluster.h"

#include <jansson.h>

enum {
    STEPS_MAX = 128
};

struct timeline_step {
    int64_t unix_us;
    size_t arrival; /* breaks a tie */
    char source[NAME_SIZE];
    char kind[NAME_SIZE];
    char text[TEXT_SIZE];
};

/* Starts zeroed. Its earliest step is time zero. */
struct timeline {
    size_t count;
    struct timeline_step steps[STEPS_MAX];
};

void timeline_add(struct timeline *timeline, int64_t unix_us, const char *source, const char *kind,
                  const char *text);
/* Adds what each member has recorded since the earliest step. */
bool timeline_gather(struct timeline *timeline, const struct cluster *cluster, struct error *error);
void timeline_print(const struct timeline *timeline);
json_t *timeline_to_json(const struct timeline *timeline);
