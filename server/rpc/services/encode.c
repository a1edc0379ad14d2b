#include "rpc/services/encode.h"

#include "config/describe.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

static const Hearsay__V1__Health healths[] = {
    [HEALTH_ALIVE] = HEARSAY__V1__HEALTH__HEALTH_ALIVE,
    [HEALTH_PFAIL] = HEARSAY__V1__HEALTH__HEALTH_PFAIL,
    [HEALTH_FAIL] = HEARSAY__V1__HEALTH__HEALTH_FAIL,
};

static const Hearsay__V1__MemberStatus statuses[] = {
    [STATUS_JOINING] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_JOINING,
    [STATUS_NORMAL] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_NORMAL,
    [STATUS_LEAVING] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_LEAVING,
    [STATUS_LEFT] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_LEFT,
    [STATUS_REMOVING] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_REMOVING,
    [STATUS_REMOVED] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_REMOVED,
    [STATUS_HIBERNATING] = HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_HIBERNATING,
};

static const Hearsay__V1__Phase phases[] = {
    [PHASE_FOUNDING] = HEARSAY__V1__PHASE__PHASE_FOUNDING,
    [PHASE_STABLE] = HEARSAY__V1__PHASE__PHASE_STABLE,
    [PHASE_SWITCHOVER] = HEARSAY__V1__PHASE__PHASE_SWITCHOVER,
    [PHASE_NO_PRIMARY] = HEARSAY__V1__PHASE__PHASE_NO_PRIMARY,
    [PHASE_CHOOSING] = HEARSAY__V1__PHASE__PHASE_CHOOSING,
    [PHASE_VOTING] = HEARSAY__V1__PHASE__PHASE_VOTING,
    [PHASE_TAKING_OVER] = HEARSAY__V1__PHASE__PHASE_TAKING_OVER,
    [PHASE_STUCK] = HEARSAY__V1__PHASE__PHASE_STUCK,
};

static const Hearsay__V1__ServiceState states[] = {
    [SERVICE_UNKNOWN] = HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_UNSPECIFIED,
    [SERVICE_UP] = HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_UP,
    [SERVICE_BUSY] = HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_BUSY,
    [SERVICE_UNREACHABLE] = HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_UNREACHABLE,
    [SERVICE_DOWN] = HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_DOWN,
};

static const Hearsay__V1__ServiceRole roles[] = {
    [ROLE_UNTOUCHED] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_UNSPECIFIED,
    [ROLE_DETACHED] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_DETACHED,
    [ROLE_REPLICA] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_REPLICA,
    [ROLE_DONOR] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_DONOR,
    [ROLE_QUIESCED] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_QUIESCED,
    [ROLE_PRIMARY] = HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_PRIMARY,
};

static const Hearsay__V1__Cause causes[] = {
    [CAUSE_FOUNDING] = HEARSAY__V1__CAUSE__CAUSE_FOUNDING,
    [CAUSE_SERVICE_EXITED] = HEARSAY__V1__CAUSE__CAUSE_SERVICE_EXITED,
    [CAUSE_PRIMARY_SILENT] = HEARSAY__V1__CAUSE__CAUSE_PRIMARY_SILENT,
    [CAUSE_STEPPED_DOWN] = HEARSAY__V1__CAUSE__CAUSE_STEPPED_DOWN,
    [CAUSE_SWITCHOVER] = HEARSAY__V1__CAUSE__CAUSE_SWITCHOVER,
    [CAUSE_FORCED] = HEARSAY__V1__CAUSE__CAUSE_FORCED,
    [CAUSE_REELECTION] = HEARSAY__V1__CAUSE__CAUSE_REELECTION,
};

static const Hearsay__V1__Refusal refusals[] = {
    [REFUSAL_NONE] = HEARSAY__V1__REFUSAL__REFUSAL_UNSPECIFIED,
    [REFUSAL_NO_ANSWER] = HEARSAY__V1__REFUSAL__REFUSAL_NO_ANSWER,
    [REFUSAL_ALREADY_VOTED] = HEARSAY__V1__REFUSAL__REFUSAL_ALREADY_VOTED,
    [REFUSAL_LEASE_HELD] = HEARSAY__V1__REFUSAL__REFUSAL_LEASE_HELD,
    [REFUSAL_STALE_RECORD] = HEARSAY__V1__REFUSAL__REFUSAL_STALE_RECORD,
    [REFUSAL_NOT_IN_SYNC] = HEARSAY__V1__REFUSAL__REFUSAL_NOT_IN_SYNC,
    [REFUSAL_NOT_A_MEMBER] = HEARSAY__V1__REFUSAL__REFUSAL_NOT_A_MEMBER,
    [REFUSAL_CANNOT_STORE] = HEARSAY__V1__REFUSAL__REFUSAL_CANNOT_STORE,
};

