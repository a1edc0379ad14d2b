#include "client/lib/attempt.h"
#include "client/lib/fields.h"
#include "client/lib/status.h"
#include "core/base/memory.h"
#include "hub/clock.h"

#include <stdlib.h>

enum {
    /* How long a broken watch looks for a member, if the client has no timeout of its own. */
    RESUME_LIMIT_MS = 30 * 1000,
    LASTING_MS = 1000,
};

struct hearsay_stream {
    struct hearsay *client;
    const struct method *method;
    ProtobufCMessage *request;     /* that would resume it */
    struct connection *connection; /* NULL between members */
    struct attempts attempts;      /* since it last worked */
    instant_ms connected_at;
    bool has_received; /* on this connection */
};

static bool connect_stream(struct hearsay_stream *stream, struct hearsay_status *status)
{
    stream->connection = attempts_connect(&stream->attempts, status);
    if (!stream->connection)
        return false;
    stream->connected_at = clock_now();
    stream->has_received = false;
    connection_begin(stream->connection, stream->method->path, stream->client->authorization, NEVER);
    connection_send(stream->connection, stream->request, !stream->method->streams_requests);
    return status_ok(status);
}

struct hearsay_stream *hearsay_open(struct hearsay *client, const ProtobufCMessage *request,
                                    struct hearsay_status *status)
{
    const struct method *method = method_of(request);
    if (!method || !method->streams_replies) {
        status_set(status, HEARSAY_INVALID_ARGUMENT, "%s is not the request of a stream",
                   request->descriptor->name);
        return nullptr;
    }
    struct hearsay_stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct hearsay_stream){.client = client,
                                      .method = method,
                                      .request = message_copy(request),
                                      .attempts = attempts_begin(client)};
    if (connect_stream(stream, status))
        return stream;
    hearsay_close(stream);
    return nullptr;
}

/* A reply that is only part of a snapshot has an empty token, which asks for a whole new snapshot. */
static void note_position(ProtobufCMessage *request, const ProtobufCMessage *reply)
{
    char *const *token = message_field(reply, "resume_token");
    uint64_t *after_version = message_field(request, "after_version");
    if (token)
        message_set_text(request, "resume_token", *token);
    else if (after_version)
        *after_version = *(const uint64_t *)message_field(reply, "version");
}

/* Goes on with the member after the one that was lost. */
static void begin_resuming(struct hearsay_stream *stream, bool lasted)
{
    struct attempts *attempts = &stream->attempts;
    size_t first = attempts->first;
    size_t count = attempts->count;
    *attempts = attempts_begin(stream->client);
    /* Streams that keep breaking at once keep their count, and so pause for longer and longer. */
    attempts->first = lasted ? first + count : first;
    attempts->count = lasted ? 0 : count;
    if (!attempts->persistent && attempts->deadline == NEVER)
        attempts->deadline = clock_now() + RESUME_LIMIT_MS;
    attempts->persistent = true;
}

static bool move_on(struct hearsay_stream *stream, struct hearsay_status *status)
{
    const struct exchange *exchange = connection_exchange(stream->connection);
    /* A watch that has had nothing to tell has worked too. */
    bool lasted = clock_now() - stream->connected_at >= LASTING_MS;
    if (stream->has_received || lasted)
        begin_resuming(stream, lasted);
    if (!attempts_allow_retry(&stream->attempts, stream->method, exchange)) {
        *status = exchange->status;
        return false;
    }
    connection_close(stream->connection);
    stream->connection = nullptr;
    return true;
}

static bool is_connected(struct hearsay_stream *stream, struct hearsay_status *status)
{
    if (stream->connection || connect_stream(stream, status))
        return true;
    /* For a stream, DEADLINE_EXCEEDED means only that nothing has come yet. */
    status->code = HEARSAY_UNAVAILABLE;
    return false;
}

void *hearsay_receive(struct hearsay_stream *stream, int wait_ms, struct hearsay_status *status)
{
    instant_ms deadline = wait_ms < 0 ? NEVER : clock_now() + wait_ms;
    while (is_connected(stream, status)) {
        ProtobufCMessage *reply = connection_receive(stream->connection, stream->method->reply, deadline);
        if (reply) {
            stream->has_received = true;
            note_position(stream->request, reply);
            status_ok(status);
            return reply;
        }
        if (!connection_exchange(stream->connection)->ended) {
            status_set(status, HEARSAY_DEADLINE_EXCEEDED, "no message within %d ms", wait_ms);
            break;
        }
        if (!move_on(stream, status))
            break;
    }
    return nullptr;
}

bool hearsay_send(struct hearsay_stream *stream, const ProtobufCMessage *request,
                  struct hearsay_status *status)
{
    if (!stream->method->streams_requests || method_of(request) != stream->method)
        return status_set(status, HEARSAY_INVALID_ARGUMENT, "this stream takes no further %s",
                          request->descriptor->name);
    if (!stream->connection || connection_exchange(stream->connection)->ended)
        return status_set(status, HEARSAY_UNAVAILABLE, "the stream has ended");
    if (queue_peek(&connection_exchange(stream->connection)->requests).size > MESSAGE_SIZE_MAX)
        return status_set(status, HEARSAY_RESOURCE_EXHAUSTED, "too much is unsent: call hearsay_receive()");
    connection_send(stream->connection, request, false);
    return status_ok(status);
}

void hearsay_close(struct hearsay_stream *stream)
{
    if (!stream)
        return;
    connection_close(stream->connection);
    hearsay_release(stream->request);
    free(stream);
}
