/* ElectionService's calls that read the shards. */
#include "rpc/services/shards.h"

#include "core/base/memory.h"
#include "core/slots.h"
#include "hub/clock.h"
#include "rpc/services/encode.h"
#include "rpc/services/events.h"
#include "rpc/services/feed.h"
#include "rpc/services/page.h"
#include "rpc/services/reply_cache.h"

#include <stdlib.h>
#include <string.h>

struct shards {
    struct hub *hub;
    struct subscription *subscription;
    struct feed *feed;
    struct reply_cache all;
};

static void list_some_names(char out[TEXT_SIZE], const struct cluster_config *config)
{
    enum {
        SHOWN_MAX = 5
    };
    text_copy(out, TEXT_SIZE, config->shard_count > 0 ? "the shards are " : "the cluster has no shard");
    for (size_t i = 0; i < config->shard_count && i < SHOWN_MAX; i++)
        text_append(out, TEXT_SIZE, "%s%s", i > 0 ? ", " : "", config->shards[i].name);
    if (config->shard_count > SHOWN_MAX)
        text_append(out, TEXT_SIZE, " and %zu more", config->shard_count - SHOWN_MAX);
}

const struct shard_config *shards_find(const struct node *node, const char *name, struct rpc_call *call)
{
    const struct cluster_config *config = view_config(node);
    bool named = name[0] != '\0';
    const struct shard_config *shard =
        !named && config->shard_count == 1 ? config->shards : cluster_config_shard(config, name);
    if (shard)
        return shard;
    char known[TEXT_SIZE];
    list_some_names(known, config);
    if (named)
        rpc_fail(call, HEARSAY_NOT_FOUND, "there is no shard \"%.*s\": %s", NAME_SIZE, name, known);
    else
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "no shard is named: %s", known);
    return nullptr;
}

/* By index in the configuration. NULL having failed the call. */
static const bool *choose_shards(const struct node *node, const Hearsay__V1__ListShardsRequest *request,
                                 struct rpc_call *call)
{
    if (request->n_shards > SHARDS_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "a request may name at most %d shards", SHARDS_MAX);
        return nullptr;
    }
    const struct cluster_config *config = view_config(node);
    bool *chosen = arena_new(rpc_arena(call), config->shard_count, sizeof *chosen);
    memset(chosen, request->n_shards == 0, config->shard_count);
    for (size_t i = 0; i < request->n_shards; i++) {
        const struct shard_config *shard = shards_find(node, request->shards[i], call);
        if (!shard)
            return nullptr;
        chosen[shard - config->shards] = true;
    }
    return chosen;
}

static void list_shards(void *context, struct rpc_call *call, const void *message)
{
    struct shards *service = context;
    const Hearsay__V1__ListShardsRequest *request = message;
    const struct node *node = hub_node(service->hub);
    instant_ms now = clock_now();
    bool plain = request->n_shards == 0 && request->page_size == 0 && request->page_token[0] == '\0';
    if (plain && reply_cache_serve(&service->all, call, now))
        return;
    const char *after = page_token_read(call, request->page_token);
    const bool *chosen = choose_shards(node, request, call);
    if (!after || !chosen)
        return;

    const struct cluster_config *config = view_config(node);
    struct arena *arena = rpc_arena(call);
    struct page page = page_new(request->page_size, config->shard_count, arena);
    for (size_t i = 0; i < config->shard_count && !page.more; i++)
        if (chosen[i] && strcmp(config->shards[i].name, after) > 0)
            page_add(&page, &encode_shard(node, config->shards[i].name, now, arena)->base);
    Hearsay__V1__ListShardsResponse reply = HEARSAY__V1__LIST_SHARDS_RESPONSE__INIT;
    reply.n_shards = page.count;
    reply.shards = (Hearsay__V1__Shard **)page.items;
    reply.answered_by = name_of_self(service->hub);
    if (page.more)
        reply.next_page_token = page_token_after(reply.shards[page.count - 1]->name, arena);
    if (plain)
        reply_cache_fill(&service->all, call, &reply.base, now);
    else
        rpc_reply(call, &reply.base);
}

static void get_election_status(void *context, struct rpc_call *call, const void *message)
{
    struct shards *service = context;
    const Hearsay__V1__GetElectionStatusRequest *request = message;
    const struct node *node = hub_node(service->hub);
    const struct shard_config *shard = shards_find(node, request->shard, call);
    if (!shard)
        return;
    instant_ms now = clock_now();
    Hearsay__V1__GetElectionStatusResponse *reply = encode_election(node, shard->name, now, rpc_arena(call));
    Hearsay__V1__Event *change = events_last_change(service->hub, shard->name, now, rpc_arena(call));
    if (change && change->epoch == reply->epoch)
        reply->outcome = change;
    rpc_reply(call, &reply->base);
}

