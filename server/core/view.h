/* The one way to read a node. Pointers last until its next step, and no string is NULL. */
#pragma once

#include "core/cluster_config.h"
#include "core/member.h"
#include "core/service.h"

struct node;

enum phase {
    PHASE_FOUNDING,    /* it has never had a primary */
    PHASE_STABLE,      /* a primary serves */
    PHASE_SWITCHOVER,  /* the primary is handing over */
    PHASE_NO_PRIMARY,  /* none is known to serve, and its failure is not confirmed */
    PHASE_CHOOSING,    /* replicas compare positions */
    PHASE_VOTING,      /* a candidate asks for votes */
    PHASE_TAKING_OVER, /* the winner commits its record and promotes its service */
    PHASE_STUCK,       /* no choice is safe; `problem` says why, and what to run */
};

enum refusal {
    REFUSAL_NONE,
    REFUSAL_NO_ANSWER,
    REFUSAL_ALREADY_VOTED,
    REFUSAL_LEASE_HELD,
    REFUSAL_STALE_RECORD,
    REFUSAL_NOT_IN_SYNC,
    REFUSAL_NOT_A_MEMBER,
    REFUSAL_CANNOT_STORE,
};

enum cause {
    CAUSE_FOUNDING,
    CAUSE_SERVICE_EXITED,
    CAUSE_PRIMARY_SILENT,
    CAUSE_STEPPED_DOWN,
    CAUSE_SWITCHOVER,
    CAUSE_FORCED,
    CAUSE_REELECTION,
};

/* The phases of an election, timed by its winner. */
struct election_times {
    duration_ms detect_ms;  /* from the last renewal to the confirmed failure; 0 after a resignation */
    duration_ms choose_ms;  /* detaching and comparing positions */
    duration_ms vote_ms;    /* collecting a majority */
    duration_ms commit_ms;  /* storing the new record on a majority */
    duration_ms promote_ms; /* setting the guard and promoting the service */
};

/* The election under way, or else the last one. */
struct election_view {
    uint64_t epoch; /* 0 if none is known, or nobody has stood yet */
    const char *candidate;
    bool won;
    enum cause cause;
    struct election_times times;
    size_t candidate_count;
    struct {
        const char *name;
        uint32_t rank; /* 0 is the best */
        uint64_t offset;
        const char *ineligible; /* why, or "" */
    } candidates[SHARD_MEMBERS_MAX];
    size_t vote_count;
    struct {
        const char *voter;
        enum refusal refusal;
    } votes[VOTERS_MAX];
};

struct shard_member_view {
    const struct member *member;
    enum service_state service;
    enum role role; /* as observed */
    bool readable;  /* a replica that is alive and streams from the primary */
    bool in_sync;   /* it could take over */
    bool lag_known; /* only the shard's members and voters learn of lag */
    uint64_t lag_bytes;
    duration_ms lag_ms;
    const char *problem; /* of its service or its data, or "" */
};

struct shard_view {
    const struct shard_config *config;
    enum phase phase;
    uint64_t epoch;
    /* NULL unless it is known to serve: a member that is cut off names nobody. */
    const struct member *primary;
    uint32_t acks; /* replicas that must hold a write to confirm it; 0: the shard runs with no copy */
    duration_ms lease_margin_ms; /* on the primary: how long until it would fence itself; else 0 */
    uint32_t failures_tolerated; /* further members or voters that can be lost with a primary still found */
    char problem[TEXT_SIZE];     /* what is wrong and what to run, or "" */
    size_t member_count;
    struct shard_member_view members[SHARD_MEMBERS_MAX]; /* in order of name */
    size_t voter_count;
    const char *voters[VOTERS_MAX];
};

struct cluster_view {
    bool
        ok; /* under require_full_coverage, every slot has a primary; else some shard has, or there is none */
    bool in_touch; /* this member hears enough of the others to trust its view */
    size_t slots_covered;
    uint64_t config_version;   /* 0 until a committed configuration is known */
    const char *config_leader; /* or "" */
    char problem[TEXT_SIZE];   /* of this member or the cluster as a whole, or "" */
};

const struct member *view_self(const struct node *node);
/* In order of name, this member included. */
size_t view_member_count(const struct node *node);
const struct member *view_member_at(const struct node *node, size_t index);
/* NULL if there is none. */
const struct member *view_member_named(const struct node *node, const char *name);
/* 0 for a member that this one does not watch. */
double view_member_phi(const struct node *node, const struct member *member, instant_ms now);

/* The configuration in force. It lists the shards. */
const struct cluster_config *view_config(const struct node *node);
/* The cluster's voters in force, in order of name; none until it is founded. After `recover`, or while a
 * change is under way, they are not those that the configuration lists. Returns how many. */
size_t view_voters(const struct node *node, const char *names[VOTERS_MAX]);
void view_cluster(const struct node *node, struct cluster_view *view);
/* False if there is no such shard. `now` keeps a member that was frozen from naming an expired primary. */
bool view_shard(const struct node *node, const char *name, instant_ms now, struct shard_view *view);
/* Only that view's `primary`, at a small part of the cost. NULL too if there is no such shard. */
const struct member *view_primary(const struct node *node, const char *shard, instant_ms now);
bool view_election(const struct node *node, const char *shard, struct election_view *view);

/* Lower case, as users see them. */
const char *phase_name(enum phase phase);
const char *cause_name(enum cause cause);
const char *role_name(enum role role);
const char *service_state_name(enum service_state state);
/* A clause: "it has already voted in this epoch". */
const char *refusal_text(enum refusal refusal);
