#include "peer.h"

#include "core/base/memory.h"
#include "hub/hub_host.h"
#include "hub/task.h"
#include "proto/framing/framing.h"

#include <check.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct rig rig;

struct rpc_limits rig_patient_limits(void)
{
    struct rpc_limits limits = rpc_default_limits();
    limits.greeting_sweeps = limits.stall_sweeps = limits.ping_sweeps = limits.silence_sweeps = UINT_MAX;
    limits.shutdown_grace_ms = INT_MAX;
    return limits;
}

void rig_start(const struct rpc_limits *limits, const struct api_settings *api)
{
    struct error error;
    rig = (struct rig){.loop = task_loop_new()};
    rig.hub = hub_new(&(struct hub_host){.loop = rig.loop, .cluster_name = "test"});
    rig.access = access_new(&(struct tls_settings){}, api ? api : &(struct api_settings){}, &error);
    rig.server = rpc_server_new(rig.loop, rig.hub, rig.access, limits);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void rig_shut_down(void)
{
    rpc_server_shut_down(rig.server, set_flag, &rig.stopped);
}

static void peer_free(struct peer *peer)
{
    nghttp2_session_del(peer->session);
    bufferevent_free(peer->stream);
    for (size_t i = 0; i < peer->exchange_count; i++) {
        evbuffer_free(peer->exchanges[i].unsent);
        evbuffer_free(peer->exchanges[i].received);
    }
    free(peer);
}

void rig_stop(void)
{
    if (rig.server)
        rpc_server_free(rig.server);
    for (size_t i = 0; i < rig.peer_count; i++)
        peer_free(rig.peers[i]);
    access_free(rig.access);
    hub_free(rig.hub);
    event_base_loop(rig.loop, EVLOOP_NONBLOCK);
    event_base_free(rig.loop);
    arena_fini(&rig.arena);
}

/* Whether anything moved. */
static bool pump(struct peer *peer)
{
    struct evbuffer *input = bufferevent_get_input(peer->stream);
    size_t moved = evbuffer_get_length(input);
    if (peer->deaf)
        bufferevent_disable(peer->stream, EV_READ);
    ck_assert_int_ge(nghttp2_session_mem_recv(peer->session, evbuffer_pullup(input, -1), moved), 0);
    evbuffer_drain(input, moved);
    peer->hung_up = !bufferevent_pair_get_partner(peer->stream);
    const uint8_t *frame;
    for (ssize_t size; (size = nghttp2_session_mem_send(peer->session, &frame)) > 0; moved += (size_t)size)
        bufferevent_write(peer->stream, frame, (size_t)size);
    return moved > 0;
}

static bool has_work_due(void)
{
    return event_base_get_num_events(rig.loop, EVENT_BASE_COUNT_ACTIVE) > 0;
}

void rig_settle(void)
{
    /* A loop that does not block runs until no event is due, timers of no delay included. */
    for (int still = 0; still < 2;) {
        event_base_loop(rig.loop, EVLOOP_NONBLOCK);
        still = has_work_due() ? 0 : still + 1;
        for (size_t i = 0; i < rig.peer_count; i++)
            if (pump(rig.peers[i]))
                still = 0;
    }
}

void rig_run_until(const bool *condition)
{
    for (rig_settle(); !*condition; rig_settle())
        ck_assert_int_eq(event_base_loop(rig.loop, EVLOOP_ONCE), 0);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t,
                     const uint8_t *value, size_t, uint8_t, void *)
{
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (strcmp((const char *)name, ":status") == 0)
        exchange->http_status = (int)strtol((const char *)value, nullptr, 10);
    if (strcmp((const char *)name, "grpc-status") == 0)
        exchange->status = (int)strtol((const char *)value, nullptr, 10);
    if (strcmp((const char *)name, "grpc-message") == 0)
        text_copy(exchange->message, sizeof exchange->message, (const char *)value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t, int32_t stream_id, const uint8_t *data, size_t size,
                   void *context)
{
    struct peer *peer = context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, stream_id);
    evbuffer_add(exchange->received, data, size);
    nghttp2_session_consume_connection(session, size);
    if (peer->stingy)
        exchange->owed_window += size;
    else
        nghttp2_session_consume_stream(session, stream_id, size);
    return 0;
}

static int on_frame(nghttp2_session *, const nghttp2_frame *frame, void *context)
{
    struct peer *peer = context;
    peer->told_to_go |= frame->hd.type == NGHTTP2_GOAWAY;
    peer->pinged |= frame->hd.type == NGHTTP2_PING;
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream_id, uint32_t code, void *)
{
    struct exchange *exchange = nghttp2_session_get_stream_user_data(session, stream_id);
    exchange->reset_code = code;
    exchange->closed = true;
    return 0;
}

struct peer *peer_new(void)
{
    struct peer *peer = memory_new(1, sizeof *peer);
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, true);
    nghttp2_session_client_new2(&peer->session, callbacks, peer, options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    nghttp2_submit_settings(peer->session, NGHTTP2_FLAG_NONE, nullptr, 0);

    struct bufferevent *ends[2];
    bufferevent_pair_new(rig.loop, 0, ends);
    peer->stream = ends[0];
    bufferevent_enable(peer->stream, EV_READ | EV_WRITE);
    rpc_server_serve(rig.server, ends[1], false);
    rig.peers[rig.peer_count++] = peer;
    rig_settle();
    return peer;
}

void peer_relent(struct peer *peer)
{
    peer->stingy = false;
    for (struct exchange *each = peer->exchanges; each < peer->exchanges + peer->exchange_count; each++) {
        nghttp2_session_consume_stream(peer->session, each->stream_id, each->owed_window);
        each->owed_window = 0;
    }
}

static ssize_t provide(nghttp2_session *, int32_t, uint8_t *out, size_t room, uint32_t *flags,
                       nghttp2_data_source *source, void *)
{
    struct exchange *exchange = source->ptr;
    int size = evbuffer_remove(exchange->unsent, out, room);
    if (evbuffer_get_length(exchange->unsent) == 0 && !exchange->keep_open)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return size > 0 || !exchange->keep_open ? size : NGHTTP2_ERR_DEFERRED;
}

static void set_header(nghttp2_nv *list, size_t *count, const char *name, const char *value)
{
    size_t at = 0;
    while (at < *count && strcmp((const char *)list[at].name, name) != 0)
        at++;
    *count += at == *count;
    list[at] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

struct exchange *exchange_open(struct peer *peer, const char *path, const char *const *headers)
{
    const char *usual[] = {":method", "POST",  ":scheme", "http",         ":authority",
                           "test",    ":path", path,      "content-type", "application/grpc",
                           nullptr};
    nghttp2_nv list[16];
    size_t count = 0;
    for (const char *const *each = usual; *each; each += 2)
        set_header(list, &count, each[0], each[1]);
    for (const char *const *each = headers; each && *each; each += 2)
        set_header(list, &count, each[0], each[1]);
    ck_assert_uint_lt(peer->exchange_count, EXCHANGES_MAX);
    struct exchange *exchange = &peer->exchanges[peer->exchange_count++];
    *exchange = (struct exchange){.peer = peer,
                                  .unsent = evbuffer_new(),
                                  .keep_open = true,
                                  .received = evbuffer_new(),
                                  .status = NO_STATUS};
    nghttp2_data_provider body = {.source.ptr = exchange, .read_callback = provide};
    exchange->stream_id = nghttp2_submit_request(peer->session, nullptr, list, count, &body, exchange);
    return exchange;
}

void exchange_write(struct exchange *exchange, const void *bytes, size_t size)
{
    evbuffer_add(exchange->unsent, bytes, size);
    nghttp2_session_resume_data(exchange->peer->session, exchange->stream_id);
}

void exchange_send(struct exchange *exchange, const ProtobufCMessage *message)
{
    struct bytes body = arena_pack(&rig.arena, message);
    uint8_t prefix[FRAMING_PREFIX_SIZE];
    framing_write_prefix(prefix, (uint32_t)body.size);
    exchange_write(exchange, prefix, sizeof prefix);
    exchange_write(exchange, body.data, body.size);
}

void exchange_half_close(struct exchange *exchange)
{
    exchange->keep_open = false;
    nghttp2_session_resume_data(exchange->peer->session, exchange->stream_id);
    rig_settle();
}

void exchange_cancel(struct exchange *exchange)
{
    nghttp2_submit_rst_stream(exchange->peer->session, NGHTTP2_FLAG_NONE, exchange->stream_id,
                              NGHTTP2_CANCEL);
    rig_settle();
}

struct exchange *exchange_call(struct peer *peer, const char *path, const ProtobufCMessage *request,
                               const char *const *headers)
{
    struct exchange *exchange = exchange_open(peer, path, headers);
    exchange_send(exchange, request);
    exchange_half_close(exchange);
    return exchange;
}

void *exchange_read(struct exchange *exchange, const ProtobufCMessageDescriptor *type)
{
    size_t have = evbuffer_get_length(exchange->received);
    const uint8_t *bytes = evbuffer_pullup(exchange->received, -1);
    if (have < FRAMING_PREFIX_SIZE || have - FRAMING_PREFIX_SIZE < framing_read_prefix(bytes).size)
        return nullptr;
    struct bytes body = {bytes + FRAMING_PREFIX_SIZE, framing_read_prefix(bytes).size};
    void *message = arena_unpack(&rig.arena, type, body, SIZE_MAX);
    ck_assert_ptr_nonnull(message);
    evbuffer_drain(exchange->received, FRAMING_PREFIX_SIZE + body.size);
    return message;
}
