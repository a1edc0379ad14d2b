#include "core/election/heir.h"

#include "core/election/config_group.h"
#include "core/election/evidence.h"
#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/summary.h"

#include <inttypes.h>

enum {
    /* A service that is promoted this quickly is told of in the first renewal, and is not slowed by it. */
    HEAD_START_MS = 3
};

/* A later run of this sidecar has another clock, and cannot know what the last one did with the lease. */
static bool handed_to_us(const struct group *group)
{
    const struct resignation *resignation = &group->resignation;
    return group_resigned(group) && resignation->heir == group_self(group) &&
           group->record.heir == group_self(group) &&
           resignation->heir_lease_expiry.generation == group->context->generation;
}

static bool free_to_lead(const struct group *group)
{
    return group_is_member(group) && !group_abandoned(group) && !group_after_pause(group) &&
           !group->context->departing && group->box.voted_epoch <= group->record.stamp.epoch;
}

static bool service_has_all(const struct group *group)
{
    const struct replica *replica = record_replica(&group->record, group_self(group));
    return group_is_config(group) ||
           (replica && group->service.state == SERVICE_UP && group->service.run_id == replica->run_id &&
            evidence_has_final_position(group, &group->service.position));
}

/* Both have every confirmed write, so the record's claim still holds. */
static void change_places(const struct group *group, struct record *record)
{
    for (struct replica *replica = record->replicas; replica < record->replicas + record->replica_count;
         replica++)
        if (replica->id == group_self(group))
            *replica = (struct replica){.id = record->primary, .run_id = record->run_id, .caught_up = true};
    record->primary = group_self(group);
    record->run_id = group->service.run_id;
    record_move(record, &group->service.position, false);
}

void heir_advance(struct group *group)
{
    if (group_paused(group) && group->record.heir != NOBODY)
        group->following.paused_handover = group->record.stamp;
    if (!handed_to_us(group) || !free_to_lead(group) || !service_has_all(group))
        return;
    struct record record = group->record;
    uint64_t epoch = record_last_epoch(&record);
    member_id predecessor = record.primary;
    /* The primary hands over only on a record that is committed. */
    ledger_commit(group, record.stamp);
    record_begin_epoch(&record, epoch);
    change_places(group, &record);
    if (group_is_config(group))
        config_group_take_over(group);
    summary_inherited(group, epoch);
    ledger_accept(group, &record);
    ledger_epoch_in_force(group, epoch);
    group->term.inherited_epoch = epoch;
    if (group->shard)
        group->term.next_renewal = group_now(group) + HEAD_START_MS;
    lease_take(group, group->resignation.heir_lease_expiry.at);
    group_journal(group, JOURNAL_ELECTED, group_self(group), "%s takes over epoch %" PRIu64 " of %s from %s",
                  group_member_name(group, group_self(group)), epoch, group->name,
                  group_member_name(group, predecessor));
}
