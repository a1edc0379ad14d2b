/* The parts of a group's state: what it knows of each peer, and what it keeps in each of its roles. */
#pragma once

#include "core/election/record.h"
#include "core/view.h"

enum {
    RENEWALS_PER_LEASE = 5,
    LAG_SAMPLES = 32
};

/* What a member tells the others of its service. */
struct service_status {
    enum service_state state;
    enum role role;
    uint64_t run_id;
    struct position position;
    bool linked;
    bool stateless;
    bool foreign; /* it holds another data set */
};

/* A time on another member's clock. It means something only to that run of its sidecar. */
struct foreign_instant {
    uint64_t generation;
    instant_ms at;
};

struct resignation {
    uint64_t epoch;
    enum cause cause;
    member_id heir; /* to whom the lease passes. With NOBODY, the promises are released */
    struct foreign_instant heir_lease_expiry;
    bool after_pause; /* the operator may have made any member the primary */
    bool has_final_position;
    struct position final_position;
};

/* A member's word, for the record's epoch, that it follows that primary no more, and of what it holds. */
struct report {
    instant_ms heard_at; /* 0: none */
    bool detached;
    struct service_status service;
    uint32_t priority;
    member_id source;
    bool donating_to_us;
    uint64_t donor_history;
    bool earlier_run_donated;
};

/* How far a replica is behind the primary. */
struct lag {
    bool known;
    uint64_t bytes;
    duration_ms ms;
};

/* Another member or voter of the group. */
struct peer {
    member_id id;
    instant_ms heard_at;
    uint64_t generation;
    uint64_t newest; /* the sequence number of its latest news */
    instant_ms lapsed_until;
    struct report report;
    enum refusal vote;
    bool admitted;
    struct lag lag;

    /* As the primary sees it. */
    struct stamp holds;
    struct stamp promised_for;
    instant_ms lease_expiry;
    struct foreign_instant acknowledged; /* when it sent its last acknowledgement */
    struct service_status service;
    bool service_current;  /* false while a restarted sidecar has yet to see its service */
    instant_ms current_at; /* it has what the primary had then */
    bool caught_up;
};

/* What is stored, beside the records. */
struct ballot_box {
    uint64_t voted_epoch;
    member_id voted_for;
    uint64_t abandoned_epoch; /* this member follows no primary of this epoch or a lower one */
    duration_ms longest_promise_ms;
    uint64_t home;           /* the installation that has held this shard's data */
    uint64_t donated_epoch;  /* the last in which this member let a sibling copy its data */
    uint64_t donated_run_id; /* the first run of its service that did so then */
};

struct disk {
    uint64_t awaited_write; /* 0: everything that messages depend on is stored */
    bool dirty;
    bool urgent;
    instant_ms retry_at;
    char error[TEXT_SIZE / 2];
};

/* What this member has heard from the primary of its record's epoch. */
struct following {
    instant_ms promised_until;
    instant_ms patient_until; /* it suspects nothing before this */
    instant_ms serving_until;
    instant_ms renewed_at;
    instant_ms next_lapse;
    bool switching_over;
    bool hurry;
    enum {
        INVITATION_UNKNOWN,
        INVITED,
        EXCLUDED
    } invitation;
    struct lag lag;
    bool acknowledgement_due;
    bool vote_due;
    uint64_t echo_generation;
    instant_ms echo_lease_expiry;
    struct stamp paused_handover; /* of a record that named an heir while the shard was paused */
};

/* Why a member cannot stand. The numbers travel in notices: add at the end. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_SILENT,
    OBSTACLE_NO_POSITION,
    OBSTACLE_PRIORITY,
    OBSTACLE_NOT_IN_SYNC,
    OBSTACLE_RESTARTED,
    OBSTACLE_OTHER_HISTORY,
    OBSTACLE_COUNT,
};

struct ranking {
    size_t count;
    struct ranked {
        member_id id;
        uint64_t offset;
        uint32_t rank;
        enum obstacle obstacle;
    } members[SHARD_MEMBERS_MAX];
};

/* This member's part in choosing the next primary. */
struct choosing {
    instant_ms since;
    duration_ms detect_ms;
    struct report report;
    bool on_line; /* the primary passed through the report's position, in a history that no record names */
    instant_ms next_report;

