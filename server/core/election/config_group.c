#include "core/election/config_group.h"

#include "core/election/ledger.h"

enum {
    CALLS_REMEMBERED = 16
};

versioned_config_message *config_group_unpack(const struct election_context *context, struct bytes packed)
{
    versioned_config_message *message = arena_unpack(
        &context->step->scratch, &hearsay__bus__v1__versioned_config__descriptor, packed, WIRE_UNPACK_LIMIT);
    return message && message->config ? message : nullptr;
}

static void set_next_version(struct group *group, const struct cluster_config *config, uint64_t call_id)
{
    struct arena *arena = &group->context->step->scratch;
    const versioned_config_message *last = config_group_unpack(group->context, group->payload);
    uint64_t call_ids[CALLS_REMEMBERED] = {call_id};
    versioned_config_message next = HEARSAY__BUS__V1__VERSIONED_CONFIG__INIT;
    next.version = last ? last->version + 1 : 1;
    next.config = cluster_config_encode(config, arena);
    next.call_ids = call_ids;
    for (next.n_call_ids = 1;
         last && next.n_call_ids <= last->n_call_ids && next.n_call_ids < CALLS_REMEMBERED; next.n_call_ids++)
        call_ids[next.n_call_ids] = last->call_ids[next.n_call_ids - 1];
    bytes_replace(&group->payload, arena_pack(arena, &next.base));
}

void config_group_take_over(struct group *group)
{
    const struct election_context *context = group->context;
    const versioned_config_message *held = config_group_unpack(context, group->payload);
    /* After `recover`, gossip may have brought a later version than any surviving voter stored. */
    if (context->config_version > (held ? held->version : 0))
        bytes_replace(&group->payload, context->committed_config);
    else if (!held)
        set_next_version(group, context->config, 0);
}

void config_group_propose(struct group *group, const struct cluster_config *config, uint64_t call_id)
{
    set_next_version(group, config, call_id);
    ledger_propose(group, &group->record);
}

uint64_t config_group_version_of_call(const struct election_context *context, struct bytes packed,
                                      uint64_t call_id)
{
    const versioned_config_message *message = config_group_unpack(context, packed);
    for (size_t i = 0; message && i < message->n_call_ids; i++)
        if (message->call_ids[i] == call_id)
            return message->version - i;
    return 0;
}