static void locate_key(void *context, struct rpc_call *call, const void *message)
{
    struct shards *service = context;
    const Hearsay__V1__LocateKeyRequest *request = message;
    const struct node *node = hub_node(service->hub);
    uint16_t slot = slot_of_key((struct bytes){request->key.data, request->key.len});
    const struct shard_config *owner = slot_owner(view_config(node), slot);
    Hearsay__V1__LocateKeyResponse reply = HEARSAY__V1__LOCATE_KEY_RESPONSE__INIT;
    reply.slot = slot;
    if (owner) {
        const Hearsay__V1__Shard *shard = encode_shard(node, owner->name, clock_now(), rpc_arena(call));
        reply.shard = shard->name;
        reply.primary = shard->primary;
        reply.primary_address = shard->primary_address;
        reply.epoch = shard->epoch;
    }
    rpc_reply(call, &reply.base);
}

static const char *shard_name_at(const struct node *node, size_t index)
{
    const struct cluster_config *config = view_config(node);
    return index < config->shard_count ? config->shards[index].name : nullptr;
}

static void clear_gauges(Hearsay__V1__Shard *shard)
{
    shard->lease_margin_ms = 0;
    for (size_t i = 0; i < shard->n_members; i++) {
        shard->members[i]->lag_known = false;
        shard->members[i]->lag_bytes = 0;
        shard->members[i]->lag_ms = 0;
    }
}

static ProtobufCMessage *encode_watched(const struct node *node, const char *name, instant_ms now,
                                        bool gauges, struct arena *arena)
{
    Hearsay__V1__Shard *shard = encode_shard(node, name, now, arena);
    if (!shard)
        return nullptr;
    if (!gauges)
        clear_gauges(shard);
    Hearsay__V1__WatchShardsResponse *reply =
        arena_message(arena, &hearsay__v1__watch_shards_response__descriptor);
    reply->n_shards = 1;
    reply->shards = arena_new(arena, 1, sizeof(void *));
    reply->shards[0] = shard;
    return &reply->base;
}

static enum feed_verdict judge_watched(const struct node *, const void *message, const char *name)
{
    const Hearsay__V1__WatchShardsRequest *request = message;
    for (size_t i = 0; i < request->n_shards; i++)
        if (strcmp(request->shards[i], name) == 0)
            return FEED_SHOW;
    return request->n_shards == 0 ? FEED_SHOW : FEED_IGNORE;
}

static void watch_shards(void *context, struct rpc_call *call, const void *message)
{
    struct shards *service = context;
    const Hearsay__V1__WatchShardsRequest *request = message;
    feed_watch(service->feed, call, message, request->resume_token);
}

static void on_update(void *context, const struct update *update)
{
    struct shards *service = context;
    if (update->kind == UPDATE_HISTORY)
        return;
    reply_cache_drop(&service->all);
    if (update->kind != UPDATE_MEMBER) {
        feed_changed(service->feed, update->kind == UPDATE_SHARD ? update->name : nullptr);
        return;
    }
    /* A shard shows its members' health and addresses. */
    const struct member *member = view_member_named(hub_node(service->hub), update->name);
    if (!member || member->profile.shard[0] != '\0')
        feed_changed(service->feed, member ? member->profile.shard : nullptr);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {
        {"ListShards", RPC_UNARY, RIGHT_READ, list_shards},
        {"GetElectionStatus", RPC_UNARY, RIGHT_READ, get_election_status},
        {"LocateKey", RPC_UNARY, RIGHT_READ, locate_key},
        {"WatchShards", RPC_SERVER_STREAM, RIGHT_READ, watch_shards},
    };
    static const struct feed_kind shards = {0, shard_name_at, encode_watched, judge_watched};
    struct shards *service = memory_new(1, sizeof *service);
    service->hub = host->hub;
    service->feed = feed_new(host, &shards);
    service->subscription = hub_subscribe(host->hub, on_update, service);
    rpc_register(host->server, &hearsay__v1__election_service__descriptor, methods, COUNT_OF(methods),
                 service);
    return service;
}

static void stop(void *state)
{
    struct shards *service = state;
    hub_unsubscribe(service->subscription);
    feed_free(service->feed);
    reply_cache_drop(&service->all);
    free(service);
}

const struct api_service shards_service = {start, stop};