static const Hearsay__V1__WriteVerdict verdicts[] = {
    [WRITE_SAFE] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_SAFE,
    [WRITE_NO_PRIMARY] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_NO_PRIMARY,
    [WRITE_NO_LEASE] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_NO_LEASE,
    [WRITE_TOO_FEW_REPLICAS] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_TOO_FEW_REPLICAS,
    [WRITE_REPLICAS_LAG] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_REPLICAS_LAG,
    [WRITE_SLOTS_UNCOVERED] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_SLOTS_UNCOVERED,
    [WRITE_SWITCHING_OVER] = HEARSAY__V1__WRITE_VERDICT__WRITE_VERDICT_SWITCHING_OVER,
};

#define LOOK_UP(table, value) (assert((size_t)(value) < COUNT_OF(table)), (table)[value])

Hearsay__V1__Health encode_health(enum health health)
{
    return LOOK_UP(healths, health);
}

Hearsay__V1__WriteVerdict encode_verdict(enum write_verdict verdict)
{
    return LOOK_UP(verdicts, verdict);
}

static uint32_t encode_duration(duration_ms duration)
{
    return duration < 0 ? 0 : duration > UINT32_MAX ? UINT32_MAX : (uint32_t)duration;
}

static void add_tags(Hearsay__V1__Member *message, const struct profile *profile, struct arena *arena)
{
    message->n_tags = profile->tag_count;
    message->tags = arena_new(arena, profile->tag_count, sizeof(void *));
    for (size_t i = 0; i < profile->tag_count; i++) {
        message->tags[i] = arena_message(arena, &hearsay__v1__member__tags_entry__descriptor);
        message->tags[i]->key = (char *)profile->tags[i].key;
        message->tags[i]->value = (char *)profile->tags[i].value;
    }
}

Hearsay__V1__Member *encode_member(const struct node *node, const struct member *member, instant_ms now,
                                   struct arena *arena)
{
    enum {
        ID_SIZE = 17
    };
    const struct profile *profile = &member->profile;
    Hearsay__V1__Member *message = arena_message(arena, &hearsay__v1__member__descriptor);
    message->name = (char *)profile->name;
    message->health = encode_health(member->health);
    message->id = arena_new(arena, ID_SIZE, 1);
    text_format(message->id, ID_SIZE, "%016" PRIx64, member->id);
    message->status = LOOK_UP(statuses, member->status);
    message->generation = member->generation;
    message->version = member->version;
    message->bus_address = (char *)profile->bus;
    message->grpc_address = (char *)profile->grpc;
    message->sentinel_address = (char *)profile->sentinel;
    message->shard = (char *)profile->shard;
    message->service_address = (char *)profile->service;
    message->zone = (char *)profile->zone;
    message->rack = (char *)profile->rack;
    message->schema = (char *)profile->schema;
    message->load = profile->load;
    message->priority = profile->priority;
    message->phi = view_member_phi(node, member, now);
    message->voter = name_list_has(&view_config(node)->voters, profile->name);
    add_tags(message, profile, arena);
    return message;
}

static Hearsay__V1__ShardMember *encode_shard_member(const struct shard_member_view *view,
                                                     struct arena *arena)
{
    Hearsay__V1__ShardMember *message = arena_message(arena, &hearsay__v1__shard_member__descriptor);
    message->name = (char *)view->member->profile.name;
    message->address = (char *)view->member->profile.service;
    message->zone = (char *)view->member->profile.zone;
    message->health = encode_health(view->member->health);
    message->state = LOOK_UP(states, view->service);
    message->role = LOOK_UP(roles, view->role);
    message->readable = view->readable;
    message->in_sync = view->in_sync;
    message->lag_known = view->lag_known;
    message->lag_bytes = view->lag_bytes;
    message->lag_ms = encode_duration(view->lag_ms);
    message->problem = arena_text(arena, view->problem);
    return message;
}

