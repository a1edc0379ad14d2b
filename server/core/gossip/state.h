/* What the files of gossip/ and detector/ share. Each `*_tick` does what is due and returns when it next
 * has something to do. */
#pragma once

#include "core/detector/detector.h"
#include "core/gossip/census.h"
#include "core/gossip/values.h"

enum {
    MEMBERS_MAX = 16384,
    DEPARTURES_MAX = 4096,
    /* One message holds no more, so that it stays far below the size of a frame. */
    DIGEST_STAMPS_MAX = 1024,
    PARCEL_DELTAS_MAX = 256,
    PARCEL_BYTES = 32 * 1024,
};

struct own_state {
    struct tag *file_tags;
    size_t file_tag_count;
    struct tag *tag_changes; /* made by command, on top of the file's */
    size_t tag_change_count;
    double load; /* it may not be published yet */
    instant_ms load_published_at;
    uint64_t confirmed_version; /* another member is known to have it */
    bool overtook;              /* this run has already jumped past another's versions */
};

struct refusals {
    char problem[TEXT_SIZE]; /* why this member is refused */
    instant_ms problem_until;
    struct {
        member_id id;
        instant_ms at;
    } recent[8]; /* whom this member has refused */
    size_t next;
};

struct ring {
    instant_ms rewire_at;
    size_t ally_count;
    member_id *allies;
    uint64_t audience_hash;
};

struct contact {
    char *name; /* NULL for a seed */
    char *address;
};

struct rounds {
    bool caught_up; /* it has finished one exchange */
    instant_ms round_at;
    uint64_t turn;
    member_id wanderer; /* the random peer */
    size_t contact_count;
    struct contact *contacts;
    instant_ms greet_at;
    instant_ms greeted_at; /* of a lone greeting; 0 once a dial is refused */
    duration_ms greet_gap_ms;
};

struct rumours {
    size_t count;
    member_id *ids;
    instant_ms flush_at;
    instant_ms flushed_at;
    instant_ms busy_until;
};

struct membership {
    struct step *step;
    const struct cluster_config *config;
    struct membership_listener listener;
    bool started;
    instant_ms deadline;

    struct census census;
    struct entry *self;
    size_t down_count; /* of listed members */
    uint64_t last_departure;
    instant_ms store_at;

    struct own_state own;
    struct refusals refusals;
    struct ring ring;
    struct rounds rounds;
    struct rumours rumours;
    struct detector detector;
    size_t errand_count;
    struct errand *errands;
};

/* One part in `parts` of node_timeout, and never 0. */
static inline duration_ms timeout_part(const struct membership *membership, int parts)
{
    return later(membership->config->node_timeout_ms / parts, 1);
}

/* Whether a periodic timer has come. It keeps its phase, so that heartbeats and rounds share frames. */
static inline bool timer_due(instant_ms *at, duration_ms period_ms, instant_ms now)
{
    if (now < *at)
        return false;
    *at += ((now - *at) / period_ms + 1) * period_ms;
    return true;
}

static inline struct arena *scratch_of(const struct membership *membership)
{
    return &membership->step->scratch;
}

/* post.c: sending */
struct parcel {
    size_t count;
    size_t capacity;
    size_t size;
    wire_delta **deltas;
};
struct parcel parcel_new(struct membership *membership, size_t wanted);
/* False if it is full. An empty one takes anything. */
bool parcel_add(struct parcel *parcel, wire_delta *delta);
struct sender post_address_of(const struct entry *entry);
void post_to(struct membership *membership, const struct sender *to, wire_gossip *gossip);
void post(struct membership *membership, const struct entry *to, wire_gossip *gossip);
/* Over fresh links, both ways, as far as the cap on redials allows. */
void post_afresh(struct membership *membership, struct entry *to, wire_gossip *gossip);
void post_redial(struct membership *membership, struct entry *peer);
void post_news(struct membership *membership, const struct sender *to, wire_delta *delta);
void post_survey(struct membership *membership, wire_gossip *gossip);
/* Whether an act that last happened at `*last` may happen again; if so, notes that it does. */
bool pace(const struct membership *membership, instant_ms *last, duration_ms gap_ms);

/* merge.c: taking in what others say */
enum merge_result {
    MERGE_DONE,
    MERGE_GAP, /* it builds on versions that are missing here */
    MERGE_REFUSED,
};
/* `from` is NULL for what was stored. With `spread`, what is new goes on as a rumour. */
enum merge_result merge_delta(struct membership *membership, const struct sender *from,
                              const wire_delta *delta, bool spread);
