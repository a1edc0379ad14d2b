/* The settings that all members share. A file seeds them; after that the committed version rules.
 * They hold no secret, path or address. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "hearsay/v1/cluster_config.pb-c.h"

/* Packed, so that it fits in one gossip value beside its record. */
enum {
    CLUSTER_CONFIG_SIZE_MAX = 40 * 1024
};

/* Bounds that a file and a message share. */
enum {
    NODE_TIMEOUT_MIN_MS = 10,
    GOSSIP_INTERVAL_MIN_MS = 10,
    SERVICE_TIMEOUT_MIN_MS = 10,
    DURATION_MAX_MS = 3600 * 1000,
    PHI_THRESHOLD_MIN = 1,
    PHI_THRESHOLD_MAX = 100,
    GOSSIP_FANOUT_MAX = 16,
    LISTED_VOTERS_MAX = VOTERS_MAX - 1, /* a voter is added before the one that it replaces is removed */
};

enum detector_kind {
    DETECTOR_TIMEOUT,
    DETECTOR_PHI
};
enum gossip_mode {
    GOSSIP_PUSH_PULL,
    GOSSIP_PUSH,
    GOSSIP_PULL,
    GOSSIP_SAMPLE
};
enum driver_kind {
    DRIVER_REDIS,
    DRIVER_POSTGRES,
    DRIVER_EXEC,
    DRIVER_APP
};
enum voter_mode {
    VOTERS_CLUSTER,
    VOTERS_MEMBERS,
    VOTERS_LISTED,
    VOTERS_PRIMARIES
};
enum preference {
    PREFER_DURABILITY,
    PREFER_AVAILABILITY
};

struct name_list {
    size_t count;
    char (*names)[NAME_SIZE];
};

/* Both ends are included. */
struct slot_range {
    uint16_t first;
    uint16_t last;
};

struct shard_config {
    char name[NAME_SIZE];
    enum driver_kind driver;
    size_t slot_range_count;
    struct slot_range *slot_ranges;
    enum voter_mode voter_mode;
    struct name_list voters; /* under VOTERS_LISTED */
    uint32_t min_replicas_to_write;
    duration_ms min_replicas_max_lag_ms; /* 0: no bound */
    duration_ms service_timeout_ms;
    enum preference prefer;
    bool paused; /* set by `pause` and `resume` alone: no file holds it, and an apply keeps it */
};

struct cluster_config {
    duration_ms node_timeout_ms;
    enum detector_kind detector;
    double phi_threshold;
    enum gossip_mode gossip_mode;
    duration_ms gossip_interval_ms;
    uint32_t gossip_fanout;
    duration_ms election_delay_ms;
    duration_ms election_rank_delay_ms;
    bool require_full_coverage;
    struct name_list voters; /* empty only in the file of a member that has seeds */
    size_t shard_count;
    struct shard_config *shards; /* in order of name */
};

/* Every default, with no voter and no shard. */
void cluster_config_init(struct cluster_config *config);
void shard_config_init(struct shard_config *shard, const char *name);
/* A deep copy into `copy`, which is not initialised. */
void cluster_config_copy(struct cluster_config *copy, const struct cluster_config *config);
/* The same, with each list of voters in order of name: to a comparison, their order means nothing. */
void cluster_config_copy_sorted(struct cluster_config *copy, const struct cluster_config *config);
void cluster_config_fini(struct cluster_config *config);

/* NULL if there is none. */
const struct shard_config *cluster_config_shard(const struct cluster_config *config, const char *name);
bool name_list_has(const struct name_list *list, const char *name);
void name_list_add(struct name_list *list, const char *name);
/* Of a cluster, member or shard: a letter or digit, then those and "-_.", within NAME_SIZE. */
bool name_check(const char *name, struct error *error);
/* Also keeps it apart from the mesh name of another shard's replicas. */
bool shard_name_check(const char *name, struct error *error);

Hearsay__V1__ClusterConfig *cluster_config_encode(const struct cluster_config *config, struct arena *arena);
/* Checks every bound, since a message can come from a client. On failure there is nothing to release. */
bool cluster_config_decode(struct cluster_config *config, const Hearsay__V1__ClusterConfig *message,
                           struct error *error);
/* In every setting, and in which shards are paused. */
bool cluster_config_equal(const struct cluster_config *one, const struct cluster_config *other);
/* Within CLUSTER_CONFIG_SIZE_MAX, even with every shard paused. */
bool cluster_config_fits(const struct cluster_config *config, struct error *error);
