#include "config/address.h"
#include "core/base/memory.h"
#include "hub/clock.h"
#include "rpc/services/command_call.h"
#include "rpc/services/encode.h"
#include "rpc/services/feed.h"
#include "rpc/services/member_filter.h"
#include "rpc/services/page.h"
#include "rpc/services/reply_cache.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Only phi changes with no update. */
    PHI_AGE_MAX_MS = 100
};

struct membership {
    struct hub *hub;
    struct subscription *subscription;
    struct feed *feed;
    struct reply_cache everyone;
};

static size_t index_after(const struct node *node, const char *name)
{
    size_t low = 0;
    for (size_t high = view_member_count(node); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(view_member_at(node, middle)->profile.name, name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void list_members(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__ListMembersRequest *request = message;
    const char *after = page_token_read(call, request->page_token);
    if (!after || !member_filter_check(request->filter, call))
        return;
    instant_ms now = clock_now();
    bool plain = member_filter_is_empty(request->filter) && request->page_size == 0 && after[0] == '\0';
    if (plain && reply_cache_serve(&service->everyone, call, now))
        return;

    const struct node *node = hub_node(service->hub);
    struct arena *arena = rpc_arena(call);
    struct page page = page_new(request->page_size, view_member_count(node), arena);
    for (size_t i = index_after(node, after); i < view_member_count(node) && !page.more; i++) {
        const struct member *member = view_member_at(node, i);
        if (member_filter_passes(request->filter, member))
            page_add(&page, &encode_member(node, member, now, arena)->base);
    }
    Hearsay__V1__ListMembersResponse reply = HEARSAY__V1__LIST_MEMBERS_RESPONSE__INIT;
    reply.n_members = page.count;
    reply.members = (Hearsay__V1__Member **)page.items;
    reply.answered_by = name_of_self(service->hub);
    if (page.more)
        reply.next_page_token = page_token_after(reply.members[page.count - 1]->name, arena);
    if (plain)
        reply_cache_fill(&service->everyone, call, &reply.base, now + PHI_AGE_MAX_MS);
    else
        rpc_reply(call, &reply.base);
}

static const struct member *member_or_self(const struct node *node, const char *name)
{
    return name[0] == '\0' ? view_self(node) : view_member_named(node, name);
}

/* NULL having failed the call. */
static const struct member *find_member(struct hub *hub, const char *name, struct rpc_call *call)
{
    const struct member *member = member_or_self(hub_node(hub), name);
    if (!member)
        rpc_fail(call, HEARSAY_NOT_FOUND, "there is no member \"%s\"", name);
    return member;
}

static void get_member(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__GetMemberRequest *request = message;
    const struct member *member = find_member(service->hub, request->name, call);
    if (!member)
        return;
    Hearsay__V1__GetMemberResponse reply = HEARSAY__V1__GET_MEMBER_RESPONSE__INIT;
    reply.member = encode_member(hub_node(service->hub), member, clock_now(), rpc_arena(call));
    rpc_reply(call, &reply.base);
}

static const char *member_name_at(const struct node *node, size_t index)
{
    return index < view_member_count(node) ? view_member_at(node, index)->profile.name : nullptr;
}

static ProtobufCMessage *encode_watched(const struct node *node, const char *name, instant_ms now,
                                        bool gauges, struct arena *arena)
{
    const struct member *member = view_member_named(node, name);
    if (!member)
        return nullptr;
    Hearsay__V1__WatchMembersResponse *reply =
        arena_message(arena, &hearsay__v1__watch_members_response__descriptor);
    reply->n_members = 1;
    reply->members = arena_new(arena, 1, sizeof(void *));
    reply->members[0] = encode_member(node, member, now, arena);
    if (!gauges) {
        reply->members[0]->phi = 0;
        reply->members[0]->version = 0;
    }
    return &reply->base;
}

static enum feed_verdict judge_watched(const struct node *node, const void *message, const char *name)
{
    const Hearsay__V1__WatchMembersRequest *request = message;
    if (member_filter_is_empty(request->filter))
        return FEED_SHOW;
    const struct member *member = view_member_named(node, name);
    return member && member_filter_passes(request->filter, member) ? FEED_SHOW : FEED_HIDE;
}

static void watch_members(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__WatchMembersRequest *request = message;
    if (member_filter_check(request->filter, call))
        feed_watch(service->feed, call, message, request->resume_token);
}

static void join(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__JoinRequest *request = message;
    struct host_port parsed;
    struct error error;
    if (!command_call_requires(call, "address", request->address, ADDRESS_SIZE))
        return;
    if (!address_parse(&parsed, request->address, &error)) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "\"%s\" is not an address: %s", request->address,
                 error.text);
        return;
    }
    char address[ADDRESS_SIZE];
    address_format(address, &parsed);
    command_call_start(service->hub, call, &(struct command){.kind = COMMAND_JOIN, .address = address},
                       nullptr);
}

static void leave(void *context, struct rpc_call *call, const void *)
{
    struct membership *service = context;
    command_call_start(service->hub, call, &(struct command){.kind = COMMAND_LEAVE}, nullptr);
}

static void forget(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__ForgetRequest *request = message;
    if (command_call_requires(call, "name", request->name, NAME_SIZE))
        command_call_start(service->hub, call,
                           &(struct command){.kind = COMMAND_FORGET, .member = request->name}, nullptr);
}

static void complete_set_tags(void *message, const struct command_result *result)
{
    Hearsay__V1__SetTagsResponse *reply = message;
    const struct member *member = member_or_self(result->node, result->member);
    if (member)
        reply->member = encode_member(result->node, member, clock_now(), result->arena);
}

/* NULL having failed the call. */
static const struct tag *gather_tags(const Hearsay__V1__SetTagsRequest *request, struct rpc_call *call)
{
    if (request->n_tags > TAGS_MAX || request->n_remove > TAGS_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "a member may have at most %d tags", TAGS_MAX);
        return nullptr;
    }
    struct tag *tags = arena_new(rpc_arena(call), request->n_tags + request->n_remove, sizeof *tags);
    for (size_t i = 0; i < request->n_tags; i++)
        tags[i] = (struct tag){request->tags[i]->key, request->tags[i]->value};
    for (size_t i = 0; i < request->n_remove; i++) {
        tags[request->n_tags + i].key = request->remove[i];
        for (size_t j = 0; j < request->n_tags; j++) {
            if (strcmp(tags[j].key, request->remove[i]) == 0) {
                rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the tag \"%s\" is both set and removed",
                         tags[j].key);
                return nullptr;
            }
        }
    }
    return tags;
}

