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

const struct replica *record_replica(const struct record *record, member_id id)
{
    for (size_t i = 0; i < record->replica_count; i++)
        if (record->replicas[i].id == id)
            return &record->replicas[i];
    return NULL;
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

void record_admit(struct record *record, member_id id, uint64_t run_id, const struct position *position,
                  bool caught_up)
{
    if (record->replica_count == SHARD_MEMBERS_MAX)
        return;
    bool elsewhere = !caught_up && !position_same_history(position, &record->position);
    record->replicas[record->replica_count++] = (struct replica){
        .id = id, .run_id = run_id, .old_history = elsewhere ? position->history : 0, .caught_up = caught_up};
}
