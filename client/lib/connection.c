#include "client/lib/connection.h"

#include "client/lib/status.h"
#include "config/address.h"
#include "core/base/memory.h"
#include "hub/clock.h"

#include <inttypes.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

enum {
    PING_AFTER_MS = 2000,
    READ_SIZE = 32 * 1024,
    WINDOW_SIZE = 4 * 1024 * 1024, /* any reply comes in one round trip */
    GRPC_TIMEOUT_MAX = 99999999,
};

struct connection {
    const struct route *route;
    struct transport transport;
    nghttp2_session *session;
    struct queue frames; /* gathered, so that a request is one write */
    bool greeted;
    bool broken;
    struct error failure;
    instant_ms heard_at;
    instant_ms pinged_at; /* 0: no ping is unanswered */
    int32_t stream;       /* 0: none is open */
    struct exchange exchange;
};

static int on_frame(nghttp2_session *, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    connection->greeted |= frame->hd.type == NGHTTP2_SETTINGS;
    return 0;
}

static int on_header(nghttp2_session *, const nghttp2_frame *, nghttp2_rcbuf *name, nghttp2_rcbuf *value,
                     uint8_t, void *context)
{
    struct connection *connection = context;
    exchange_header(&connection->exchange, (const char *)nghttp2_rcbuf_get_buf(name).base,
                    (const char *)nghttp2_rcbuf_get_buf(value).base);
    return 0;
}

static int on_data(nghttp2_session *, uint8_t, int32_t, const uint8_t *data, size_t size, void *context)
{
    struct connection *connection = context;
    if (connection->exchange.http_status == 200)
        queue_add(&connection->exchange.replies, (struct bytes){data, size});
    return 0;
}

static int on_close(nghttp2_session *, int32_t, uint32_t http2_error, void *context)
{
    struct connection *connection = context;
    connection->stream = 0;
    exchange_end(&connection->exchange, http2_error);
    return 0;
}

static ssize_t provide_requests(nghttp2_session *, int32_t, uint8_t *out, size_t room, uint32_t *flags,
                                nghttp2_data_source *source, void *)
{
    struct exchange *exchange = source->ptr;
    struct bytes queued = queue_peek(&exchange->requests);
    if (queued.size == 0)
        return NGHTTP2_ERR_DEFERRED;
    size_t size = queued.size < room ? queued.size : room;
    memcpy(out, queued.data, size);
    queue_drop(&exchange->requests, size);
    if (size == queued.size && exchange->last_request_queued)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static void start_session(struct connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE},
    };
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        abort();
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_header_callback2(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_client_new(&connection->session, callbacks, connection) != 0)
        abort();
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE);
}

/* `failure` says why. */
static void give_up(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    connection->broken = true;
    if (!exchange->ended && !exchange->has_status)
        status_set(&exchange->status, HEARSAY_UNAVAILABLE, "lost %s: %s", connection->route->address,
                   connection->failure.text);
    exchange->ended = true;
}

/* A failed write shows in the next read, after whatever the member had still sent. */
static void flush(struct connection *connection)
{
    const uint8_t *frame;
    for (ssize_t size; (size = nghttp2_session_mem_send(connection->session, &frame)) > 0;)
        queue_add(&connection->frames, (struct bytes){frame, (size_t)size});
    struct bytes frames = queue_peek(&connection->frames);
    if (frames.size > 0 && !connection->broken)
        connection->broken = !transport_write(&connection->transport, frames, clock_now() + SILENCE_LIMIT_MS,
                                              &connection->failure);
    queue_drop(&connection->frames, frames.size);
}

/* Whether anything arrived. */
static bool read_some(struct connection *connection, instant_ms deadline)
{
    uint8_t data[READ_SIZE];
    ssize_t size = transport_read(&connection->transport, data, sizeof data,
                                  connection->broken ? 0 : deadline, &connection->failure);
    if (size < 0 || (size == 0 && connection->broken))
        give_up(connection);
    if (size <= 0)
        return false;
    connection->heard_at = clock_now();
    connection->pinged_at = 0;
    bool understood = nghttp2_session_mem_recv(connection->session, data, (size_t)size) >= 0;
    flush(connection);
    if (!understood || !nghttp2_session_want_read(connection->session)) {
        error_set(&connection->failure,
                  connection->greeted ? "it ended the connection" : "it does not speak gRPC");
        give_up(connection);
    }
    return true;
}

