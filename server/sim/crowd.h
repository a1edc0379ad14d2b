/* A simulated cluster with no shard, on a network with weather: the subject of experiments on membership.
 * Host 0 is named "m0", and the first three hosts are the voters. */
#pragma once

#include "core/view.h"
#include "sim/world.h"

enum {
    CROWD_VOTERS = 3,
    CROWD_ADDRESS_SIZE = 32,
};

struct weather {
    double loss;
    world_us latency;
    /* A further, exponential delay, whose mean swells from 0 to this and back every CROWD_DRIFT_PERIOD. */
    world_us drift;
};
constexpr world_us CROWD_DRIFT_PERIOD = 240 * WORLD_SECOND;

/* Names and addresses may be changed while a host is down; the rest at any time. */
struct crowd_host {
    char name[NAME_SIZE];
    char address[CROWD_ADDRESS_SIZE];
    int side;       /* of a partition: messages pass only between hosts on one side */
    bool uncharted; /* its file lists no other member */
    uint64_t journaled[JOURNAL_KIND_COUNT];
    size_t answers;
    enum outcome_code answer_code; /* of the last answer */
    char answer_text[TEXT_SIZE];
};

struct crowd {
    struct world *world;
    struct cluster_config config;
    struct weather weather;
    bool rumours_lost; /* so that news spreads by rounds alone */
    size_t size;
    struct crowd_host *hosts;
    struct listed_member voters[CROWD_VOTERS];
    uint64_t last_command;
    /* Optional: sees each effect. */
    void (*observe)(struct crowd *crowd, size_t host, const struct effect *effect);
    void *context;
};

/* Something that one running host may see of another. */
typedef bool crowd_sight(const struct crowd *crowd, size_t viewer, size_t subject);

/* `size` is at least CROWD_VOTERS, and every host is down. `config` may be changed until the first starts. */
struct crowd *crowd_new(size_t size, uint64_t seed);
void crowd_free(struct crowd *crowd);

/* The ID is filled in. */
void crowd_command(struct crowd *crowd, size_t host, struct command command);
/* Gives the host a tag that no earlier call gave it. */
void crowd_mark(struct crowd *crowd, size_t host);

/* NULL if the viewer does not list the subject's present ID. */
const struct member *crowd_view(const struct crowd *crowd, size_t viewer, size_t subject);
crowd_sight crowd_sees_alive;
crowd_sight crowd_sees_failed;
/* It has every change that the subject has made to its own state. */
crowd_sight crowd_sees_latest;
/* It sees every running host alive, and has that host's latest state. The subject is ignored. */
crowd_sight crowd_sees_everyone;

/* How many of the running hosts have the sight. */
size_t crowd_count(const struct crowd *crowd, crowd_sight *sight, size_t subject);
/* Runs until each running host has had the sight. Returns how long that took, or -1 after `limit`. */
world_us crowd_await(struct crowd *crowd, crowd_sight *sight, size_t subject, world_us limit);
