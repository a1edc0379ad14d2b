/* Where each shard's traffic should go, kept only to notice when that changes. Answers to clients are read
 * from the view, at the time of asking. */
#pragma once

#include "hub/hub.h"

#define REPLICAS_SUFFIX ".replicas"

struct route_replica {
    char address[ADDRESS_SIZE];
    bool readable;
};

struct route {
    char name[NAME_SIZE];
    char primary[ADDRESS_SIZE];      /* or "" */
    char last_primary[ADDRESS_SIZE]; /* the latest that was not "" */
    instant_ms vacant_since;         /* when it lost its primary, or 0 */
    size_t replica_count;
    struct route_replica *replicas;
    /* Digests, never 0, of all that clients are told about the primary and about the replicas. */
    uint64_t primary_digest;
    uint64_t replicas_digest;
};

struct routes_listener {
    /* Optional: the servers of one shard have changed. */
    void (*moved)(void *context, const struct route *before, const struct route *after);
    /* Once after any number of moves, and after shards have come or gone. */
    void (*settled)(void *context);
    void *context;
    struct routes_listener *next;
};

struct routes *routes_new(struct hub *hub);
void routes_free(struct routes *routes);
/* `listener` stays in use for as long as the hub sends updates. */
void routes_listen(struct routes *routes, struct routes_listener *listener);

/* Changes whenever shards may have come or gone. */
uint64_t routes_roster(const struct routes *routes);
/* In order of name. */
size_t routes_count(const struct routes *routes);
const struct route *routes_at(const struct routes *routes, size_t index);
/* NULL if there is none. */
const struct route *routes_find(const struct routes *routes, const char *shard);

/* SHARD or SHARD.replicas, taken apart. `shard` is "" if it is too long to be one. */
struct mesh_name {
    char shard[NAME_SIZE];
    bool replicas;
};

struct mesh_name mesh_name_of(const char *name);

/* The view of a shard at this moment. */
bool shard_now(const struct hub *hub, const char *shard, struct shard_view *view);
/* Whether this member's own server takes writes now, or is a replica fit to read from. */
bool self_is_primary(const struct hub *hub);
bool self_is_replica(const struct hub *hub);
