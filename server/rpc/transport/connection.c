/* One client's connection: reads, runs its calls and writes, a bounded slice at a time. */
#include "core/base/memory.h"
#include "hub/clock.h"
#include "rpc/transport/transport.h"

#include <assert.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

enum {
    SLICE_US = 500,
    INPUT_SLICE_SIZE = 16 * 1024,
};

static size_t unread_size(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_input(connection->stream));
}

static size_t unsent_size(const struct connection *connection)
{
    return evbuffer_get_length(bufferevent_get_output(connection->stream));
}

/* A client gets no more of our attention until it has taken what it asked for. */
static bool may_read(const struct connection *connection)
{
    return !connection->ready && unsent_size(connection) < OUTPUT_SIZE_MAX;
}

static bool read_frames(struct connection *connection)
{
    struct evbuffer *input = bufferevent_get_input(connection->stream);
    size_t size = unread_size(connection) < INPUT_SLICE_SIZE ? unread_size(connection) : INPUT_SLICE_SIZE;
    if (size == 0 || !may_read(connection))
        return true;
    if (connection->greeted)
        connection->quiet_sweeps = 0;
    ssize_t used = nghttp2_session_mem_recv(connection->session, evbuffer_pullup(input, (ssize_t)size), size);
    evbuffer_drain(input, size);
    return used >= 0;
}

static void run_calls(struct connection *connection)
{
    int64_t end_us = connection->ready ? clock_now_us() + SLICE_US : 0;
    while (connection->ready) {
        call_run(connection->ready);
        if (clock_now_us() >= end_us)
            break;
    }
}

/* A bufferevent would wait for the next loop turn, at the cost of two more system calls. It still gets what
 * the socket does not take, and so meets any error. */
static void write_bytes(struct connection *connection, const uint8_t *data, size_t size)
{
    ssize_t sent = 0;
    if (connection->plain_fd >= 0 && unsent_size(connection) == 0)
        sent = send(connection->plain_fd, data, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    size_t done = sent > 0 ? (size_t)sent : 0;
    if (done < size)
        bufferevent_write(connection->stream, data + done, size - done);
}

static bool write_frames(struct connection *connection)
{
    uint8_t *scratch = connection->server->scratch;
    size_t unsent = unsent_size(connection);
    size_t used = 0;
    ssize_t size = 0;
    const uint8_t *frame = nullptr;
    while (unsent + used < OUTPUT_SIZE_MAX &&
           (size = nghttp2_session_mem_send(connection->session, &frame)) > 0) {
        assert(used + (size_t)size <= OUTPUT_SCRATCH_SIZE);
        memcpy(scratch + used, frame, (size_t)size);
        used += (size_t)size;
    }
    connection->has_more_frames = unsent + used >= OUTPUT_SIZE_MAX;
    if (used > 0)
        write_bytes(connection, scratch, used);
    return size >= 0;
}

static bool is_over(const struct connection *connection)
{
    return connection->doomed ||
           (unsent_size(connection) == 0 && !nghttp2_session_want_read(connection->session) &&
            !nghttp2_session_want_write(connection->session));
}

static void plan_next_slice(struct connection *connection)
{
    bool has_input = unread_size(connection) > 0;
    bool reading = bufferevent_get_enabled(connection->stream) & EV_READ;
    if (has_input && reading)
        bufferevent_disable(connection->stream, EV_READ);
    if (!has_input && !reading)
        bufferevent_enable(connection->stream, EV_READ);
    /* By a timer, so that the loop polls, and serves the protocol, first. */
    if (connection->ready || (has_input && may_read(connection)) ||
        (connection->has_more_frames && unsent_size(connection) == 0))
        evtimer_add(connection->work, &(struct timeval){});
}

static void set_residue(struct connection *connection, size_t residue)
{
    connection->held += residue - connection->residue;
    connection->server->held += residue - connection->residue;
    connection->residue = residue;
}

static void work(struct connection *connection)
{
    connection->working = true;
    /* Under TLS, the client's certificate is known once it has sent something. */
    if (!connection->judged && (connection->greeted || unread_size(connection) > 0))
        admission_judge(connection);
    bool sound = connection->doomed || read_frames(connection);
    if (sound && !connection->doomed)
        run_calls(connection);
    sound = sound && write_frames(connection);
    if (!sound || is_over(connection)) {
        connection_free(connection);
        return;
    }
    connection->working = false;
    plan_next_slice(connection);
    set_residue(connection, unsent_size(connection) + connection->ended_count * CALL_SIZE);
    upkeep_relieve(connection->server);
}

static void on_work(evutil_socket_t, short, void *connection)
{
    work(connection);
}

/* A bufferevent may call from inside our own write or enable. */
static void on_stream_ready(struct bufferevent *, void *connection)
{
    connection_wake(connection);
}

static void on_stream_event(struct bufferevent *, short what, void *connection)
{
    if (what & (BEV_EVENT_EOF | BEV_EVENT_ERROR))
        connection_doom(connection);
}

void connection_open(struct rpc_server *server, struct bufferevent *stream, bool trusted)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    *connection = (struct connection){
        .server = server,
        .stream = stream,
        .plain_fd = bufferevent_openssl_get_ssl(stream) ? -1 : bufferevent_getfd(stream),
        .work = evtimer_new(server->loop, on_work, connection),
        .trusted = trusted,
    };
    connection->session = http2_session_new(connection);
    DL_APPEND(server->connections, connection);
    server->connection_count++;
    bufferevent_setcb(stream, on_stream_ready, on_stream_ready, on_stream_event, connection);
    bufferevent_set_max_single_write(stream, OUTPUT_SCRATCH_SIZE);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    connection_wake(connection);
}

void connection_wake(struct connection *connection)
{
    if (!connection->working)
        event_active(connection->work, 0, 0);
}

void connection_dismiss(struct connection *connection)
{
    connection->dismissed = true;
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(connection->session), NGHTTP2_NO_ERROR,
                          nullptr, 0);
    if (!connection->greeted)
        connection_doom(connection);
    connection_wake(connection);
}

void connection_doom(struct connection *connection)
{
    if (!connection->doomed)
        connection->server->connection_count--;
    connection->doomed = true;
    set_residue(connection, 0);
    connection_wake(connection);
}

void connection_free(struct connection *connection)
{
    struct rpc_server *server = connection->server;
    connection->working = true;
    connection_doom(connection);
    while (connection->calls)
        call_free(connection->calls);
    nghttp2_session_del(connection->session);
    bufferevent_free(connection->stream);
    event_free(connection->work);
    DL_DELETE(server->connections, connection);
    free(connection);
    server_connection_closed(server);
}
