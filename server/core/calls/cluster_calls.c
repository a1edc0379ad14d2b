/* Changes of configuration, and `recover`, as their caller sees them. */
#include "core/calls/call.h"

#include "core/election/config_group.h"
#include "core/election/outlook.h"

#include <inttypes.h>
#include <string.h>

static void begin_reconfigure(struct elections *elections, struct call *call, const struct command *command)
{
    if (command->kind != COMMAND_APPLY_CONFIG) {
        call_shard(elections, call);
        return;
    }
    struct error error;
    if (!cluster_config_fits(command->config, &error)) {
        call_finish(call, OUTCOME_INVALID, "%s", error.text);
        return;
    }
    struct arena *arena = &elections->context.step->scratch;
    bytes_replace(&call->config, arena_pack(arena, &cluster_config_encode(command->config, arena)->base));
    call->basis = command->base_version;
}

static void pursue_reconfigure(struct elections *elections, struct call *call, struct id_set *ask)
{
    const struct election_context *context = &elections->context;
    const struct group *group = elections->config_group;
    if (call->config_version != context->config_version) {
        uint64_t made = config_group_version_of_call(context, context->committed_config, call->id);
        call->config_version = made ? made : context->config_version;
        /* A pause or a resume is meant for whichever version is in force. */
        if (call->kind != COMMAND_APPLY_CONFIG) {
            call->basis = context->config_version;
            call->next_try = 0;
        }
        if (made && call->kind == COMMAND_APPLY_CONFIG)
            call_finish(call, OUTCOME_DONE, "version %" PRIu64 " of the configuration is committed", made);
        else if (made)
            call_finish(call, OUTCOME_DONE, "%s is %s", call->shard,
                        call->kind == COMMAND_PAUSE ? "paused" : "resumed");
    }
    member_id leader = outlook_primary(group, group_now(group));
    if (leader != NOBODY && group_majority_available(group))
        id_set_add(ask, leader);
}

/* The leader answers DONE only when there is nothing to change. Like a change, that is passed on once this
 * member shows it; until then the call is repeated. */
static void reconfigure_answered(struct elections *elections, struct call *call, const struct answer *answer)
{
    const struct shard_config *shard = cluster_config_shard(&elections->config, call->shard);
    if (answer->code != OUTCOME_DONE) {
        call_finish(call, answer->code, "%s", answer->text);
    } else if (call->kind == COMMAND_APPLY_CONFIG && elections->context.config_version >= call->basis) {
        call->config_version = call->basis;
        call_finish(call, OUTCOME_DONE, "nothing changed: the configuration stays at version %" PRIu64,
                    call->basis);
    } else if (shard && shard->paused == (call->kind == COMMAND_PAUSE)) {
        call_finish(call, OUTCOME_DONE, "nothing changed: %s is %s", call->shard,
                    shard->paused ? "already paused" : "not paused");
    }
}

static void expire_reconfigure(struct elections *, struct call *call)
{
    if (call->asked == NOBODY)
        call_finish(call, OUTCOME_UNAVAILABLE,
                    "a majority of the cluster's voters cannot be reached, so nothing was changed");
    else
        call_finish(
            call, OUTCOME_TIMED_OUT,
            "a majority of the cluster's voters has not confirmed the change; it may yet take effect");
}

const struct call_kind reconfigure_call = {3, begin_reconfigure, pursue_reconfigure, reconfigure_answered,
                                           expire_reconfigure};

/* `recover` takes the groups in turn, the configuration's first. */
static void next_group(struct elections *elections, struct call *call)
{
    call->stage_deadline = call->next_try = 0;
    for (size_t i = 0; i < elections->group_count; i++) {
        const struct group *group = elections->groups[i];
        if (group->shard && group_founded(group) && strcmp(group->name, call->shard) > 0) {
            text_copy(call->shard, sizeof call->shard, group->name);
            return;
        }
    }
    if (call->answer.text[0])
        call_finish(call, call->answer.code, "%s", call->answer.text);
    else
        call_finish(call, OUTCOME_REFUSED,
                    "every group has a majority of its voters: there is nothing to recover");
}

static void note(struct call *call, const char *text)
{
    if (text[0])
        text_append(call->answer.text, sizeof call->answer.text, "%s%s", call->answer.text[0] ? "; " : "",
                    text);
}

static void begin_recover(struct elections *, struct call *call, const struct command *)
{
    call->shard[0] = '\0';
}

/* The record held here may be an old one, so those that a later one could have admitted are asked too. */
static void possible_members(const struct group *group, struct id_set *members)
{
    const struct election_context *context = group->context;
    *members = group->record.members;
    id_set_add(members, group_self(group));
    for (size_t i = 0; group->shard && i < group->bulletin_count; i++)
        id_set_add(members, group->bulletins[i].id);
    for (size_t i = 0; !group->shard && i < context->config->voters.count; i++) {
        const struct member *voter = membership_named(context->membership, context->config->voters.names[i]);
        if (voter)
            id_set_add(members, voter->id);
    }
}

static void pursue_recover(struct elections *elections, struct call *call, struct id_set *ask)
{
    const struct group *group = elections_group(elections, call->shard);
    if (!group || !group_founded(group)) {
        next_group(elections, call);
        return;
    }
    if (!call->stage_deadline)
        call->stage_deadline = group_now(group) + 4 * group->record.lease_ms;
    if (group_now(group) < call->stage_deadline) {
        possible_members(group, ask);
        return;
    }
    char text[TEXT_SIZE];
    text_format(text, sizeof text, "no member of %s answered", group_title(group));
    note(call, text);
    call->answer.code = OUTCOME_UNAVAILABLE;
    next_group(elections, call);
}

static void recovered(struct elections *elections, struct call *call, const struct answer *answer)
{
    note(call, answer->text);
    next_group(elections, call);
}

static void expire_recover(struct elections *, struct call *call)
{
    note(call, "some groups were not reached in time: run it again");
    call_finish(call, OUTCOME_TIMED_OUT, "%s", call->answer.text);
}

const struct call_kind recover_call = {20, begin_recover, pursue_recover, recovered, expire_recover};
