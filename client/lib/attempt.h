/* Trying a request on one address after another. */
#pragma once

#include "client/lib/connection.h"
#include "client/lib/methods.h"

struct hearsay {
    size_t route_count;
    struct route *routes;
    size_t preferred; /* the route that last worked */
    SSL_CTX *tls;
    char *server_name;
    char *authorization;
    uint32_t timeout_ms;
    bool wait_for_ready;
    struct connection *connection; /* kept between calls, or NULL */
};

struct attempts {
    struct hearsay *client;
    instant_ms deadline;
    bool persistent; /* goes round the addresses more than once */
    size_t first;    /* route */
    size_t count;
    struct hearsay_status failure; /* of those made since the first address was last tried */
};

struct attempts attempts_begin(struct hearsay *client);
/* Connects to the next address that answers. NULL, with `status` set, when addresses or time run out. */
struct connection *attempts_connect(struct attempts *attempts, struct hearsay_status *status);
/* Whether a request whose exchange has ended may be sent again. If so, notes why it failed. */
bool attempts_allow_retry(struct attempts *attempts, const struct method *method,
                          const struct exchange *exchange);
