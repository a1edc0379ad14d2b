#include "hearsay/v1/status.pb-c.h"
#include "hub/clock.h"
#include "rpc/services/encode.h"
#include "rpc/services/events.h"
#include "rpc/services/services.h"

enum {
    TROUBLED_MAX = 100
};

static uint32_t *count_for(Hearsay__V1__MemberCounts *counts, const struct member *member)
{
    if (member->status == STATUS_LEFT || member->status == STATUS_REMOVING ||
        member->status == STATUS_REMOVED)
        return &counts->gone;
    if (member->status == STATUS_HIBERNATING)
        return &counts->hibernating;
    if (member->health == HEALTH_ALIVE)
        return &counts->alive;
    return member->health == HEALTH_PFAIL ? &counts->pfail : &counts->fail;
}

static void add_members(Hearsay__V1__GetStatusResponse *reply, const struct node *node, instant_ms now,
                        struct arena *arena)
{
    Hearsay__V1__MemberCounts *counts = arena_message(arena, &hearsay__v1__member_counts__descriptor);
    reply->member_counts = counts;
    reply->troubled_members = arena_new(arena, TROUBLED_MAX, sizeof(void *));
    for (size_t i = 0; i < view_member_count(node); i++) {
        const struct member *member = view_member_at(node, i);
        uint32_t *count = count_for(counts, member);
        (*count)++;
        if (count != &counts->alive && count != &counts->gone && reply->n_troubled_members < TROUBLED_MAX)
            reply->troubled_members[reply->n_troubled_members++] = encode_member(node, member, now, arena);
    }
}

static void add_voters(Hearsay__V1__GetStatusResponse *reply, const struct node *node, struct arena *arena)
{
    reply->voters = arena_new(arena, VOTERS_MAX, sizeof(char *));
    reply->n_voters = view_voters(node, (const char **)reply->voters);
    const struct name_list *listed = &view_config(node)->voters;
    reply->n_configured_voters = listed->count;
    reply->configured_voters = arena_new(arena, listed->count, sizeof(char *));
    for (size_t i = 0; i < listed->count; i++)
        reply->configured_voters[i] = listed->names[i];
}

static void add_shards(Hearsay__V1__GetStatusResponse *reply, const struct node *node, instant_ms now,
                       struct arena *arena)
{
    const struct cluster_config *config = view_config(node);
    reply->n_shards = config->shard_count;
    reply->shards = arena_new(arena, config->shard_count, sizeof(void *));
    for (size_t i = 0; i < config->shard_count; i++)
        reply->shards[i] = encode_shard(node, config->shards[i].name, now, arena);
}

static void add_problems(Hearsay__V1__GetStatusResponse *reply, const struct hub *hub, const char *of_core,
                         struct arena *arena)
{
    reply->problems = arena_new(arena, hub_problem_count(hub) + 1, sizeof(char *));
    if (of_core[0] != '\0')
        reply->problems[reply->n_problems++] = arena_text(arena, of_core);
    for (size_t i = 0; i < hub_problem_count(hub); i++)
        reply->problems[reply->n_problems++] = (char *)hub_problem_at(hub, i);
}

static void get_status(void *hub, struct rpc_call *call, const void *)
{
    const struct node *node = hub_node(hub);
    struct arena *arena = rpc_arena(call);
    instant_ms now = clock_now();
    struct cluster_view cluster;
    view_cluster(node, &cluster);

    Hearsay__V1__GetStatusResponse reply = HEARSAY__V1__GET_STATUS_RESPONSE__INIT;
    reply.cluster = (char *)hub_cluster_name(hub);
    reply.member = encode_member(node, view_self(node), now, arena);
    reply.daemon_version = HEARSAY_VERSION;
    reply.ok = cluster.ok;
    reply.in_touch = cluster.in_touch;
    reply.slots_covered = (uint32_t)cluster.slots_covered;
    reply.config_version = cluster.config_version;
    reply.config_leader = (char *)cluster.config_leader;
    reply.last_change = events_last_change(hub, "", now, arena);
    add_problems(&reply, hub, cluster.problem, arena);
    add_members(&reply, node, now, arena);
    add_voters(&reply, node, arena);
    add_shards(&reply, node, now, arena);
    rpc_reply(call, &reply.base);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {{"GetStatus", RPC_UNARY, RIGHT_READ, get_status}};
    rpc_register(host->server, &hearsay__v1__status_service__descriptor, methods, COUNT_OF(methods),
                 host->hub);
    return nullptr;
}

const struct api_service status_service = {start, nullptr};