static bool greet(struct connection *connection, instant_ms deadline)
{
    flush(connection);
    while (!connection->greeted && !connection->exchange.ended && clock_now() < deadline)
        read_some(connection, deadline);
    if (!connection->broken)
        return connection->greeted || error_set(&connection->failure, "it does not answer");
    if (!connection->route->tls)
        text_append(connection->failure.text, sizeof connection->failure.text,
                    " (is it another kind of port, or does it need TLS?)");
    return false;
}

struct connection *connection_new(const struct route *route, instant_ms deadline, struct error *error)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    connection->route = route;
    start_session(connection);
    if (transport_open(&connection->transport, route, deadline, &connection->failure) &&
        greet(connection, deadline))
        return connection;
    *error = connection->failure;
    connection_close(connection);
    return nullptr;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    nghttp2_session_del(connection->session);
    transport_close(&connection->transport);
    queue_fini(&connection->frames);
    exchange_fini(&connection->exchange);
    free(connection);
}

bool connection_is_ready(struct connection *connection)
{
    /* After a long rest the member may be gone with no sign of it, and a new connection finds that out
     * before the request is spent. */
    if (connection->stream || clock_now() - connection->heard_at > SILENCE_LIMIT_MS)
        return false;
    while (!connection->broken && read_some(connection, 0))
        continue;
    return !connection->broken && nghttp2_session_check_request_allowed(connection->session);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static void format_timeout(char *out, size_t size, duration_ms left)
{
    if (left > GRPC_TIMEOUT_MAX)
        text_format(out, size, "%" PRId64 "S", left / 1000);
    else
        text_format(out, size, "%" PRId64 "m", left > 0 ? left : 1);
}

void connection_begin(struct connection *connection, const char *path, const char *authorization,
                      instant_ms deadline)
{
    const struct route *route = connection->route;
    nghttp2_nv headers[9] = {
        header(":method", "POST"),
        header(":scheme", route->tls ? "https" : "http"),
        header(":authority", address_socket_path(route->address) ? "localhost" : route->address),
        header(":path", path),
        header("te", "trailers"),
        header("content-type", "application/grpc"),
        header("user-agent", "libhearsay/" HEARSAY_VERSION),
    };
    size_t count = 7;
    char timeout[24];
    if (deadline != NEVER) {
        format_timeout(timeout, sizeof timeout, deadline - clock_now());
        headers[count++] = header("grpc-timeout", timeout);
    }
    if (authorization)
        headers[count++] = header("authorization", authorization);

    exchange_fini(&connection->exchange);
    nghttp2_data_provider requests = {.source.ptr = &connection->exchange, .read_callback = provide_requests};
    connection->stream =
        nghttp2_submit_request(connection->session, nullptr, headers, count, &requests, nullptr);
    if (connection->stream < 0)
        exchange_end(&connection->exchange, NGHTTP2_REFUSED_STREAM);
}

void connection_send(struct connection *connection, const ProtobufCMessage *request, bool last)
{
    exchange_queue(&connection->exchange, request, last);
    nghttp2_session_resume_data(connection->session, connection->stream);
    flush(connection);
}

static instant_ms next_check(const struct connection *connection)
{
    if (connection->pinged_at)
        return connection->pinged_at + SILENCE_LIMIT_MS - PING_AFTER_MS;
    return connection->heard_at + PING_AFTER_MS;
}

static void check_silence(struct connection *connection)
{
    if (connection->broken || clock_now() < next_check(connection))
        return;
    if (connection->pinged_at) {
        error_set(&connection->failure, "it has stopped answering");
        give_up(connection);
        return;
    }
    connection->pinged_at = clock_now();
    nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, nullptr);
    flush(connection);
}

ProtobufCMessage *connection_receive(struct connection *connection, const ProtobufCMessageDescriptor *type,
                                     instant_ms deadline)
{
    struct exchange *exchange = &connection->exchange;
    for (bool late = false;; late = clock_now() >= deadline) {
        /* The member can end a stream while our side of it is open. */
        exchange->ended |= exchange->has_status && nghttp2_session_get_stream_remote_close(
                                                       connection->session, connection->stream) == 1;
        ProtobufCMessage *reply = exchange_take(exchange, type);
        if (reply || exchange->ended || late)
            return reply;
        instant_ms check = next_check(connection);
        if (!read_some(connection, check < deadline ? check : deadline))
            check_silence(connection);
    }
}

const struct exchange *connection_exchange(const struct connection *connection)
{
    return &connection->exchange;
}
