/* The latest packed state of each named thing, in the order in which they last changed. That is enough to
 * bring a watcher up to date from any revision, in memory that does not grow with the number of changes. */
#pragma once

#include "rpc/rpc.h"

#include <uthash.h>

enum {
    FEED_REMOVALS_KEPT = 1024
};

struct feed_entry {
    struct feed_entry *prev, *next;
    char name[NAME_SIZE];
    size_t slot;   /* small, and its own for as long as it is kept */
    uint64_t born; /* the revision at which it first appeared */
    uint64_t revision;
    uint64_t essence; /* a hash of the parts whose change is news */
    instant_ms read_at;
    bool counted;
    struct rpc_packet *packet; /* NULL: it was removed */
    UT_hash_handle hh;
};

/* Starts zeroed. */
struct feed_log {
    struct feed_entry *entries; /* oldest change first */
    struct feed_entry *by_name;
    size_t removed_count;
    uint64_t revision;
    uint64_t horizon; /* a removal at this revision is forgotten, so nobody can catch up from before it */
};

/* Takes over `packet`. With the same essence as before, it replaces the old one without being a change. */
void feed_log_put(struct feed_log *log, const char *name, struct rpc_packet *packet, uint64_t essence,
                  instant_ms now);
void feed_log_remove(struct feed_log *log, const char *name);
/* What is not put between these two is removed. */
void feed_log_begin_census(struct feed_log *log);
void feed_log_end_census(struct feed_log *log);
/* The oldest change after `revision`, or NULL. */
const struct feed_entry *feed_log_after(const struct feed_log *log, uint64_t revision);
void feed_log_fini(struct feed_log *log);
