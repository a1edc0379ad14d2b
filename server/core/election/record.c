#include "core/election/record.h"

#include "core/election/position.h"

bool stamp_newer(struct stamp one, struct stamp other)
{
    return one.epoch != other.epoch ? one.epoch > other.epoch : one.version > other.version;
}

bool stamp_equal(struct stamp one, struct stamp other)
{
    return one.epoch == other.epoch && one.version == other.version;
}

uint64_t record_last_epoch(const struct record *record)
{
    return record->stamp.epoch + (record->heir != NOBODY);
}

const struct replica *record_replica(const struct record *record, member_id id)
{
    for (size_t i = 0; i < record->replica_count; i++)
        if (record->replicas[i].id == id)
            return &record->replicas[i];
    return nullptr;
}

bool record_involves(const struct record *record, member_id id)
{
    return id_set_has(&record->members, id) || id_set_has(&record->voters, id);
}

bool record_in_sync(const struct record *record, member_id id)
{
    const struct replica *replica = record_replica(record, id);
    return replica && replica->caught_up && record->acks > 0;
}

uint32_t record_caught_up_count(const struct record *record)
{
    uint32_t count = 0;
    for (size_t i = 0; i < record->replica_count; i++)
        count += record->replicas[i].caught_up;
    return count;
}

uint32_t record_fitting_acks(const struct record *record)
{
    return (record_caught_up_count(record) + 1) / 2;
}

void record_begin_epoch(struct record *record, uint64_t epoch)
{
    record->stamp = (struct stamp){epoch, 1};
    record->heir = NOBODY;
}

static void cut_past(struct past *past, uint64_t end)
{
    for (size_t i = 0; i < past->count; i++)
        if (past->ends[i] > end)
            past->ends[i] = end;
}

static void extend_past(struct past *past, uint64_t history, uint64_t end)
{
    cut_past(past, end);
    past->count += past->count < PAST_MAX;
    for (size_t i = past->count - 1; i > 0; i--) {
        past->histories[i] = past->histories[i - 1];
        past->ends[i] = past->ends[i - 1];
    }
    past->histories[0] = history;
    past->ends[0] = end;
}

void record_move(struct record *record, const struct position *position, bool same_run)
{
    const struct position *last = &record->position;
    if (!position_same_history(last, position)) {
        bool child = position->parent != 0 && position->parent == last->history;
        if (same_run && !child && !last->blank)
            extend_past(&record->past, last->history, last->offset);
        else if (!child)
            record->past.count = 0;
        if (position->parent != 0)
            extend_past(&record->past, position->parent, position->fork);
    }
    cut_past(&record->past, position->offset);
    record->position = *position;
}

void record_alias(struct record *record, uint64_t history)
{
    if (history != record->position.history && !record->position.blank)
        extend_past(&record->past, history, record->position.offset);
}

struct position record_at(const struct record *record, uint64_t offset)
{
    return (struct position){
        .family = record->position.family, .history = record->position.history, .offset = offset};
}

struct position record_place(const struct record *record, const struct position *position)
{
    bool unwritten = position->parent != 0 && position->offset <= position->fork;
    if (position->blank || position->family != record->position.family ||
        position->history == record->position.history)
        return *position;
    for (size_t i = 0; i < record->past.count; i++) {
        uint64_t history = record->past.histories[i];
        if ((position->history == history || (unwritten && position->parent == history)) &&
            position->offset <= record->past.ends[i])
            return record_at(record, position->offset);
    }
    return *position;
}

void record_admit(struct record *record, member_id id, uint64_t run_id, const struct position *position,
                  bool caught_up)
{
    if (record->replica_count == SHARD_MEMBERS_MAX)
        return;
    bool elsewhere = !caught_up && !position_same_history(position, &record->position);
    record->replicas[record->replica_count++] = (struct replica){
        .id = id, .run_id = run_id, .old_history = elsewhere ? position->history : 0, .caught_up = caught_up};
}
