#include "core/election/ledger.h"

#include "core/election/durable.h"
#include "core/election/term.h"

void ledger_see_epoch(struct group *group, uint64_t epoch)
{
    if (epoch > group->highest_epoch)
        group->highest_epoch = epoch;
}

void ledger_epoch_in_force(struct group *group, uint64_t epoch)
{
    if (epoch > group->epoch_in_force && epoch <= group->record.stamp.epoch)
        group->epoch_in_force = epoch;
}

static void forget_election(struct group *group)
{
    group->choosing = (struct choosing){};
    group->candidacy = (struct candidacy){};
    group->farewell = (struct resignation){};
    group->problem[0] = '\0';
    group->news_revision++;
    for (size_t i = 0; i < group->peer_count; i++) {
        group->peers[i].report = (struct report){};
        group->peers[i].lapsed_until = 0;
    }
}

static void enter_epoch(struct group *group, bool same_primary)
{
    struct following *following = &group->following;
    forget_election(group);
    *following = (struct following){
        .promised_until = following->promised_until,
        .patient_until = later(group_now(group) + group->record.lease_ms, following->promised_until),
        .serving_until = same_primary ? following->serving_until : 0,
        .renewed_at = group_now(group)};

    group->phase_began_at = group_now(group);
    term_enter_epoch(group);
}

void ledger_accept(struct group *group, const struct record *record)
{
    bool new_epoch = record->stamp.epoch > group->record.stamp.epoch;
    bool same_primary = record->primary == group->record.primary;
    bool was_involved = group_involves_us(group);
    group->record = *record;
    ledger_see_epoch(group, record_last_epoch(record));
    if (new_epoch)
        enter_epoch(group, same_primary);
    group_update_peers(group);
    if (was_involved || group_involves_us(group))
        group_store(group);
    group_wake(group, group_now(group));
}

void ledger_propose(struct group *group, const struct record *record)
{
    struct record next = *record;
    next.stamp.version = group->record.stamp.version + 1;
    next.position = group->record.position;
    if (group->service.state == SERVICE_UP && group->service.run_id == next.run_id)
        record_move(&next, &group->service.position, true);
    ledger_accept(group, &next);
    term_renew_now(group);
}

void ledger_learn(struct group *group, const record_message *message)
{
    struct record record;
    if (!stamp_newer((struct stamp){message->epoch, message->version}, group->record.stamp) ||
        !record_decode(&record, message))
        return;
    bytes_replace(&group->payload, bytes_of(message->payload));
    ledger_accept(group, &record);
}

static bool same_in_sync(const struct record *one, const struct record *other)
{
    for (size_t i = 0; i < one->replica_count; i++)
        if (record_in_sync(one, one->replicas[i].id) && !record_in_sync(other, one->replicas[i].id))
            return false;
    return true;
}

static void journal_changes(struct group *group, const struct record *before, const struct record *after)
{
    char names[TEXT_SIZE] = "";
    if (!same_in_sync(before, after) || !same_in_sync(after, before)) {
        struct id_set in_sync = {};
        for (size_t i = 0; i < after->replica_count; i++)
            if (record_in_sync(after, after->replicas[i].id))
                id_set_add(&in_sync, after->replicas[i].id);
        group_append_names(group, &in_sync, names, sizeof names);
        group_journal(group, JOURNAL_IN_SYNC_CHANGED, after->primary, "%s now has in sync: %s", group->name,
                      in_sync.count ? names : "no replica, so it runs with no copy");
    }
    if (!id_set_equal(&before->voters, &after->voters)) {
        names[0] = '\0';
        group_append_names(group, &after->voters, names, sizeof names);
        group_journal(group, JOURNAL_VOTERS_CHANGED, after->primary, "the voters of %s are now %s",
                      group->name, names);
    }
}

static void note_committed(struct group *group, const struct record *record, struct bytes payload)
{
    if (!stamp_newer(record->stamp, group->committed.stamp))
        return;
    if (group->committed.stamp.epoch > 0 && group_is_member(group))
        journal_changes(group, &group->committed, record);
    group->committed = *record;
    ledger_epoch_in_force(group, record->stamp.epoch);
    bytes_replace(&group->committed_payload, payload);
    group_update_peers(group);
    /* A primary that restarts can then carry on under the promises of its members alone. */
    if (group->term.active)
        group_store_lazily(group);
    group_wake(group, group_now(group));
}

void ledger_commit(struct group *group, struct stamp stamp)
{
    ledger_epoch_in_force(group, stamp.epoch);
    if (stamp_equal(stamp, group->record.stamp))
        note_committed(group, &group->record, group->payload);
}

void ledger_learn_committed(struct group *group, const record_message *message)
{
    struct record record;
    ledger_learn(group, message);
    if (record_decode(&record, message))
        note_committed(group, &record, bytes_of(message->payload));
}

void ledger_resignation(struct group *group, const struct resignation *resignation)
{
    if (resignation->epoch != group->record.stamp.epoch || group_resigned(group) || !group_founded(group))
        return;
    group->resignation = *resignation;
    if (group_released(group))
        group->following.promised_until = group->following.patient_until = 0;
    group->following.serving_until = 0;
    group->following.next_lapse = 0;
    group->phase_began_at = group_now(group);
    group_wake(group, group_now(group));
}