    size_t donations;
    instant_ms forced_until;
    instant_ms catching_up_since;
    bool stuck;
    struct ranking ranking;
};

struct candidacy {
    uint64_t epoch; /* 0: not standing */
    bool waived;
    instant_ms began_at;
    instant_ms next_request;
    duration_ms request_gap_ms;
    bool tied;
    uint32_t ties;
    instant_ms stand_after;
};

/* The primary is making the guard stricter than its record, so as to strengthen the record. */
struct tightening {
    bool active;
    struct record wanted;
    instant_ms began_at;
    bool has_barrier;
    uint64_t barrier; /* an offset, which holds across any fork of the primary's own history */
};

struct switchover {
    uint64_t call_id; /* 0: none is under way */
    member_id target;
    instant_ms calm_at; /* when to stop writes, once the heir is named */
    bool quiescing;
    instant_ms deadline;
};

/* The primary's way from a pause back to managing its service. The operator may have changed its role. */
enum attention {
    ATTENTION_FULL,
    ATTENTION_PAUSED,
    ATTENTION_RESUMED, /* the next observation may have been read before the resume */
    ATTENTION_LOOKING, /* the next will be believed */
    ATTENTION_LOOKED,  /* and it is yet to be acted on */
};

/* While this member is the primary. It lasts across a re-election of the incumbent. */
struct term {
    bool active;
    bool established;         /* a record of this term is committed */
    bool serving;             /* the service is the primary */
    uint64_t inherited_epoch; /* if the term began with a handover */
    instant_ms began_at;
    instant_ms grace_until; /* after a restart, the service is left alone until then */
    instant_ms lease_expiry;
    instant_ms fence_at;
    instant_ms own_lease_expiry; /* of the last renewal sent */
    instant_ms next_renewal;
    member_id leaver;
    instant_ms leaver_until;
    bool challenged; /* someone has voted or reported for a higher epoch */
    enum attention attention;
    bool resuming; /* writes were stopped for a switchover, and have not started again */
    bool guard_known;
    uint64_t enforced_serial; /* of the last order to be primary that was obeyed */
    struct tightening tightening;
    struct switchover switchover;
    size_t sample_count;
    struct {
        instant_ms at;
        uint64_t offset;
    } samples[LAG_SAMPLES]; /* of the primary's position, newest first */
};

/* An order, in the core's own terms. */
struct intent {
    enum role role;
    uint64_t epoch;
    uint64_t run_id;
    member_id upstream;
    uint64_t upstream_run_id;
    uint32_t acks;
    uint32_t floor;
    bool hold_clients;
    struct id_set admitted;
};

/* The history that the service was last seen in while it streamed from a primary, or was one. */
struct followed {
    uint64_t run_id;
    uint64_t epoch;
    uint64_t history;
};

struct orders {
    struct intent intent;
    uint64_t serial;
    uint64_t addresses; /* a digest of those that the order gave */
    bool reissue;       /* a fresh observation is needed */
    instant_ms lease_expiry;
    instant_ms earlier_lease_expiry;
    instant_ms hold_clients_until;
    bool watch_closely;
};

/* One election, for the operator. */
struct summary {
    uint64_t after_epoch;
    uint64_t epoch;
    member_id candidate;
    bool won;
    bool promoted;
    enum cause cause;
    struct election_times times;
    struct ranking ranking;
    size_t ballot_count;
    struct {
        member_id voter;
        enum refusal refusal;
    } ballots[VOTERS_MAX];
};

/* What a member of the shard has told the cluster. */
struct bulletin {
    member_id id;
    uint64_t epoch;
    enum phase phase;
    bool serving;
    enum service_state state;
    enum role role;
    bool readable;
    char service_problem[TEXT_SIZE];
    char shard_problem[TEXT_SIZE];
};
