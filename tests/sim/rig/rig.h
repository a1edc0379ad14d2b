/* A simulated cluster: real nodes in the simulated world, each beside a model of a replicated server that
 * clients write to, with the promises checked all the while. */
#pragma once

#include "sim/world.h"

constexpr size_t NO_HOST = SIZE_MAX;

/* The true ancestry of the data, which no node sees. A write is a history and an offset in it. */
struct history {
    uint64_t parent; /* 0: none */
    uint64_t fork;
};

struct write {
    uint64_t history; /* 0: nothing has been written */
    uint64_t offset;
};

struct server {
    bool running;
    bool frozen;
    bool foreign; /* it belongs to another deployment */
    bool stalled; /* it replicates nothing */
    uint64_t run_id;
    enum role role;
    struct write end;
    bool knows_parent;
    struct write snapshot;
    world_us loading_until;
    world_us quiet_until; /* when it was last restarted or thawed, plus the time that a fence may take */

    /* As a primary or a donor. A server that has restarted has no guard, and confirms nothing. */
    bool guarded;
    uint64_t epoch;
    uint32_t acks;
    size_t admitted_count;
    member_id admitted[SHARD_MEMBERS_MAX];
    uint64_t confirmed_offset;

    /* As a replica. */
    member_id credential; /* whose sidecar pointed it at its upstream */
    uint64_t upstream_run_id;
    bool linked;
    uint64_t acknowledged;
};

/* A driver, with one round trip to its server at a time. */
struct driver_model {
    uint64_t life; /* grows with each start of the sidecar, which ends the old one's round trips */
    struct order order;
    struct order sent;
    member_id sender;
    struct observation reading;
    uint64_t poll; /* the one timer that counts */
    enum {
        DRIVER_IDLE,
        DRIVER_SENDING,
        DRIVER_RECEIVING
    } stage;
    bool again;
    world_us answered_at;
};

struct rig_host {
    char name[16];
    char bus[24];
    char service[24];
    size_t shard; /* NO_HOST: it only votes */
    uint32_t priority;
    struct server server;
    struct driver_model driver;

    world_us disk_delay;
    bool disk_fails;
    unsigned crash_countdown; /* effects until it crashes; 0: not armed */
    uint64_t shutdown_command;

    /* What the checkers remember. */
    world_us lease_until;
    world_us running_since;
    uint64_t shown_epoch;
    bool view_changed;
    member_id voter; /* the ID under which it last voted in the first shard */
    uint64_t voted_epoch;
    member_id voted_for;
};

struct rig_shard {
    char name[16];
    struct write confirmed; /* every confirmed write is this one or before it */
    uint64_t confirmed_count;
    uint64_t epoch;
    size_t epoch_holder;
    uint64_t waived_epoch; /* the highest won by waiving the in-sync rule */
    uint64_t promoted_epoch;
    uint64_t elections;
    bool forced;
    bool handing_over;
    size_t successor; /* if it fails before it takes over, what follows is a failover */
    struct write handed_over;
};

/* One direction between two hosts. Each count is of the faults that cut it. */
struct rig_link {
    int bus_cut;
    int replication_cut;
    world_us delay;
};

struct rig_plan {
    uint64_t seed;
    size_t shard_count;
    size_t members_per_shard;
    size_t outsider_count; /* they come after the members */
    const char *voters;    /* a letter for each of the first hosts: "v.v" is the first and third */
    enum voter_mode voter_mode;
    enum preference prefer;
    uint32_t min_replicas;
    duration_ms timeout_ms;
    bool drift;
    bool trace;
};

struct rig {
    struct rig_plan plan;
    struct world *world;
    struct rng *rng;
    struct cluster_config config;
    size_t host_count;
    struct rig_host *hosts;
    struct rig_shard *shards;
    struct rig_link *links;
    struct listed_member *listed;
    size_t history_count;
    struct history *histories;
    uint64_t last_run_id;

    double loss;
    double duplication;
    world_us latency;
    world_us jitter;
    bool writing;

    uint64_t last_command;
    uint64_t answered_command;
    enum outcome_code outcome;
    enum write_verdict verdict;
    char outcome_text[TEXT_SIZE];
    /* Sees each journal entry, to strike at the worst moment. */
    void (*witness)(void *context, size_t host, const struct journal_entry *entry);
    void *witness_context;
    char violation[TEXT_SIZE]; /* the first, or "" */
};

/* Nothing runs until rig_start(), so hosts' priorities and servers can be set first. */
struct rig *rig_new(const struct rig_plan *plan);
void rig_start(struct rig *rig);
void rig_free(struct rig *rig);

world_us rig_timeout(const struct rig *rig);
struct rig_link *rig_link(const struct rig *rig, size_t from, size_t to);
/* Adds `change`, 1 or -1, to the cuts between `host` and every other. */
void rig_isolate(struct rig *rig, size_t host, int change);
void rig_start_sidecar(struct rig *rig, size_t host);
void rig_resume_sidecar(struct rig *rig, size_t host);
void rig_command(struct rig *rig, size_t host, struct command command);
/* Gives the command and runs until it is answered. OUTCOME_TIMED_OUT if it never is. */
enum outcome_code rig_call(struct rig *rig, size_t host, struct command command);

/* The host that holds the shard's lease and whose server takes writes, or NO_HOST. */
size_t rig_primary(const struct rig *rig, size_t shard);
/* Runs until `done` or a violation. False if `timeouts` passed first. */
bool rig_run_until(struct rig *rig, double timeouts, bool (*done)(const struct rig *rig));
void rig_run(struct rig *rig, double timeouts);
bool rig_serving(const struct rig *rig);
/* Every shard has a primary that all running hosts name, and all its other members are in sync. */
bool rig_healthy(const struct rig *rig);

[[gnu::format(printf, 3, 4)]]
void rig_trace(const struct rig *rig, size_t host, const char *format, ...);
[[gnu::format(printf, 3, 4)]]
void rig_violation(struct rig *rig, size_t host, const char *format, ...);
