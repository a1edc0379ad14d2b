#include "core/election/wire.h"

#include <string.h>

typedef Hearsay__Bus__V1__Position position_message;
typedef Hearsay__Bus__V1__Replica replica_message;
typedef Hearsay__Bus__V1__Summary__Candidate candidate_message;
typedef Hearsay__Bus__V1__Summary__Ballot ballot_message;

uint32_t enum_decode(uint32_t value, uint32_t last, uint32_t fallback)
{
    return value <= last ? value : fallback;
}

static position_message *position_encode(const struct position *position, struct arena *arena)
{
    position_message *message = arena_message(arena, &hearsay__bus__v1__position__descriptor);
    message->family = position->family;
    message->history = position->history;
    message->offset = position->offset;
    message->parent = position->parent;
    message->fork = position->fork;
    message->blank = position->blank;
    return message;
}

static struct position position_decode(const position_message *message)
{
    if (!message)
        return (struct position){};
    return (struct position){message->family, message->history, message->offset,
                             message->parent, message->fork,    message->blank != 0};
}

record_message *record_encode(const struct record *record, struct bytes payload, struct arena *arena)
{
    record_message *message = arena_message(arena, &hearsay__bus__v1__record__descriptor);
    message->epoch = record->stamp.epoch;
    message->version = record->stamp.version;
    message->primary = record->primary;
    message->heir = record->heir;
    message->run_id = record->run_id;
    message->position = position_encode(&record->position, arena);
    message->n_members = record->members.count;
    message->members = (uint64_t *)record->members.ids;
    message->n_voters = record->voters.count;
    message->voters = (uint64_t *)record->voters.ids;
    message->lease_ms = (uint32_t)record->lease_ms;
    message->acks = record->acks;
    message->payload = binary_of(payload);
    message->n_past_histories = message->n_past_ends = record->past.count;
    message->past_histories = (uint64_t *)record->past.histories;
    message->past_ends = (uint64_t *)record->past.ends;
    message->n_replicas = record->replica_count;
    message->replicas = arena_new(arena, record->replica_count, sizeof(replica_message *));
    for (size_t i = 0; i < record->replica_count; i++) {
        replica_message *replica = arena_message(arena, &hearsay__bus__v1__replica__descriptor);
        replica->id = record->replicas[i].id;
        replica->run_id = record->replicas[i].run_id;
        replica->old_history = record->replicas[i].old_history;
        replica->caught_up = record->replicas[i].caught_up;
        message->replicas[i] = replica;
    }
    return message;
}

static bool id_set_decode(struct id_set *set, const uint64_t *ids, size_t count)
{
    for (size_t i = 0; i < count && i < VOTERS_MAX; i++)
        id_set_add(set, ids[i]);
    return set->count == count && count > 0 && !id_set_has(set, NOBODY);
}

bool record_decode(struct record *record, const record_message *message)
{
    if (message->epoch == 0 || message->lease_ms == 0 || message->n_replicas > SHARD_MEMBERS_MAX ||
        message->acks > message->n_replicas || message->payload.len > NOTICE_SIZE_MAX ||
        message->n_past_histories > PAST_MAX || message->n_past_ends != message->n_past_histories)
        return false;
    *record = (struct record){.stamp = {message->epoch, message->version},
                              .primary = message->primary,
                              .heir = message->heir,
                              .run_id = message->run_id,
                              .position = position_decode(message->position),
                              .lease_ms = message->lease_ms,
                              .acks = message->acks,
                              .replica_count = message->n_replicas,
                              .past.count = message->n_past_ends};
    for (size_t i = 0; i < message->n_past_ends; i++) {
        record->past.histories[i] = message->past_histories[i];
        record->past.ends[i] = message->past_ends[i];
    }
    for (size_t i = 0; i < message->n_replicas; i++) {
        const replica_message *replica = message->replicas[i];
        record->replicas[i] =
            (struct replica){replica->id, replica->run_id, replica->old_history, replica->caught_up != 0};
    }
    return id_set_decode(&record->members, message->members, message->n_members) &&
           id_set_decode(&record->voters, message->voters, message->n_voters) &&
           id_set_has(&record->members, record->primary);
}

resignation_message *resignation_encode(const struct resignation *resignation, struct arena *arena)
{
    resignation_message *message = arena_message(arena, &hearsay__bus__v1__resignation__descriptor);
    message->epoch = resignation->epoch;
    message->cause = resignation->cause;
    message->heir = resignation->heir;
    message->heir_lease_expiry = resignation->heir_lease_expiry.at;
    message->heir_generation = resignation->heir_lease_expiry.generation;
    message->after_pause = resignation->after_pause;
    if (resignation->has_final_position)
        message->final_position = position_encode(&resignation->final_position, arena);
    return message;
}

