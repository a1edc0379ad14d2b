#include "rpc/services/command_call.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct command_call {
    struct hub *hub;
    struct rpc_call *call;
    struct pending_command *pending;
    void (*complete)(void *reply, const struct command_result *result);
    char shard[NAME_SIZE];
    char member[NAME_SIZE];
};

bool command_call_check(struct rpc_call *call, const struct outcome *outcome)
{
    static const enum hearsay_code codes[] = {
        [OUTCOME_INVALID] = HEARSAY_INVALID_ARGUMENT,    [OUTCOME_NOT_FOUND] = HEARSAY_NOT_FOUND,
        [OUTCOME_REFUSED] = HEARSAY_FAILED_PRECONDITION, [OUTCOME_CONFLICT] = HEARSAY_ABORTED,
        [OUTCOME_UNAVAILABLE] = HEARSAY_UNAVAILABLE,     [OUTCOME_TIMED_OUT] = HEARSAY_DEADLINE_EXCEEDED,
    };
    if (outcome->code != OUTCOME_DONE)
        rpc_fail(call, codes[outcome->code], "%s", outcome->text);
    return outcome->code == OUTCOME_DONE;
}

void command_reply_set(ProtobufCMessage *reply, const char *name, const void *value)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(reply->descriptor, name);
    if (field)
        memcpy((uint8_t *)reply + field->offset, &value, sizeof value);
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct command_call *waiting = context;
    waiting->pending = nullptr;
    if (!command_call_check(waiting->call, outcome))
        return;
    struct arena *arena = rpc_arena(waiting->call);
    void *reply = arena_message(arena, rpc_reply_type(waiting->call));
    command_reply_set(reply, "message", outcome->text);
    if (waiting->complete)
        waiting->complete(reply, &(struct command_result){hub_node(waiting->hub), outcome, waiting->shard,
                                                          waiting->member, arena});
    rpc_reply(waiting->call, reply);
}

static void on_closed(void *state)
{
    struct command_call *waiting = state;
    hub_abandon(waiting->pending);
    free(waiting);
}

void command_call_start(struct hub *hub, struct rpc_call *call, const struct command *command,
                        void (*complete)(void *reply, const struct command_result *result))
{
    static const struct rpc_hooks hooks = {.closed = on_closed};
    struct command_call *waiting = memory_new(1, sizeof *waiting);
    *waiting = (struct command_call){.hub = hub, .call = call, .complete = complete};
    text_copy(waiting->shard, sizeof waiting->shard, command->shard);
    text_copy(waiting->member, sizeof waiting->member, command->member);
    rpc_keep(call, &hooks, waiting);
    waiting->pending = hub_command(hub, command, on_outcome, waiting);
}

bool command_call_requires(struct rpc_call *call, const char *field, const char *value, size_t size)
{
    if (value[0] == '\0')
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the field \"%s\" must be given", field);
    else if (strlen(value) >= size)
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the field \"%s\" is longer than %zu bytes", field,
                 size - 1);
    else
        return true;
    return false;
}
