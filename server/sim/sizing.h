/* What a cluster of a given size and settings costs, and how fast it reacts: the real core, simulated. */
#pragma once

#include "sim/crowd.h"
#include "sim/epidemic.h"

enum {
    SIZING_MEMBERS_MIN = CROWD_VOTERS + 1,
    /* Each member holds every other, so memory grows with the square: about 14 GB at this size. */
    SIZING_MEMBERS_MAX = 5000,
};

struct sizing_plan {
    size_t members;
    struct cluster_config settings; /* only the timeout, the detector and gossip are read */
    struct weather weather;
    duration_ms idle_ms; /* how long to watch the idle cluster */
    size_t trials;       /* of each timed event */
    uint64_t seed;
    void (*progress)(const char *stage); /* or NULL */
};

struct timing {
    double mean_ms; /* of the trials that finished */
    double worst_ms;
    size_t unfinished;
};

/* Of one member, while nothing changes. Bytes are those that it sends, with all headers. */
struct idle_cost {
    double bytes_per_second;
    double links;
};

struct sizing_report {
    double formed_ms;
    struct idle_cost ordinary;
    struct idle_cost voter;
    uint64_t false_pfails;     /* each member's count, added up */
    uint64_t false_fails;      /* verdicts */
    struct epidemic simulated; /* by rounds alone, with every rumour lost */
    struct epidemic predicted;
    /* Each until all members show it. */
    struct timing tag;
    struct timing freeze;
    struct timing kill;
};

/* With the default settings, on a LAN. */
void sizing_plan_init(struct sizing_plan *plan);
/* Fails if the cluster does not form. */
bool sizing_run(const struct sizing_plan *plan, struct sizing_report *report, struct error *error);
