/* An HTTP/2 connection to one member, which carries one exchange at a time. */
#pragma once

#include "client/lib/exchange.h"
#include "client/lib/transport.h"

/* A member that is silent for so long, though it is pinged, is given up. */
enum {
    SILENCE_LIMIT_MS = 5000
};

struct connection;

/* Returns once the member has spoken, so that no request is spent on one that is frozen. `route` must
 * outlast the connection. */
struct connection *connection_new(const struct route *route, instant_ms deadline, struct error *error);
/* NULL is allowed. */
void connection_close(struct connection *connection);
/* Whether it can take a new exchange, by all that has arrived since the last. */
bool connection_is_ready(struct connection *connection);

/* `authorization` may be NULL, and `deadline` NEVER. */
void connection_begin(struct connection *connection, const char *path, const char *authorization,
                      instant_ms deadline);
void connection_send(struct connection *connection, const ProtobufCMessage *request, bool last);
/* NULL if the exchange has ended, or `deadline` has come. */
ProtobufCMessage *connection_receive(struct connection *connection, const ProtobufCMessageDescriptor *type,
                                     instant_ms deadline);
const struct exchange *connection_exchange(const struct connection *connection);
