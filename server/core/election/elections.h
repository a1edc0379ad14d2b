/* All of a member's groups, and the configuration that lists them. */
#pragma once

#include "core/election/wire.h"

struct elections {
    struct election_context context;
    struct cluster_config config; /* in force */
    struct group *config_group;
    size_t group_count;
    struct group **groups; /* in order of name, so the configuration's is first */
    struct id_set allies;
    bool started;
    uint64_t primaries_version; /* of the configuration, when the primaries were last counted */
    struct stamp config_stamp;  /* of the committed record whose payload was last read */
};

/* `context.membership` must be set before any other call. */
void elections_init(struct elections *elections, const struct node_setup *setup, struct step *step);
void elections_fini(struct elections *elections);
struct membership_listener elections_listener(struct elections *elections);
bool elections_restore(struct elections *elections, const char *key, struct bytes value, struct error *error);
void elections_start(struct elections *elections);

void elections_receive(struct elections *elections, const struct sender *from,
                       const election_message *message);
void elections_observe(struct elections *elections, const struct observation *observation);
void elections_written(struct elections *elections, uint64_t sequence, const char *error);
/* What every group goes by has changed. */
void elections_wake_all(struct elections *elections);
/* Advances each group that is due. */
void elections_advance(struct elections *elections);
instant_ms elections_deadline(const struct elections *elections);

/* NULL if the configuration does not list it. "" is the configuration's. */
struct group *elections_group(const struct elections *elections, const char *name);
/* The group of this member's service, or NULL. */
struct group *elections_own_shard(const struct elections *elections);