void merge_deltas(struct membership *membership, const struct sender *from, wire_delta *const *deltas,
                  size_t count, bool spread);

/* standing.c: what the rest of the core sees of an entry */
/* Derives its health and status. Tells of it if they changed, or if `changed`. */
void standing_refresh(struct membership *membership, struct entry *entry, bool changed);
void standing_tell(struct membership *membership, member_id id, const char *name);
void standing_tell_notices(struct membership *membership, const struct entry *entry, unsigned changed_keys);
bool standing_down(const struct entry *entry);
bool standing_votes(const struct membership *membership, const struct entry *entry);
/* A journal entry about the member. */
struct journal_entry standing_about(const struct entry *entry, enum journal_kind kind);

/* own.c: the state that this member writes */
void own_init(struct membership *membership, const struct node_setup *setup);
void own_fini(struct membership *membership);
void own_set_status(struct membership *membership, enum member_status status);
/* False, with nothing changed, if the result would be over the limits. */
bool own_change_tags(struct membership *membership, struct tag_list changes, struct error *error);
void own_restore_tags(struct membership *membership, struct tag_list changes);
void own_publish_load(struct membership *membership);
/* Another member holds this stamp of this one. */
void own_hear(struct membership *membership, const struct sender *from, const struct stamp *stamp);

/* refusal.c */
void refusal_send(struct membership *membership, const struct sender *to, wire_cause cause,
                  const struct entry *holder);
void refusal_receive(struct membership *membership, const wire_refusal *refusal);
void refusal_set_problem(struct membership *membership, const char *problem, instant_ms until);
instant_ms refusal_tick(struct membership *membership);

/* departure.c */
struct stamp departure_stamp(const struct membership *membership, const struct entry *entry,
                             enum departure departure);
void departure_apply(struct membership *membership, const struct stamp *stamp, member_id source, bool spread);
void departure_declare(struct membership *membership, const struct entry *entry, enum departure departure);
void departure_expire(struct membership *membership);

/* exchange.c: anti-entropy */
/* `scope` may be NULL, for everything both ways. */
void exchange_open(struct membership *membership, const struct sender *to, wire_scope *scope, bool greet);
void exchange_sample(struct membership *membership, const struct sender *to, bool answer);
void exchange_request(struct membership *membership, const struct sender *to, const member_id *ids,
                      size_t count);
void exchange_on_summary(struct membership *membership, const struct sender *from,
                         const wire_summary *summary);
void exchange_on_pages(struct membership *membership, const struct sender *from, const wire_pages *pages);
void exchange_on_syn(struct membership *membership, const struct sender *from, const wire_syn *syn);
void exchange_on_sample(struct membership *membership, const struct sender *from, const wire_sample *sample);
void exchange_on_ack(struct membership *membership, const struct sender *from, const wire_ack *ack);
void exchange_on_news(struct membership *membership, const struct sender *from, const wire_news *news);

/* rounds.c: whom to exchange with, and when */
void rounds_init(struct membership *membership, const struct node_setup *setup);
void rounds_fini(struct membership *membership);
void rounds_catch_up(struct membership *membership);
/* NULL if a few draws find no other member that is alive. */
struct entry *rounds_random_peer(struct membership *membership);
instant_ms rounds_tick(struct membership *membership);

/* rumour.c */
/* What the entry holds after version `since` is fresh news, heard from `source`. */
void rumour_start(struct membership *membership, struct entry *entry, uint64_t since, member_id source);
instant_ms rumour_tick(struct membership *membership);

/* ring.c: the peers that this member keeps links to */
/* Who is up, or where, has changed. */
void ring_disturb(struct membership *membership);
instant_ms ring_tick(struct membership *membership);

/* directory.c: what is stored */
void directory_touch(struct membership *membership, bool urgent);
void directory_store_tags(struct membership *membership, struct tag_list changes);
instant_ms directory_tick(struct membership *membership);

/* errand.c: commands under way */
void errands_fini(struct membership *membership);
void errands_joined(struct membership *membership, uint64_t command_id);
/* Fails the joins through `address`, or all of them if it is NULL. */
void errands_fail_joins(struct membership *membership, const char *address, enum outcome_code code,
                        const char *cause);
void errands_on_retag(struct membership *membership, const struct sender *from, const wire_retag *retag);
void errands_on_retagged(struct membership *membership, const struct sender *from,
                         const wire_retagged *reply);
instant_ms errands_tick(struct membership *membership);
