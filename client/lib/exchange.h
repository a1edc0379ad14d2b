/* What gRPC makes of the headers and bytes of one HTTP/2 stream. */
#pragma once

#include "client/lib/queue.h"

#include <hearsay/client.h>

enum {
    MESSAGE_SIZE_MAX = 16 * 1024 * 1024
};

/* Starts zeroed. */
struct exchange {
    struct queue requests;
    bool last_request_queued;
    struct queue replies;
    long http_status;
    bool has_status;
    struct hearsay_status status;
    bool ended;
    bool unseen; /* it ended before the member acted on it, so that any request may be sent again */
};

void exchange_queue(struct exchange *exchange, const ProtobufCMessage *request, bool last);
/* Both end with NUL. */
void exchange_header(struct exchange *exchange, const char *name, const char *value);
/* The stream has closed, with this HTTP/2 error code or 0. */
void exchange_end(struct exchange *exchange, uint32_t http2_error);
/* The next reply, if all of it has arrived. One that cannot be read ends the exchange. */
ProtobufCMessage *exchange_take(struct exchange *exchange, const ProtobufCMessageDescriptor *type);
/* Leaves it as new. */
void exchange_fini(struct exchange *exchange);
