#include "toy.h"

#include "grpc/reflection/v1/reflection.pb-c.h"

#include <string.h>

struct kept toy_kept[EXCHANGES_MAX];
size_t toy_kept_count;

static void get_member(void *, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__GetMemberRequest *request = message;
    Hearsay__V1__Member member = HEARSAY__V1__MEMBER__INIT;
    Hearsay__V1__GetMemberResponse reply = HEARSAY__V1__GET_MEMBER_RESPONSE__INIT;
    member.name = request->name;
    reply.member = &member;
    if (request->name[0] == '!')
        rpc_fail(call, HEARSAY_NOT_FOUND, "%s", request->name);
    else
        rpc_reply(call, &reply.base);
}

static void on_closed(void *state)
{
    struct kept *kept = state;
    kept->closings++;
    kept->call = nullptr;
}

static void on_drained(void *state)
{
    ((struct kept *)state)->drainings++;
}

static void keep(void *, struct rpc_call *call, const void *)
{
    static const struct rpc_hooks hooks = {.closed = on_closed, .drained = on_drained};
    toy_kept[toy_kept_count] = (struct kept){.call = call};
    rpc_keep(call, &hooks, &toy_kept[toy_kept_count++]);
}

static void echo(void *, struct rpc_call *call, const void *message)
{
    Grpc__Reflection__V1__ServerReflectionResponse *reply =
        arena_message(rpc_arena(call), rpc_reply_type(call));
    reply->valid_host = ((const Grpc__Reflection__V1__ServerReflectionRequest *)message)->host;
    rpc_send(call, &reply->base);
}

void toy_start(const struct rpc_limits *limits, const struct api_settings *api)
{
    static const struct rpc_method methods[] = {
        {"GetMember", RPC_UNARY, RIGHT_READ, get_member},
        {"Join", RPC_UNARY, RIGHT_ADMIN, keep},
        {"WatchMembers", RPC_SERVER_STREAM, RIGHT_READ, keep},
    };
    static const struct rpc_method echoing = {"ServerReflectionInfo", RPC_BIDI_STREAM, RIGHT_NONE, echo};
    toy_kept_count = 0;
    rig_start(limits, api);
    rpc_register(rig.server, &hearsay__v1__membership_service__descriptor, methods, COUNT_OF(methods),
                 nullptr);
    rpc_register(rig.server, &grpc__reflection__v1__server_reflection__descriptor, &echoing, 1, nullptr);
}

struct exchange *toy_get(struct peer *peer, const char *name, const char *const *headers)
{
    Hearsay__V1__GetMemberRequest request = HEARSAY__V1__GET_MEMBER_REQUEST__INIT;
    request.name = (char *)name;
    return exchange_call(peer, MEMBERSHIP "GetMember", &request.base, headers);
}

struct exchange *toy_join(struct peer *peer, const char *const *headers)
{
    return exchange_call(peer, MEMBERSHIP "Join",
                         arena_message(&rig.arena, &hearsay__v1__join_request__descriptor), headers);
}

struct exchange *toy_watch(struct peer *peer, const char *const *headers)
{
    return exchange_call(peer, MEMBERSHIP "WatchMembers",
                         arena_message(&rig.arena, &hearsay__v1__watch_members_request__descriptor), headers);
}

char *toy_text(size_t size)
{
    return memset(arena_new(&rig.arena, size + 1, 1), 'x', size);
}

void toy_send(const struct kept *kept, size_t size)
{
    Hearsay__V1__WatchMembersResponse reply = HEARSAY__V1__WATCH_MEMBERS_RESPONSE__INIT;
    reply.resume_token = toy_text(size);
    rpc_send(kept->call, &reply.base);
}
