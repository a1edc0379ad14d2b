/* One member's state for one group: a shard, or the cluster's configuration (a group with no service).
 *
 * The rules are level-triggered. A message or an observation only updates this state; group_advance() then
 * works out what to send, store and order. Nothing is queued, so a crash between any two effects is
 * harmless, and nothing that depends on stored state is sent until group_durable(). */
#pragma once

#include "core/election/parts.h"
#include "core/gossip/membership.h"

/* What every group of this member shares. */
struct election_context {
    struct step *step;
    struct membership *membership;
    const struct cluster_config *config;
    member_id self;
    uint64_t generation;
    uint64_t messages_made;
    bool may_found_cluster;
    bool leaving;   /* it asks each primary to drop it from the record */
    bool departing; /* it is shutting down or leaving, so it does not stand */
    size_t listed_count;
    char (*listed)[NAME_SIZE]; /* the members that the file lists in this member's shard */
    /* Grows whenever the members or voters that a group should have may have changed. */
    uint64_t roster_revision;
    struct id_set shard_primaries;
    /* The latest committed configuration, as a packed VersionedConfig. */
    struct bytes committed_config;
    uint64_t config_version;
};

struct group {
    struct election_context *context;
    char name[NAME_SIZE];             /* "" for the configuration */
    const struct shard_config *shard; /* NULL for the configuration, and for a shard that it does not list */
    instant_ms due;

    /* The latest record known. Before the first, a draft of its members and voters, in epoch 0. */
    struct record record;
    struct bytes payload; /* of `record`; owned */
    struct record committed;
    struct bytes committed_payload; /* owned */
    uint64_t epoch_in_force;        /* the highest in which a primary may have served */
    uint64_t highest_epoch;
    struct ballot_box box;
    struct resignation resignation;
    struct disk disk;

    size_t peer_count;
    struct peer *peers;
    member_id counted_primary; /* in shard_primaries */
    bool roster_current;       /* what follows was worked out at `roster_revision`, and still holds */
    uint64_t roster_revision;
    struct id_set wanted_members;
    struct id_set wanted_voters;
    char missing[NAME_SIZE]; /* a wanted member or voter that is not known yet, or "" */

    struct observation service; /* SERVICE_UNKNOWN unless this member has the group's service */
    struct followed followed;
    struct orders orders;
    struct following following;
    struct choosing choosing;
    struct candidacy candidacy;
    struct term term;
    struct resignation farewell; /* to be made once the service is fenced */
    instant_ms next_announcement;
    struct {
        uint64_t call_id;
        member_id target;
        const char *reason;
    } failed_switchover;
    uint64_t refused_epoch; /* the last in which a refusal was journaled */

    struct summary summary;
    bool tells_summary;        /* it is this member's own account */
    instant_ms phase_began_at; /* of the winner's taking over */
    char problem[TEXT_SIZE];
    size_t bulletin_count;
    struct bulletin *bulletins;
    uint64_t news_revision; /* grows with each change of this member's summary or problems */
    uint64_t view_revision; /* grows with each change of what others tell, or of their health */
    uint64_t view_digest;
    bool told_serving;
    uint64_t notice_digest;
    uint64_t journaled_epoch;
};

struct group *group_new(struct election_context *context, const char *name);
void group_free(struct group *group);

static inline instant_ms group_now(const struct group *group)
{
    return group->context->step->now;
}

static inline member_id group_self(const struct group *group)
{
    return group->context->self;
}

/* Asks for group_advance() no later than `when`. */
static inline void group_wake(struct group *group, instant_ms when)
{
    group->due = sooner(group->due, when);
}

/* Whether `when` has come. If not, the group wakes then. */
bool group_reached(struct group *group, instant_ms when);
duration_ms group_interval(const struct group *group);

bool group_is_config(const struct group *group);
/* Whether the configuration lists it. Others keep their state and do nothing. */
bool group_live(const struct group *group);
bool group_founded(const struct group *group);
bool group_paused(const struct group *group);
/* Whether there is no data to lose: this service keeps none, and the primary has shown none. */
bool group_stateless(const struct group *group);
bool group_has_service(const struct group *group);
bool group_involves_us(const struct group *group);
/* Whether this member is in the record, and has the service. */
bool group_is_member(const struct group *group);
/* Whether the record's primary has resigned. */
bool group_resigned(const struct group *group);
/* Whether it has, and has handed its lease to nobody: no promise to it binds any more. */
bool group_released(const struct group *group);
/* Whether a pause met the end of the primary's term, so that the operator may have made any member lead. */
bool group_after_pause(const struct group *group);
/* Whether this member has given up on the record's primary, or there has been none. */
bool group_abandoned(const struct group *group);
/* Whether the record is proposed and not known to be committed. */
bool group_pending(const struct group *group);

/* NULL for this member, and for one that is in neither record. */
struct peer *group_peer(const struct group *group, member_id id);
/* Call after the members or voters of either record have changed. */
void group_update_peers(struct group *group);
/* Replaces owned bytes with a copy of `value`. */
void bytes_replace(struct bytes *owned, struct bytes value);

const char *group_title(const struct group *group);
const char *group_member_name(const struct group *group, member_id id);
/* Whether gossip has it as alive and in normal service. */
bool group_member_available(const struct group *group, member_id id);
/* Those of the record's voters that are. */
struct id_set group_available_voters(const struct group *group);
bool group_majority_available(const struct group *group);
/* Appends the names, with commas. */
void group_append_names(const struct group *group, const struct id_set *set, char *out, size_t size);
/* The configuration's group is silent but for trouble with its store. */
[[gnu::format(printf, 4, 5)]]
void group_journal(struct group *group, enum journal_kind kind, member_id about, const char *format, ...);
