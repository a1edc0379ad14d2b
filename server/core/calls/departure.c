/* Before a member shuts down or leaves, it hands over its shard and then the configuration. It stays until
 * each has its new primary, since its vote may be needed. One that leaves also stays until no majority
 * depends on it. */
#include "core/calls/call.h"

#include "core/election/outlook.h"

static void begin_stage(struct call *call, const struct group *group)
{
    text_copy(call->shard, sizeof call->shard, group->name);
    call->old_primary = group->term.active ? group_self(group) : NOBODY;
    call->stage_deadline = call->next_try = 0;
}

static void set_departing(struct elections *elections, bool departing, bool leaving)
{
    elections->context.departing = departing;
    elections->context.leaving = leaving;
    for (size_t i = 0; leaving && i < elections->group_count; i++)
        elections->groups[i]->following.acknowledgement_due = true;
    elections_wake_all(elections);
}

static void next_stage(struct elections *elections, struct call *call)
{
    if (call->shard[0])
        begin_stage(call, elections->config_group);
    else if (call->command == COMMAND_LEAVE)
        set_departing(elections, true, true);
    else
        call_finish(call, OUTCOME_DONE, "handed over");
}

/* A group that others still need, and whose voters would have no majority without this member; or NULL. */
static const struct group *group_needing_us(const struct elections *elections)
{
    for (size_t i = 0; i < elections->group_count; i++) {
        const struct group *group = elections->groups[i];
        bool shared =
            group->shard ? group->record.members.count > id_set_has(&group->record.members, group_self(group))
                         : membership_count(elections->context.membership) > 1;
        if (group_live(group) && group_founded(group) && shared &&
            id_set_has(&group->record.voters, group_self(group)) &&
            group_available_voters(group).count == id_set_majority(&group->record.voters))
            return group;
    }
    return nullptr;
}

static void await_release(struct elections *elections, struct call *call)
{
    const struct group *group = group_needing_us(elections);
    if (!group) {
        call_finish(call, OUTCOME_DONE, "released");
    } else if (group_now(group) >= call->deadline) {
        set_departing(elections, false, false);
        call_finish(call, OUTCOME_REFUSED,
                    "the voters of %s would have no majority without this member: add a voter first",
                    group_title(group));
    }
}

static void begin(struct elections *elections, struct call *call, const struct command *)
{
    const struct group *own = elections_own_shard(elections);
    call->kind = COMMAND_SWITCHOVER;
    set_departing(elections, true, false);
    begin_stage(call, own && own->shard ? own : elections->config_group);
}

/* Whether the heir could still commit its record, and is worth waiting for. */
static bool takeover_possible(const struct group *group)
{
    const struct record *record = &group->record;
    return group_majority_available(group) &&
           group_member_available(group, record->heir != NOBODY ? record->heir : record->primary);
}

/* A shutdown goes ahead regardless. Leaving would strand the shard's other members for good. */
static void refused(struct elections *elections, struct call *call, const struct answer *answer)
{
    const struct group *group = elections_group(elections, call->shard);
    if (call->command == COMMAND_LEAVE && group && group->shard && group->record.members.count > 1) {
        set_departing(elections, false, false);
        call_finish(call, OUTCOME_REFUSED, "this member is the primary, and cannot hand over: %s",
                    answer->text);
        return;
    }
    next_stage(elections, call);
}

static void pursue(struct elections *elections, struct call *call, struct id_set *ask)
{
    if (elections->context.leaving && call->command == COMMAND_LEAVE) {
        await_release(elections, call);
        return;
    }
    const struct group *group = elections_group(elections, call->shard);
    member_id primary = group ? outlook_settled_primary(group, group_now(group)) : NOBODY;
    if (group && call->old_primary != NOBODY && primary == call->old_primary) {
        call->basis = group->record.stamp.epoch;
        if (group_paused(group))
            refused(elections, call, &(struct answer){.text = "the shard is paused"});
        else
            id_set_add(ask, primary);
        return;
    }
    if (group && !call->stage_deadline)
        call->stage_deadline =
            group_now(group) + (group->shard ? group->shard->service_timeout_ms : group->record.lease_ms);
    if (!group || call->old_primary == NOBODY || primary != NOBODY || !takeover_possible(group) ||
        group_now(group) >= call->stage_deadline)
        next_stage(elections, call);
}

static void expire(struct elections *elections, struct call *call)
{
    if (call->command == COMMAND_LEAVE && call->shard[0])
        refused(elections, call, &(struct answer){.text = "it timed out"});
    if (!call->finished && call->command == COMMAND_LEAVE)
        await_release(elections, call);
    if (!call->finished)
        call_finish(call, OUTCOME_DONE, "out of time");
}

const struct call_kind departure_call = {3, begin, pursue, refused, expire};
