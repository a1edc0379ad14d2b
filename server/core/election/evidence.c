#include "core/election/evidence.h"

#include "core/election/position.h"
#include "core/election/report.h"

#include <string.h>

/* NULL until its service is detached. */
static const struct service_status *final_status(const struct group *group, member_id id)
{
    const struct report *report = report_of(group, id);
    return report && report->detached ? &report->service : nullptr;
}

static bool never_attached(const struct replica *replica, const struct service_status *status)
{
    return replica->old_history != 0 && status->position.history == replica->old_history;
}

/* Why the report says nothing of what this replica acknowledged. */
static enum obstacle replica_obstacle(const struct record *record, const struct replica *replica,
                                      const struct service_status *status)
{
    if (!status)
        return OBSTACLE_NO_POSITION;
    if (status->run_id != replica->run_id)
        return OBSTACLE_RESTARTED;
    if (!never_attached(replica, status) && !position_related(&status->position, &record->position))
        return OBSTACLE_OTHER_HISTORY;
    return OBSTACLE_NONE;
}

/* Each confirmed write is on `acks` replicas, so any (count - acks + 1) of them include one that has it. */
static bool meets_every_confirming_set(const struct group *group, const struct position *position)
{
    const struct record *record = &group->record;
    size_t covered = 0;
    for (size_t i = 0; i < record->replica_count; i++) {
        const struct replica *replica = &record->replicas[i];
        const struct service_status *status = final_status(group, replica->id);
        if (replica_obstacle(record, replica, status) == OBSTACLE_NONE)
            covered += never_attached(replica, status) || position_covers(position, &status->position);
    }
    return covered + record->acks > record->replica_count;
}

/* One that has joined, or lost its data directory, since the last primary could admit it. */
static bool any_member_unrecorded(const struct group *group)
{
    const struct membership *membership = group->context->membership;
    for (size_t i = 0; i < membership_count(membership); i++) {
        const struct member *member = membership_at(membership, i);
        if (strcmp(member->profile.shard, group->name) == 0 &&
            !id_set_has(&group->record.members, member->id))
            return true;
    }
    return false;
}

/* A primary that restarted proves itself when no other server can have data that it lacks. Once it is as far
 * as its record says it was, only the in-sync set can be further. Reports are not all of one moment, so data
 * that was copied and then lost at its source may show in none. */
static bool restarted_primary_lacks_nothing(const struct group *group, const struct position *position)
{
    const struct record *record = &group->record;
    bool as_recorded = !position->blank && position_covers(position, &record->position);
    for (size_t i = 0; i < record->members.count; i++) {
        member_id id = record->members.ids[i];
        const struct replica *replica = record_replica(record, id);
        const struct service_status *status = final_status(group, id);
        if (status && report_of(group, id)->earlier_run_donated)
            return false;
        if (id == record->primary || (as_recorded && !replica))
            continue;
        bool left_behind = status && as_recorded && never_attached(replica, status);
        if (!status || (!left_behind && !position_covers(position, &status->position)))
            return false;
    }
    return as_recorded || !any_member_unrecorded(group);
}

static bool primary_holds_all(const struct group *group, const struct service_status *status)
{
    return status->run_id == group->record.run_id ||
           restarted_primary_lacks_nothing(group, &status->position);
}

/* While a shard is paused the record's claim is not kept, so every running server must be accounted for. */
static bool covers_every_server(const struct group *group, const struct position *position)
{
    for (size_t i = 0; i < group->record.members.count; i++) {
        member_id id = group->record.members.ids[i];
        const struct report *report = report_of(group, id);
        if (membership_departed(group->context->membership, id))
            continue;
        if (!report || (report->service.state != SERVICE_DOWN &&
                        !(report->detached && position_covers(position, &report->service.position))))
            return false;
    }
    return true;
}

bool evidence_has_final_position(const struct group *group, const struct position *position)
{
    struct position final = record_place(&group->record, &group->resignation.final_position);
    return group_resigned(group) && group->resignation.has_final_position &&
           position_covers(position, &final);
}

bool evidence_suffices(const struct group *group, const struct position *position)
{
    const struct service_status *primary = final_status(group, group->record.primary);
    if (group_after_pause(group) && !covers_every_server(group, position))
        return false;
    if (evidence_has_final_position(group, position))
        return true;
    if (primary && position_covers(position, &primary->position) && primary_holds_all(group, primary))
        return true;
    return meets_every_confirming_set(group, position);
}

enum obstacle evidence_obstacle(const struct group *group, member_id id)
{
    const struct record *record = &group->record;
    const struct replica *replica = record_replica(record, id);
    const struct report *report = report_of(group, id);
    const struct service_status *status = final_status(group, id);
    if (!report)
        return OBSTACLE_SILENT;
    if (!status)
        return report->service.foreign ? OBSTACLE_OTHER_HISTORY : OBSTACLE_NO_POSITION;
    if (id == record->primary)
        return primary_holds_all(group, status) ? OBSTACLE_NONE : OBSTACLE_RESTARTED;
    if (!replica || never_attached(replica, status))
        return OBSTACLE_NOT_IN_SYNC;
    return replica_obstacle(record, replica, status);
}

struct id_set evidence_missing(const struct group *group)
{
    const struct record *record = &group->record;
    struct id_set missing = {};
    for (size_t i = 0; i < record->replica_count; i++) {
        const struct replica *replica = &record->replicas[i];
        if (replica_obstacle(record, replica, final_status(group, replica->id)) != OBSTACLE_NONE)
            id_set_add(&missing, replica->id);
    }
    return missing;
}
