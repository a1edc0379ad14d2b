/* The gRPC transport as its host sees it: api.c, a test or a fuzz target. */
#pragma once

#include "rpc/rpc.h"

struct hub;

struct rpc_limits {
    size_t connections;            /* at the limit, the idlest one with no call makes room */
    uint32_t calls_per_connection; /* further ones wait in the client */
    size_t calls;                  /* on all connections */
    size_t request_size;           /* of one message */
    size_t backlog_size;           /* of one stream */
    size_t held_size;              /* of all requests and replies in memory */
    duration_ms sweep_ms;          /* the unit of the four below, so that a pause of ours counts once */
    unsigned greeting_sweeps;      /* to finish TLS and begin HTTP/2 */
    unsigned stall_sweeps;         /* that a backlog, or half a request, may stand still */
    unsigned ping_sweeps;          /* of silence before a PING */
    unsigned silence_sweeps;       /* of silence before the connection is closed */
    duration_ms shutdown_grace_ms;
};

struct rpc_limits rpc_default_limits(void);

/* `hub` keeps the counters. It and `access` must outlast the server. */
struct rpc_server *rpc_server_new(struct event_base *loop, struct hub *hub, const struct access *access,
                                  const struct rpc_limits *limits);
/* Runs `closed` for every call that is kept. */
void rpc_server_free(struct rpc_server *server);

/* Takes over a listening socket, in place of the last one. -1 stops listening. A unix socket is guarded by
 * its file's mode, so its clients are admins and use no TLS. */
void rpc_server_listen(struct rpc_server *server, int fd);
/* Takes over a connection of any kind, such as one end of a bufferevent pair. */
void rpc_server_serve(struct rpc_server *server, struct bufferevent *stream, bool trusted);
/* Judges every call again, after access_replace(). */
void rpc_server_access_changed(struct rpc_server *server);
/* Ends every stream as UNAVAILABLE, and has each client connect afresh once its other calls have ended. */
void rpc_server_dismiss_all(struct rpc_server *server, const char *why);
/* As api_shut_down(). */
void rpc_server_shut_down(struct rpc_server *server, void (*done)(void *context), void *context);

/* The services registered, in that order. NULL past the last. */
const ProtobufCServiceDescriptor *rpc_server_service_at(const struct rpc_server *server, size_t index);
