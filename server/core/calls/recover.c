#include "core/calls/recover.h"

#include "core/election/durable.h"
#include "core/election/ledger.h"
#include "core/election/outbox.h"
#include "core/election/promise.h"

/* The lost voters may have held elections that no survivor heard of, and an epoch must never be reused. */
static constexpr uint64_t EPOCHS_SKIPPED = 1'000'000;

/* Only those that neither gossip nor the group has heard from lately are given up. */
static struct id_set survivors_of(const struct group *group, const struct id_set *set)
{
    struct id_set survivors = {};
    for (size_t i = 0; i < set->count; i++) {
        const struct peer *peer = group_peer(group, set->ids[i]);
        bool heard = group_member_available(group, set->ids[i]) ||
                     (peer && group_now(group) - peer->heard_at < 2 * group->record.lease_ms);
        if (heard && !membership_departed(group->context->membership, set->ids[i]))
            id_set_add(&survivors, set->ids[i]);
    }
    return survivors;
}

/* Those that have the service, and are not in the record. */
static struct id_set newcomers(const struct group *group)
{
    struct id_set found = {};
    if (group_has_service(group))
        id_set_add(&found, group_self(group));
    for (size_t i = 0; group->shard && i < group->bulletin_count; i++)
        if (group_member_available(group, group->bulletins[i].id))
            id_set_add(&found, group->bulletins[i].id);
    for (size_t i = 0; i < group->record.members.count; i++)
        id_set_remove(&found, group->record.members.ids[i]);
    return found;
}

bool recover_stranded(const struct group *group)
{
    return group->shard && group_founded(group) &&
           membership_departed(group->context->membership, group->record.primary) &&
           newcomers(group).count > 0;
}

static bool lowest(const struct group *group, const struct id_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ids[i] < group_self(group))
            return false;
    return id_set_has(set, group_self(group));
}

/* One member must act: the primary, or else the lowest member left, or else the lowest newcomer. */
static bool ours_to_do(const struct group *group)
{
    if (group->term.active)
        return true;
    struct id_set members = survivors_of(group, &group->record.members);
    if (members.count > 0)
        return lowest(group, &members) && promise_lapsed(group);
    members = newcomers(group);
    return lowest(group, &members);
}

/* The new record keeps the old one's primary, in an epoch above any that a survivor has seen. If
 * that primary is gone too, an ordinary election follows, under the ordinary rules. */
static void refound(struct group *group, const struct id_set *voters)
{
    struct record record = group->record;
    struct id_set added = group->term.active ? (struct id_set){} : newcomers(group);
    record_begin_epoch(&record, group->highest_epoch + EPOCHS_SKIPPED);
    for (size_t i = 0; i < added.count && (!group->shard || record.members.count < SHARD_MEMBERS_MAX); i++)
        id_set_add(&record.members, added.ids[i]);
    /* The lost voters may have committed a later record, so only the primary can vouch for this one's claim.
     */
    if (!group->term.active && !id_set_equal(voters, &record.voters))
        record.acks = 0;
    record.voters = voters->count > 0 ? *voters : survivors_of(group, &record.members);
    ledger_accept(group, &record);
    if (!group_may_show_record(group))
        return;
    election_message message = outbox_header(group);
    outbox_enclose_record(group, &message);
    for (size_t i = 0; i < group->peer_count; i++)
        outbox_send(group, group->peers[i].id, &message);
}

bool recover(struct group *group, struct answer *answer)
{
    if (!group_founded(group) || !ours_to_do(group))
        return false;
    struct id_set voters = survivors_of(group, &group->record.voters);
    if (voters.count >= id_set_majority(&group->record.voters)) {
        /* Voters that have only just gone quiet are given time to show which they are. */
        if (!recover_stranded(group))
            return group_majority_available(group);
        voters = group->record.voters;
    }
    refound(group, &voters);
    text_format(answer->text, sizeof answer->text, "%s is recovered, with the voters ", group_title(group));
    group_append_names(group, &group->record.voters, answer->text, sizeof answer->text);
    return true;
}
