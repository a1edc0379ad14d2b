/* Bytes to and from one address, over TLS or not. */
#pragma once

#include "core/base/error.h"

#include <hearsay/client.h>
#include <openssl/ssl.h>

struct route {
    char address[ADDRESS_SIZE];
    SSL_CTX *tls;            /* borrowed; NULL for plain text */
    const char *server_name; /* borrowed; NULL for the address's host */
};

struct transport {
    int fd;
    SSL *tls;
};

SSL_CTX *transport_tls_new(const struct hearsay_options *options, struct error *error);

/* Call transport_close() even if it fails. */
bool transport_open(struct transport *transport, const struct route *route, instant_ms deadline,
                    struct error *error);
bool transport_write(struct transport *transport, struct bytes data, instant_ms deadline,
                     struct error *error);
/* Returns as socket_read() does. */
ssize_t transport_read(struct transport *transport, uint8_t *out, size_t size, instant_ms deadline,
                       struct error *error);
void transport_close(struct transport *transport);
