/* Switchover, forced failover and CheckWrite, as their caller sees them. */
#include "core/calls/call.h"

#include "core/election/outlook.h"

#include <inttypes.h>
#include <string.h>

static bool find_target(struct elections *elections, struct call *call, const char *name)
{
    const struct member *member = membership_named(elections->context.membership, name);
    if (!member)
        call_finish(call, OUTCOME_NOT_FOUND, "there is no member \"%s\"", name);
    else if (strcmp(member->profile.shard, call->shard) != 0)
        call_finish(call, OUTCOME_INVALID, "%s is not a member of %s", name, call->shard);
    else
        call->member = member->id;
    return !call->finished;
}

/* Whether enough replicas follow for a write to be taken, or they have had their time. */
static bool writable(const struct group *group, struct call *call)
{
    const struct record *record = outlook_record(group);
    uint32_t following = 0;
    for (size_t i = 0; i < record->replica_count; i++)
        following += outlook_readable(group, record->replicas[i].id);
    if (!call->stage_deadline)
        call->stage_deadline = group_now(group) + record->lease_ms;
    return following >= record->acks || group_now(group) >= call->stage_deadline ||
           group_now(group) >= call->deadline;
}

static void finish_with_primary(const struct group *group, struct call *call, member_id primary)
{
    if (call->member != NOBODY && primary != call->member)
        call_finish(call, OUTCOME_CONFLICT, "%s became the primary of %s instead",
                    group_member_name(group, primary), group->name);
    else if (outlook_settled_primary(group, group_now(group)) == primary && writable(group, call))
        call_finish(call, OUTCOME_DONE, "%s is the primary of %s in epoch %" PRIu64,
                    group_member_name(group, primary), group->name, group->epoch_in_force);
}

static bool refuse_if_paused(const struct group *group, struct call *call)
{
    if (group_paused(group))
        call_finish(call, OUTCOME_REFUSED, "%s is paused. First: hearsay resume %s", group->name,
                    group->name);
    return call->finished;
}

static void begin_switchover(struct elections *elections, struct call *call, const struct command *command)
{
    if (call_shard(elections, call) && command->member && command->member[0])
        find_target(elections, call, command->member);
}

static void refuse_without_primary(const struct group *group, struct call *call)
{
    const char *problem = outlook_problem(group);
    if (problem[0])
        call_finish(call, OUTCOME_UNAVAILABLE, "%s", problem);
    else
        call_finish(call, OUTCOME_UNAVAILABLE, "%s has no primary that this member can reach", group->name);
}

static void pursue_switchover(struct elections *elections, struct call *call, struct id_set *ask)
{
    const struct group *group = call_shard(elections, call);
    if (!group || refuse_if_paused(group, call))
        return;
    member_id primary = outlook_primary(group, group_now(group));
    if (call->old_primary == NOBODY)
        call->old_primary = primary;
    if (primary == NOBODY) {
        if (call->old_primary == NOBODY && group_now(group) - call->began_at > group->record.lease_ms)
            refuse_without_primary(group, call);
    } else if (primary != call->old_primary || primary == call->member) {
        finish_with_primary(group, call, primary);
    } else {
        call->basis = group->epoch_in_force;
        id_set_add(ask, primary);
    }
}

static void expire(struct elections *elections, struct call *call)
{
    const struct group *group = call_shard(elections, call);
    const char *problem = group ? outlook_problem(group) : "";
    if (group)
        call_finish(call, OUTCOME_TIMED_OUT, "%s has no new primary yet%s%s", group->name,
                    problem[0] ? ". " : "", problem);
}

const struct call_kind switchover_call = {3, begin_switchover, pursue_switchover, nullptr, expire};

static void begin_force(struct elections *elections, struct call *call, const struct command *command)
{
    const struct group *group = call_shard(elections, call);
    if (!group)
        return;
    if (!command->member || !command->member[0])
        call_finish(call, OUTCOME_INVALID, "a forced failover must name the member to promote");
    else if (!refuse_if_paused(group, call))
        find_target(elections, call, command->member);
    call->old_primary = outlook_primary(group, group_now(group));
}

static void pursue_force(struct elections *elections, struct call *call, struct id_set *ask)
{
    const struct group *group = call_shard(elections, call);
    if (!group)
        return;
    member_id primary = outlook_primary(group, group_now(group));
    if (primary == NOBODY) {
        const struct bulletin *told = outlook_bulletin(group, call->member);
        call->basis = told && told->epoch > group->epoch_in_force ? told->epoch : group->epoch_in_force;
        id_set_add(ask, call->member);
    } else if (primary != call->old_primary || primary == call->member) {
        finish_with_primary(group, call, primary);
    } else if (group_now(group) - call->began_at > group->record.lease_ms + group_interval(group)) {
        /* One that had just died would have lost its lease by now. */
        call_finish(
            call, OUTCOME_REFUSED,
            "%s is a working primary of %s, and holds its lease. To move it: hearsay switchover %s --to %s",
            group_member_name(group, primary), group->name, group->name,
            group_member_name(group, call->member));
    }
}

const struct call_kind force_call = {5, begin_force, pursue_force, nullptr, expire};

static void begin_check(struct elections *elections, struct call *call, const struct command *)
{
    call_shard(elections, call);
}

static void answer_no_primary(struct elections *, struct call *call)
{
    call->answer.verdict = WRITE_NO_PRIMARY;
    call_finish(call, OUTCOME_DONE, "%s has no primary that this member can reach", call->shard);
}

static void pursue_check(struct elections *elections, struct call *call, struct id_set *ask)
{
    const struct group *group = call_shard(elections, call);
    if (!group)
        return;
    member_id primary = group->term.active ? group_self(group) : outlook_primary(group, group_now(group));
    if (primary == NOBODY)
        answer_no_primary(elections, call);
    else
        id_set_add(ask, primary);
}

const struct call_kind check_write_call = {1, begin_check, pursue_check, nullptr, answer_no_primary};
