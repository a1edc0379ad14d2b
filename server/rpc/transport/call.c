/* The life of one call, and what its service is told of it. */
#include "core/base/memory.h"
#include "hub/clock.h"
#include "rpc/transport/transport.h"
#include "rpc/transport/wire.h"

#include <assert.h>
#include <event2/event.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    /* Encoded, it still fits the 8 KiB of metadata that clients accept by default. */
    MESSAGE_SIZE = 2048
};

struct rpc_call *call_new(struct connection *connection, int32_t stream_id)
{
    struct rpc_call *call = memory_resize(nullptr, 1, sizeof *call);
    *call = (struct rpc_call){.connection = connection, .stream_id = stream_id, .deadline = NEVER};
    DL_APPEND(connection->calls, call);
    connection->server->call_count++;
    return call;
}

static void take_off_ready_list(struct rpc_call *call)
{
    if (!call->ready_prev)
        return;
    DL_DELETE2(call->connection->ready, call, ready_prev, ready_next);
    call->ready_prev = nullptr;
}

static void mark_ended(struct rpc_call *call, enum hearsay_code code)
{
    call->ended = true;
    call->code = code;
    call->connection->server->call_count--;
    call->connection->ended_count++;
    if (code != HEARSAY_OK)
        server_count_error(call->connection->server, code);
    request_drop(call);
}

static void tell_closed(struct rpc_call *call)
{
    const struct rpc_hooks *hooks = call->hooks;
    call->hooks = nullptr;
    if (hooks)
        hooks->closed(call->state);
}

void call_free(struct rpc_call *call)
{
    if (!call->ended)
        mark_ended(call, HEARSAY_CANCELLED);
    response_drop(call);
    tell_closed(call);
    take_off_ready_list(call);
    DL_DELETE(call->connection->calls, call);
    call->connection->ended_count--;
    if (call->timer)
        event_free(call->timer);
    free(call->head.unknown_path);
    free(call->message);
    free(call);
}

void call_make_ready(struct rpc_call *call)
{
    if (!call->ready_prev)
        DL_APPEND2(call->connection->ready, call, ready_prev, ready_next);
    connection_wake(call->connection);
}

static bool client_has_finished(const struct rpc_call *call)
{
    return call->input.ended && call->route->method->shape == RPC_BIDI_STREAM;
}

void call_run(struct rpc_call *call)
{
    take_off_ready_list(call);
    if (call->deadline != NEVER)
        call_check_deadline(call);
    if (call->ended) {
        tell_closed(call);
    } else if (request_has_message(call)) {
        request_deliver(call);
    } else if (client_has_finished(call)) {
        rpc_finish(call);
    } else if (call->output.drained) {
        call->output.drained = false;
        call->hooks->drained(call->state);
    }
    arena_reset(rpc_arena(call));
    if (!call->ended && (request_has_message(call) || client_has_finished(call) || call->output.drained))
        call_make_ready(call);
}

static void end(struct rpc_call *call, enum hearsay_code code)
{
    mark_ended(call, code);
    response_end(call);
    if (call->hooks)
        call_make_ready(call);
}

void rpc_finish(struct rpc_call *call)
{
    if (!call->ended)
        end(call, HEARSAY_OK);
}

void rpc_fail(struct rpc_call *call, enum hearsay_code code, const char *format, ...)
{
    if (call->ended)
        return;
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    call->message = wire_percent_encode(text);
    end(call, code);
}

void call_refuse(struct rpc_call *call, const char *http_status)
{
    mark_ended(call, HEARSAY_UNKNOWN);
    response_refuse(call, http_status);
}

void call_cut_off(struct rpc_call *call, const char *why)
{
    bool blocked = call->output.begun;
    rpc_fail(call, HEARSAY_RESOURCE_EXHAUSTED, "%s", why);
    if (!blocked || call->output.reset)
        return;
    /* Trailers would wait for the client's window. Clients report this reset as RESOURCE_EXHAUSTED. */
    response_drop(call);
    call->output.reset = true;
    nghttp2_submit_rst_stream(call->connection->session, NGHTTP2_FLAG_NONE, call->stream_id,
                              NGHTTP2_ENHANCE_YOUR_CALM);
    connection_wake(call->connection);
}

void call_check_deadline(struct rpc_call *call)
{
    if (clock_now() >= call->deadline)
        rpc_fail(call, HEARSAY_DEADLINE_EXCEEDED, "the deadline has passed");
}

static void arm_timer(struct rpc_call *call)
{
    struct timeval left = clock_until(call->deadline);
    evtimer_add(call->timer, &left);
}

static void on_deadline(evutil_socket_t, short, void *context)
{
    struct rpc_call *call = context;
    call_check_deadline(call);
    /* The loop's clock is not ours, and may run a little ahead. */
    if (!call->ended)
        arm_timer(call);
}

void rpc_keep(struct rpc_call *call, const struct rpc_hooks *hooks, void *state)
{
    assert(!call->hooks);
    call->hooks = hooks;
    call->state = state;
    if (call->ended) {
        call_make_ready(call);
    } else if (call->deadline != NEVER) {
        call->timer = evtimer_new(call->connection->server->loop, on_deadline, call);
        arm_timer(call);
    }
}

void *rpc_state(const struct rpc_call *call)
{
    return call->state;
}

struct arena *rpc_arena(struct rpc_call *call)
{
    return &call->connection->server->arena;
}

const ProtobufCMessageDescriptor *rpc_reply_type(const struct rpc_call *call)
{
    return call->route->declared->output;
}

bool rpc_has_ended(const struct rpc_call *call)
{
    return call->ended;
}