struct resignation resignation_decode(const resignation_message *message)
{
    return (struct resignation){.epoch = message->epoch,
                                .cause = enum_decode(message->cause, CAUSE_REELECTION, CAUSE_STEPPED_DOWN),
                                .heir = message->heir,
                                .heir_lease_expiry = {message->heir_generation, message->heir_lease_expiry},
                                .after_pause = message->after_pause != 0,
                                .has_final_position = message->final_position != nullptr,
                                .final_position = position_decode(message->final_position)};
}

service_message *service_encode(const struct service_status *status, struct arena *arena)
{
    service_message *message = arena_message(arena, &hearsay__bus__v1__service_status__descriptor);
    message->state = status->state;
    message->role = status->role;
    message->run_id = status->run_id;
    message->position = position_encode(&status->position, arena);
    message->linked = status->linked;
    message->stateless = status->stateless;
    message->foreign = status->foreign;
    return message;
}

struct service_status service_decode(const service_message *message)
{
    if (!message)
        return (struct service_status){.state = SERVICE_UNKNOWN};
    return (struct service_status){.state = enum_decode(message->state, SERVICE_DOWN, SERVICE_UNKNOWN),
                                   .role = enum_decode(message->role, ROLE_PRIMARY, ROLE_UNTOUCHED),
                                   .run_id = message->run_id,
                                   .position = position_decode(message->position),
                                   .linked = message->linked != 0,
                                   .stateless = message->stateless != 0,
                                   .foreign = message->foreign != 0};
}

static void ranking_encode(summary_message *message, const struct ranking *ranking, struct arena *arena)
{
    message->n_candidates = ranking->count;
    message->candidates = arena_new(arena, ranking->count, sizeof(candidate_message *));
    for (size_t i = 0; i < ranking->count; i++) {
        candidate_message *candidate =
            arena_message(arena, &hearsay__bus__v1__summary__candidate__descriptor);
        candidate->id = ranking->members[i].id;
        candidate->rank = ranking->members[i].rank;
        candidate->offset = ranking->members[i].offset;
        candidate->obstacle = ranking->members[i].obstacle;
        message->candidates[i] = candidate;
    }
}

summary_message *summary_encode(const struct summary *summary, struct arena *arena)
{
    summary_message *message = arena_message(arena, &hearsay__bus__v1__summary__descriptor);
    message->after_epoch = summary->after_epoch;
    message->epoch = summary->epoch;
    message->candidate = summary->candidate;
    message->won = summary->won;
    message->promoted = summary->promoted;
    message->cause = summary->cause;
    message->detect_ms = (uint32_t)summary->times.detect_ms;
    message->choose_ms = (uint32_t)summary->times.choose_ms;
    message->vote_ms = (uint32_t)summary->times.vote_ms;
    message->commit_ms = (uint32_t)summary->times.commit_ms;
    message->promote_ms = (uint32_t)summary->times.promote_ms;
    ranking_encode(message, &summary->ranking, arena);
    message->n_ballots = summary->ballot_count;
    message->ballots = arena_new(arena, summary->ballot_count, sizeof(ballot_message *));
    for (size_t i = 0; i < summary->ballot_count; i++) {
        message->ballots[i] = arena_message(arena, &hearsay__bus__v1__summary__ballot__descriptor);
        message->ballots[i]->voter = summary->ballots[i].voter;
        message->ballots[i]->refusal = summary->ballots[i].refusal;
    }
    return message;
}

bool summary_decode(struct summary *summary, const summary_message *message)
{
    if (message->n_candidates > SHARD_MEMBERS_MAX || message->n_ballots > VOTERS_MAX)
        return false;
    *summary = (struct summary){.after_epoch = message->after_epoch,
                                .epoch = message->epoch,
                                .candidate = message->candidate,
                                .won = message->won != 0,
                                .promoted = message->promoted != 0,
                                .cause = enum_decode(message->cause, CAUSE_REELECTION, CAUSE_STEPPED_DOWN),
                                .times = {message->detect_ms, message->choose_ms, message->vote_ms,
                                          message->commit_ms, message->promote_ms},
                                .ranking.count = message->n_candidates,
                                .ballot_count = message->n_ballots};
    for (size_t i = 0; i < message->n_candidates; i++) {
        const candidate_message *candidate = message->candidates[i];
        summary->ranking.members[i] =
            (struct ranked){candidate->id, candidate->offset, candidate->rank,
                            enum_decode(candidate->obstacle, OBSTACLE_COUNT - 1, OBSTACLE_SILENT)};
    }
    for (size_t i = 0; i < message->n_ballots; i++) {
        summary->ballots[i].voter = message->ballots[i]->voter;
        summary->ballots[i].refusal =
            enum_decode(message->ballots[i]->refusal, REFUSAL_CANNOT_STORE, REFUSAL_NO_ANSWER);
    }
    return true;
}
