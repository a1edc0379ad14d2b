/* A group's record, which its voters store. Its claim is: every confirmed write is on the primary and on
 * `acks` of `replicas`. A record is proposed only while that is true, and stays true until a later one is
 * committed, so a candidate can rely on any record that a majority does not refuse as stale. */
#pragma once

#include "core/election/id_set.h"
#include "core/service.h"

/* Orders records. Epoch 0 is a group that has no record yet. */
struct stamp {
    uint64_t epoch;
    uint64_t version;
};

struct replica {
    member_id id;
    uint64_t run_id; /* another run may have lost what this one acknowledged */
    /* The history that it was in when admitted, if not the primary's. While still in it, it has
     * acknowledged nothing. */
    uint64_t old_history;
    bool caught_up; /* for users, and for choosing `acks`; no part of the claim */
};

enum {
    PAST_MAX = 8
};

/* A service remembers one parent history. The record remembers more, so that a replica that is several
 * promotions behind can still be placed. */
struct past {
    size_t count;
    uint64_t histories[PAST_MAX]; /* newest first */
    uint64_t ends[PAST_MAX];      /* the last offset that the primary shares with each */
};

struct record {
    struct stamp stamp;
    member_id primary;
    member_id heir;           /* whom the primary may hand over to, in the next epoch; or NOBODY */
    uint64_t run_id;          /* of the primary's service */
    struct position position; /* of the primary, when the record was proposed */
    struct past past;
    struct id_set members; /* who may stand */
    struct id_set voters;
    duration_ms lease_ms;
    uint32_t acks;
    size_t replica_count;
    struct replica replicas[SHARD_MEMBERS_MAX];
};

bool stamp_newer(struct stamp one, struct stamp other);
bool stamp_equal(struct stamp one, struct stamp other);

/* The highest epoch that the record uses or reserves. Nobody is elected in it. */
uint64_t record_last_epoch(const struct record *record);
/* NULL if it is not in the in-sync set. */
const struct replica *record_replica(const struct record *record, member_id id);
/* Whether it is a member or a voter. */
bool record_involves(const struct record *record, member_id id);
/* Whether it is a replica that could take over. */
bool record_in_sync(const struct record *record, member_id id);
uint32_t record_caught_up_count(const struct record *record);
/* Half of the caught-up members, the primary included, rounded down. */
uint32_t record_fitting_acks(const struct record *record);
/* Makes it the first record of `epoch`. */
void record_begin_epoch(struct record *record, uint64_t epoch);
/* Sets the position. `same_run`: it is where the record's own service has got to. */
void record_move(struct record *record, const struct position *position, bool same_run);
/* The service knows the data at the record's position by this history. */
void record_alias(struct record *record, uint64_t history);
/* The same data, named in the record's history if it lies in that history's past. */
struct position record_place(const struct record *record, const struct position *position);
/* The point at `offset` on the primary's own line. */
struct position record_at(const struct record *record, uint64_t offset);
/* Adds a replica whose service is at `position`. `record->position` must be set. */
void record_admit(struct record *record, member_id id, uint64_t run_id, const struct position *position,
                  bool caught_up);