static void set_tags(void *context, struct rpc_call *call, const void *message)
{
    struct membership *service = context;
    const Hearsay__V1__SetTagsRequest *request = message;
    struct command command = {
        .kind = COMMAND_SET_TAGS,
        .member = request->name,
        .tag_count = request->n_tags + request->n_remove,
        .tags = gather_tags(request, call),
    };
    if (command.tags && find_member(service->hub, request->name, call))
        command_call_start(service->hub, call, &command, complete_set_tags);
}

static void on_update(void *context, const struct update *update)
{
    struct membership *service = context;
    if (update->kind != UPDATE_MEMBER && update->kind != UPDATE_CONFIG)
        return;
    reply_cache_drop(&service->everyone);
    /* The configuration says who votes. */
    feed_changed(service->feed, update->kind == UPDATE_MEMBER ? update->name : nullptr);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {
        {"ListMembers", RPC_UNARY, RIGHT_READ, list_members},
        {"GetMember", RPC_UNARY, RIGHT_READ, get_member},
        {"WatchMembers", RPC_SERVER_STREAM, RIGHT_READ, watch_members},
        {"Join", RPC_UNARY, RIGHT_ADMIN, join},
        {"Leave", RPC_UNARY, RIGHT_ADMIN, leave},
        {"Forget", RPC_UNARY, RIGHT_ADMIN, forget},
        {"SetTags", RPC_UNARY, RIGHT_ADMIN, set_tags},
    };
    static const struct feed_kind members = {PHI_AGE_MAX_MS, member_name_at, encode_watched, judge_watched};
    struct membership *service = memory_new(1, sizeof *service);
    service->hub = host->hub;
    service->feed = feed_new(host, &members);
    service->subscription = hub_subscribe(host->hub, on_update, service);
    rpc_register(host->server, &hearsay__v1__membership_service__descriptor, methods, COUNT_OF(methods),
                 service);
    return service;
}

static void stop(void *state)
{
    struct membership *service = state;
    hub_unsubscribe(service->subscription);
    feed_free(service->feed);
    reply_cache_drop(&service->everyone);
    free(service);
}

const struct api_service membership_service = {start, stop};
