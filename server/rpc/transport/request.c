/* From a stream's bytes to the messages that a method receives. */
#include "core/base/memory.h"
#include "proto/framing/framing.h"
#include "rpc/transport/transport.h"
#include "rpc/transport/wire.h"

#include <stdlib.h>

enum {
    /* A message of many tiny fields takes far more memory unpacked. */
    UNPACKED_SIZE_MAX = 8 * 1024 * 1024
};

static bool takes_many(const struct rpc_call *call)
{
    return call->route->method->shape == RPC_BIDI_STREAM;
}

static void set_capacity(struct rpc_call *call, size_t capacity)
{
    call->connection->held += capacity - call->input.capacity;
    call->connection->server->held += capacity - call->input.capacity;
    call->input.capacity = capacity;
}

void request_drop(struct rpc_call *call)
{
    free(call->input.data);
    set_capacity(call, 0);
    call->input = (struct call_input){.ended = call->input.ended};
}

static void append(struct rpc_call *call, struct bytes data)
{
    struct call_input *input = &call->input;
    if (input->taken > 0) {
        input->size -= input->taken;
        input->checked -= input->taken;
        memmove(input->data, input->data + input->taken, input->size);
        input->taken = 0;
    }
    if (input->size + data.size > input->capacity) {
        set_capacity(call, input->size + input->size / 2 + data.size);
        input->data = memory_resize(input->data, input->capacity, 1);
    }
    memcpy(input->data + input->size, data.data, data.size);
    input->size += data.size;
}

/* Refuses a message by its prefix, before the rest of it is buffered. */
static void check_prefixes(struct rpc_call *call)
{
    struct call_input *input = &call->input;
    size_t limit = call->connection->server->limits.request_size;
    while (!call->ended && input->checked + FRAMING_PREFIX_SIZE <= input->size) {
        struct framing_prefix prefix = framing_read_prefix(input->data + input->checked);
        if (input->checked > 0 && !takes_many(call))
            rpc_fail(call, HEARSAY_UNIMPLEMENTED, "%s takes one request message", call->route->method->name);
        else if (prefix.compressed)
            rpc_fail(call, HEARSAY_UNIMPLEMENTED,
                     "compressed requests are not supported: turn compression off");
        else if (prefix.size > limit)
            rpc_fail(call, HEARSAY_RESOURCE_EXHAUSTED, "the request has %u bytes; the limit is %zu",
                     prefix.size, limit);
        else
            input->checked += FRAMING_PREFIX_SIZE + (size_t)prefix.size;
    }
}

void request_take(struct rpc_call *call, struct bytes data)
{
    if (call->ended || data.size == 0)
        return;
    append(call, data);
    call->stalled_sweeps = 0;
    check_prefixes(call);
    upkeep_relieve(call->connection->server);
    if (request_has_message(call))
        call_make_ready(call);
}

void request_end(struct rpc_call *call)
{
    call->input.ended = true;
    if (call->ended)
        return;
    if (call->input.checked != call->input.size)
        rpc_fail(call, HEARSAY_INTERNAL, "the request ends in the middle of a message");
    else if (call->input.size == 0 && !takes_many(call))
        rpc_fail(call, HEARSAY_UNIMPLEMENTED, "%s takes one request message", call->route->method->name);
    else
        call_make_ready(call);
}

bool request_is_incomplete(const struct rpc_call *call)
{
    if (call->ended || call->input.ended || !call->admitted)
        return false;
    return !takes_many(call) || call->input.checked != call->input.size;
}

bool request_has_message(const struct rpc_call *call)
{
    const struct call_input *input = &call->input;
    if (input->taken + FRAMING_PREFIX_SIZE > input->size || (!input->ended && !takes_many(call)))
        return false;
    return input->taken + FRAMING_PREFIX_SIZE + framing_read_prefix(input->data + input->taken).size <=
           input->size;
}

/* NULL if the call has failed. */
static const void *unpack_next(struct rpc_call *call)
{
    const ProtobufCMessageDescriptor *type = call->route->declared->input;
    uint8_t *start = call->input.data + call->input.taken;
    struct bytes body = {start + FRAMING_PREFIX_SIZE, framing_read_prefix(start).size};
    call->input.taken += FRAMING_PREFIX_SIZE + body.size;

    const char *bad_string = nullptr;
    bool sound = wire_mend_strings(type, start + FRAMING_PREFIX_SIZE, body.size, &bad_string);
    if (bad_string) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the field \"%s\" is not UTF-8, or holds a NUL", bad_string);
        return nullptr;
    }
    const void *message = sound ? arena_unpack(rpc_arena(call), type, body, UNPACKED_SIZE_MAX) : nullptr;
    if (!message)
        rpc_fail(call, HEARSAY_INTERNAL, "the request is not a %s, or has too many parts", type->name);
    return message;
}

void request_deliver(struct rpc_call *call)
{
    const void *message = unpack_next(call);
    if (!message)
        return;
    if (call->input.taken == call->input.size)
        request_drop(call);
    call->route->method->receive(call->route->context, call, message);
    if (!call->hooks && !takes_many(call))
        rpc_fail(call, HEARSAY_INTERNAL, "%s gave no answer", call->route->method->name);
}
