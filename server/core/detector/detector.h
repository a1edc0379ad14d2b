/* Finding the members that have failed. A watcher chases a peer that has gone quiet (detector.c) and asks
 * the voters to probe it (jury.c); each voter reports what its own probe found (inquiry.c).
 *
 * All of it runs on the listening clock, which stands still while this member's own loop is stalled: time
 * in which it could not listen is held against nobody. */
#pragma once

#include "core/detector/phi.h"
#include "core/gossip/entry.h"

/* Why a peer is watched; a bit each. */
enum tie {
    TIE_SUCCESSOR = 1,   /* it gets this member's heartbeats */
    TIE_PREDECESSOR = 2, /* it sends them */
    TIE_SIBLING = 4,     /* both: it is of the same shard, or both are voters */
    TIE_VOTER = 8,       /* of this member's shard: it is pinged when it has been quiet for a while */
    TIE_DOUBT = 16,      /* until it is heard or has failed */
    TIE_RING = TIE_SUCCESSOR | TIE_PREDECESSOR,
    TIE_ALLY = TIE_SIBLING | TIE_VOTER,
};

struct testimony {
    member_id voter;
    instant_ms at;
    bool reached;
};

struct watch {
    unsigned ties;
    unsigned proposed_ties;
    instant_ms heard_at;
    struct arrivals arrivals;

    /* The chase, from when the peer is overdue until it is heard. */
    unsigned pings; /* 0: there is none */
    instant_ms ping_at;
    instant_ms suspect_at;
    duration_ms limit_ms; /* the silence that it was allowed */
    size_t testimony_count;
    struct testimony *testimonies;
};

struct detector {
    duration_ms stalled_ms; /* how far the listening clock is behind */
    instant_ms stepped_at;
    instant_ms deaf_until; /* after a long stall */
    instant_ms heard_at;   /* anyone, by the true clock */
    instant_ms heartbeat_at;
    duration_ms heartbeat_ms;
    double phi_deviations;
    instant_ms redial_window_at;
    unsigned redials;
    size_t watch_count;
    struct entry **watched;
    size_t inquiry_count;
    struct inquiry *inquiries;
};

struct membership;

/* detector.c */
void detector_fini(struct membership *membership);
void detector_reconfigure(struct membership *membership);
instant_ms detector_now(const struct membership *membership);
void detector_notice_stall(struct membership *membership);
void detector_hear(struct membership *membership, struct entry *entry);
void detector_on_heartbeat(struct membership *membership, const struct sender *from);
void detector_on_refusal(struct membership *membership, struct entry *entry);
instant_ms detector_tick(struct membership *membership);

/* watch.c: the set of watched peers */
bool watch_tied(const struct entry *entry, unsigned ties);
/* Ties are replaced all at once: propose each, then settle. `entry` may be NULL, or this member's own. */
void watch_propose(struct membership *membership, struct entry *entry, unsigned ties);
void watch_settle(struct membership *membership,
                  void (*meet)(struct membership *membership, const struct entry *entry, unsigned new_ties));
/* Has the member prove that it is alive. False if too many others already have to. */
bool watch_check(struct membership *membership, struct entry *entry);
/* It was heard, restarted, failed or came back: its silence until now no longer counts. */
void watch_reset(struct membership *membership, struct entry *entry);
void watch_drop(struct membership *membership, struct entry *entry);

/* jury.c */
void jury_ask(struct membership *membership, struct entry *suspect);
void jury_on_report(struct membership *membership, member_id voter, const wire_report *report);
/* Declares FAIL if this member suspects the peer and a majority of its voters agrees. */
void jury_decide(struct membership *membership, struct entry *suspect);

/* inquiry.c */
void inquiry_on_ask(struct membership *membership, member_id asker, const wire_ask *ask);
/* The member was heard, or its port refused a dial. */
void inquiry_conclude(struct membership *membership, const struct entry *entry, bool reached);
/* By the listening clock. */
instant_ms inquiry_tick(struct membership *membership);
