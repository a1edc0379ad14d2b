/* ElectionService's calls that the core must carry out, perhaps on another member. */
#include "core/slots.h"
#include "hub/clock.h"
#include "rpc/services/command_call.h"
#include "rpc/services/encode.h"
#include "rpc/services/shards.h"

static void complete_with_shard(void *reply, const struct command_result *result)
{
    command_reply_set(reply, "shard", encode_shard(result->node, result->shard, clock_now(), result->arena));
}

/* A change never guesses its shard. */
static void change_shard(struct hub *hub, struct rpc_call *call, const struct command *command)
{
    if (command_call_requires(call, "shard", command->shard, NAME_SIZE) &&
        shards_find(hub_node(hub), command->shard, call))
        command_call_start(hub, call, command, complete_with_shard);
}

static void switchover(void *hub, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__SwitchoverRequest *request = message;
    if (request->to[0] == '\0' || command_call_requires(call, "to", request->to, NAME_SIZE))
        change_shard(hub, call,
                     &(struct command){.kind = COMMAND_SWITCHOVER,
                                       .shard = request->shard,
                                       .member = request->to,
                                       .timeout_ms = request->timeout_ms});
}

static void force_failover(void *hub, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__ForceFailoverRequest *request = message;
    if (command_call_requires(call, "to", request->to, NAME_SIZE))
        change_shard(hub, call,
                     &(struct command){
                         .kind = COMMAND_FORCE_FAILOVER, .shard = request->shard, .member = request->to});
}

static void pause_shard(void *hub, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__PauseRequest *request = message;
    change_shard(hub, call, &(struct command){.kind = COMMAND_PAUSE, .shard = request->shard});
}

static void resume_shard(void *hub, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__ResumeRequest *request = message;
    change_shard(hub, call, &(struct command){.kind = COMMAND_RESUME, .shard = request->shard});
}

static void recover(void *hub, struct rpc_call *call, const void *)
{
    command_call_start(hub, call, &(struct command){.kind = COMMAND_RECOVER}, nullptr);
}

static void complete_check_write(void *message, const struct command_result *result)
{
    Hearsay__V1__CheckWriteResponse *reply = message;
    reply->safe = result->outcome->verdict == WRITE_SAFE;
    reply->verdict = encode_verdict(result->outcome->verdict);
    reply->reason = (char *)result->outcome->text;
    reply->shard = (char *)result->shard;
    const Hearsay__V1__Shard *shard = encode_shard(result->node, result->shard, clock_now(), result->arena);
    if (!shard)
        return;
    reply->primary = shard->primary;
    reply->primary_address = shard->primary_address;
    reply->epoch = shard->epoch;
    reply->acks = shard->acks;
}

/* NULL having answered the call. */
static const struct shard_config *shard_of_key(const struct node *node, ProtobufCBinaryData key,
                                               struct rpc_call *call)
{
    uint16_t slot = slot_of_key((struct bytes){key.data, key.len});
    const struct shard_config *shard = slot_owner(view_config(node), slot);
    if (shard)
        return shard;
    char reason[TEXT_SIZE];
    text_format(reason, sizeof reason, "no shard has the key's slot, %u", slot);
    Hearsay__V1__CheckWriteResponse reply = HEARSAY__V1__CHECK_WRITE_RESPONSE__INIT;
    reply.verdict = encode_verdict(WRITE_SLOTS_UNCOVERED);
    reply.reason = reason;
    rpc_reply(call, &reply.base);
    return nullptr;
}

static void check_write(void *hub, struct rpc_call *call, const void *message)
{
    const Hearsay__V1__CheckWriteRequest *request = message;
    bool named = request->target_case == HEARSAY__V1__CHECK_WRITE_REQUEST__TARGET_SHARD;
    const struct shard_config *shard = request->target_case == HEARSAY__V1__CHECK_WRITE_REQUEST__TARGET_KEY
                                           ? shard_of_key(hub_node(hub), request->key, call)
                                           : shards_find(hub_node(hub), named ? request->shard : "", call);
    if (!shard)
        return;
    /* The command steps the core, which may replace the configuration. */
    const char *name = arena_text(rpc_arena(call), shard->name);
    command_call_start(hub, call, &(struct command){.kind = COMMAND_CHECK_WRITE, .shard = name},
                       complete_check_write);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {
        {"Switchover", RPC_UNARY, RIGHT_ADMIN, switchover},
        {"ForceFailover", RPC_UNARY, RIGHT_ADMIN, force_failover},
        {"Pause", RPC_UNARY, RIGHT_ADMIN, pause_shard},
        {"Resume", RPC_UNARY, RIGHT_ADMIN, resume_shard},
        {"Recover", RPC_UNARY, RIGHT_ADMIN, recover},
        {"CheckWrite", RPC_UNARY, RIGHT_READ, check_write},
    };
    rpc_register(host->server, &hearsay__v1__election_service__descriptor, methods, COUNT_OF(methods),
                 host->hub);
    return nullptr;
}

const struct api_service shard_commands_service = {start, nullptr};