static void add_shard_members(Hearsay__V1__Shard *message, const struct shard_view *view, struct arena *arena)
{
    message->n_members = view->member_count;
    message->members = arena_new(arena, view->member_count, sizeof(void *));
    message->in_sync = arena_new(arena, view->member_count, sizeof(char *));
    for (size_t i = 0; i < view->member_count; i++) {
        message->members[i] = encode_shard_member(&view->members[i], arena);
        if (view->members[i].in_sync && view->members[i].member != view->primary)
            message->in_sync[message->n_in_sync++] = message->members[i]->name;
    }
    message->n_voters = view->voter_count;
    message->voters = arena_new(arena, view->voter_count, sizeof(char *));
    for (size_t i = 0; i < view->voter_count; i++)
        message->voters[i] = (char *)view->voters[i];
}

Hearsay__V1__Shard *encode_shard(const struct node *node, const char *name, instant_ms now,
                                 struct arena *arena)
{
    struct shard_view view;
    if (!view_shard(node, name, now, &view))
        return nullptr;
    Hearsay__V1__Shard *message = arena_message(arena, &hearsay__v1__shard__descriptor);
    message->name = (char *)view.config->name;
    if (view.primary) {
        message->primary = (char *)view.primary->profile.name;
        message->primary_address = (char *)view.primary->profile.service;
    }
    message->epoch = view.epoch;
    message->phase = LOOK_UP(phases, view.phase);
    message->acks = view.acks;
    message->failures_tolerated = view.failures_tolerated;
    message->problem = arena_text(arena, view.problem);
    message->paused = view.config->paused;
    message->driver = (char *)driver_kind_name(view.config->driver);
    message->lease_margin_ms = encode_duration(view.lease_margin_ms);
    char *slots = config_slots_text(view.config);
    message->slots = arena_text(arena, slots);
    free(slots);
    add_shard_members(message, &view, arena);
    return message;
}

static Hearsay__V1__ElectionTimes *encode_times(const struct election_times *times, struct arena *arena)
{
    Hearsay__V1__ElectionTimes *message = arena_message(arena, &hearsay__v1__election_times__descriptor);
    message->detect_ms = encode_duration(times->detect_ms);
    message->choose_ms = encode_duration(times->choose_ms);
    message->vote_ms = encode_duration(times->vote_ms);
    message->commit_ms = encode_duration(times->commit_ms);
    message->promote_ms = encode_duration(times->promote_ms);
    return message;
}

static void add_candidates(Hearsay__V1__GetElectionStatusResponse *message, const struct election_view *view,
                           struct arena *arena)
{
    message->n_candidates = view->candidate_count;
    message->candidates = arena_new(arena, view->candidate_count, sizeof(void *));
    for (size_t i = 0; i < view->candidate_count; i++) {
        Hearsay__V1__Candidate *candidate = arena_message(arena, &hearsay__v1__candidate__descriptor);
        candidate->name = (char *)view->candidates[i].name;
        candidate->rank = view->candidates[i].rank;
        candidate->offset = view->candidates[i].offset;
        candidate->ineligible = (char *)view->candidates[i].ineligible;
        message->candidates[i] = candidate;
    }
}

static void add_votes(Hearsay__V1__GetElectionStatusResponse *message, const struct election_view *view,
                      struct arena *arena)
{
    message->n_votes = view->vote_count;
    message->votes = arena_new(arena, view->vote_count, sizeof(void *));
    for (size_t i = 0; i < view->vote_count; i++) {
        enum refusal refusal = view->votes[i].refusal;
        Hearsay__V1__Vote *vote = arena_message(arena, &hearsay__v1__vote__descriptor);
        vote->voter = (char *)view->votes[i].voter;
        vote->granted = refusal == REFUSAL_NONE;
        vote->refusal = LOOK_UP(refusals, refusal);
        vote->reason = vote->granted ? "" : (char *)refusal_text(refusal);
        message->votes[i] = vote;
    }
}

Hearsay__V1__GetElectionStatusResponse *encode_election(const struct node *node, const char *shard,
                                                        instant_ms now, struct arena *arena)
{
    const Hearsay__V1__Shard *state = encode_shard(node, shard, now, arena);
    struct election_view view;
    if (!state || !view_election(node, shard, &view))
        return nullptr;
    Hearsay__V1__GetElectionStatusResponse *message =
        arena_message(arena, &hearsay__v1__get_election_status_response__descriptor);
    message->shard = state->name;
    message->phase = state->phase;
    message->primary = state->primary;
    message->problem = state->problem;
    message->epoch = view.epoch;
    message->candidate = (char *)view.candidate;
    message->won = view.won;
    if (view.epoch > 0)
        message->cause = LOOK_UP(causes, view.cause);
    if (view.won)
        message->times = encode_times(&view.times, arena);
    add_candidates(message, &view, arena);
    add_votes(message, &view, arena);
    return message;
}
