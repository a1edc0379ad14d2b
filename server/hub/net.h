/* Addresses as users write them: host:port, [IPv6]:port, and for a listener also unix:PATH. */
#pragma once

#include "core/base/error.h"

#include <netinet/in.h>

struct event_base;

enum {
    IP_TEXT_SIZE = 64, /* IPv6 with a scope */
    RESOLVED_MAX = 4
};

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
    socklen_t size;
    char ip[IP_TEXT_SIZE]; /* with no brackets */
    uint16_t port;
};

/* IPv4 comes first, so that a listener and its clients agree on what "localhost" means. */
struct resolved {
    size_t count; /* 0: it failed, and `error` says why */
    struct endpoint endpoints[RESOLVED_MAX];
    struct error error;
};

/* `host` gets no brackets. */
bool net_split(const char *address, char host[ADDRESS_SIZE], uint16_t *port, struct error *error);
void net_join(char address[ADDRESS_SIZE], const char *host, uint16_t port);

/* Resolves off the loop. `done` runs once, at PRIORITY_PROTOCOL and never from inside this call, unless the
 * lookup is cancelled first. A numeric address is answered in the same loop turn. When the resolver fails
 * or takes more than a few milliseconds, a name that has resolved before gets its last answer. */
struct lookup *net_resolve(struct event_base *loop, const char *address,
                           void (*done)(void *context, const struct resolved *), void *context);
/* NULL is allowed. */
void net_cancel(struct lookup *lookup);
/* Blocks on a host name: for start-up. */
bool net_resolve_now(const char *address, struct resolved *resolved);

/* A non-blocking, listening socket, or -1. Accepted TCP connections inherit TCP_NODELAY. A unix socket is
 * open to its owner alone, and replaces one that a dead process left behind. Blocks on a host name. */
int net_listen(const char *address, struct error *error);
/* "cannot listen on ADDRESS: why, and what to do", for an errno. Returns false. */
bool net_listen_failed(struct error *error, const char *address, int cause);
