#include "client/lib/attempt.h"
#include "client/lib/status.h"

static void disconnect(struct hearsay *client)
{
    connection_close(client->connection);
    client->connection = nullptr;
}

/* The reply counts only once the status that follows it has come. */
static ProtobufCMessage *exchange_once(struct hearsay *client, const struct method *method,
                                       const ProtobufCMessage *request, instant_ms deadline,
                                       struct hearsay_status *status)
{
    connection_begin(client->connection, method->path, client->authorization, deadline);
    connection_send(client->connection, request, true);
    ProtobufCMessage *reply = connection_receive(client->connection, method->reply, deadline);
    ProtobufCMessage *extra =
        reply ? connection_receive(client->connection, method->reply, deadline) : nullptr;

    const struct exchange *exchange = connection_exchange(client->connection);
    *status = exchange->status;
    if (!exchange->ended && !extra)
        status_set(status, HEARSAY_DEADLINE_EXCEEDED, "no answer within %u ms", client->timeout_ms);
    else if (extra || (!reply && status->code == HEARSAY_OK))
        status_set(status, HEARSAY_INTERNAL, "the answer does not hold exactly one reply");
    hearsay_release(extra);
    if (status->code == HEARSAY_OK)
        return reply;
    hearsay_release(reply);
    return nullptr;
}

void *hearsay_call(struct hearsay *client, const ProtobufCMessage *request, struct hearsay_status *status)
{
    const struct method *method = method_of(request);
    if (!method || method->streams_replies) {
        status_set(status, HEARSAY_INVALID_ARGUMENT, "%s is not the request of a call with one reply",
                   request->descriptor->name);
        return nullptr;
    }
    if (client->connection && !connection_is_ready(client->connection))
        disconnect(client);

    for (struct attempts attempts = attempts_begin(client);; disconnect(client)) {
        if (!client->connection)
            client->connection = attempts_connect(&attempts, status);
        if (!client->connection)
            return nullptr;
        ProtobufCMessage *reply = exchange_once(client, method, request, attempts.deadline, status);
        const struct exchange *exchange = connection_exchange(client->connection);
        if (attempts_allow_retry(&attempts, method, exchange))
            continue;
        if (!exchange->has_status && !method->repeatable)
            text_append(status->message, sizeof status->message, "; the request may still take effect");
        return reply;
    }
}
