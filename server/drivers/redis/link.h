/* One connection to a server, over TCP or TLS, which answers batches in the order they were sent. */
#pragma once

#include "drivers/redis/batch.h"
#include "hub/net.h"

#include <openssl/types.h>

#define PROTECTED_MODE                                                                              \
    "it is in protected mode, which shuts out other hosts: give it a password and set the shard's " \
    "password_file, or set protected-mode no"

struct tls_settings;
struct redis_link;

enum loss {
    LOSS_BROKEN,   /* it proves nothing */
    LOSS_REJECTED, /* the server runs, and will not work with us */
    LOSS_EXITED    /* nothing listens at any of its addresses */
};

/* Neither is called from inside a call to the link. Both may close it. */
struct link_handlers {
    /* The batch is freed afterwards. */
    void (*answered)(void *context, struct redis_link *link, const struct batch *batch);
    /* The link is of no more use. */
    void (*broken)(void *context, struct redis_link *link, enum loss loss, const char *cause);
};

struct link_target {
    struct resolved resolved; /* at least one address */
    SSL_CTX *tls;             /* or NULL */
    char server_name[ADDRESS_SIZE];
};

SSL_CTX *redis_link_tls_new(const struct tls_settings *settings, struct error *error);

struct redis_link *redis_link_open(struct event_base *loop, const struct link_target *target,
                                   const struct link_handlers *handlers, void *context);
/* Takes the batch. */
void redis_link_send(struct redis_link *link, struct batch *batch);
/* What has not reached the server yet never will. NULL is allowed. */
void redis_link_close(struct redis_link *link);
