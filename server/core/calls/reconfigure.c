#include "core/calls/reconfigure.h"

#include "core/election/config_group.h"
#include "core/election/lease.h"
#include "core/election/term.h"

#include <inttypes.h>
#include <string.h>

/* A mistyped name would otherwise leave a group short of a voter, with nothing said. */
static bool voters_known(const struct elections *elections, const struct name_list *voters,
                         const struct name_list *before, struct error *error)
{
    for (size_t i = 0; i < voters->count; i++)
        if (!(before && name_list_has(before, voters->names[i])) &&
            !membership_named(elections->context.membership, voters->names[i]))
            return error_set(error, "the voter \"%s\" is not a member of the cluster: start it first",
                             voters->names[i]);
    return true;
}

/* Checks the change against what runs, and carries over what no file holds. */
static bool reconcile(const struct elections *elections, struct cluster_config *next, struct error *error)
{
    const struct cluster_config *current = &elections->config;
    if (next->voters.count == 0)
        for (size_t i = 0; i < current->voters.count; i++)
            name_list_add(&next->voters, current->voters.names[i]);
    for (struct shard_config *shard = next->shards; shard < next->shards + next->shard_count; shard++) {
        const struct shard_config *before = cluster_config_shard(current, shard->name);
        shard->paused = before && before->paused;
        if (before && before->driver != shard->driver)
            return error_set(error, "the driver of %s cannot change: add a shard of another name",
                             shard->name);
        if (!voters_known(elections, &shard->voters, before ? &before->voters : nullptr, error))
            return false;
    }
    return voters_known(elections, &next->voters, &current->voters, error) &&
           cluster_config_fits(next, error);
}

static bool read_applied(const struct elections *elections, const call_message *call,
                         struct cluster_config *next, struct error *error)
{
    const Hearsay__V1__ClusterConfig *message =
        arena_unpack(&elections->context.step->scratch, &hearsay__v1__cluster_config__descriptor,
                     bytes_of(call->config), WIRE_UNPACK_LIMIT);
    if (!message)
        return error_set(error, "the configuration is malformed");
    if (!cluster_config_decode(next, message, error))
        return false;
    if (reconcile(elections, next, error))
        return true;
    cluster_config_fini(next);
    return false;
}

static bool set_paused(const struct elections *elections, const call_message *call,
                       struct cluster_config *next, struct error *error)
{
    const struct shard_config *shard = cluster_config_shard(&elections->config, call->shard);
    if (!shard)
        return error_set(error, "there is no shard \"%s\"", call->shard);
    cluster_config_copy(next, &elections->config);
    next->shards[shard - elections->config.shards].paused = call->kind == COMMAND_PAUSE;
    return true;
}

bool reconfigure(struct elections *elections, const call_message *call, struct answer *answer)
{
    const struct election_context *context = &elections->context;
    struct group *group = elections->config_group;
    if (!term_may_propose(group) || !lease_held(group) ||
        !stamp_equal(elections->config_stamp, group->record.stamp) ||
        config_group_version_of_call(context, group->payload, call->id) != 0)
        return false;
    bool applies = call->kind == COMMAND_APPLY_CONFIG;
    if (applies && call->basis != context->config_version) {
        answer->code = OUTCOME_CONFLICT;
        text_format(answer->text, sizeof answer->text,
                    "the configuration is at version %" PRIu64 ", not %" PRIu64
                    ": read it again, and reapply",
                    context->config_version, call->basis);
        return true;
    }
    /* A call that changed nothing leaves no trace, so only its basis keeps a late repeat from acting. */
    if (call->basis != 0 && call->basis != context->config_version)
        return false;
    struct cluster_config next;
    struct error error;
    if (!(applies ? read_applied : set_paused)(elections, call, &next, &error)) {
        answer->code = OUTCOME_INVALID;
        text_copy(answer->text, sizeof answer->text, error.text);
        return true;
    }
    bool unchanged = cluster_config_equal(&next, &elections->config);
    /* What a minority proposed could still be committed long after the caller had given up. */
    if (!unchanged && group_majority_available(group))
        config_group_propose(group, &next, call->id);
    cluster_config_fini(&next);
    return unchanged;
}
