/* A server with no sockets, and HTTP/2 clients for it that can misbehave. */
#pragma once

#include "hearsay/v1/membership.pb-c.h"
#include "rpc/transport/server.h"

#include <nghttp2/nghttp2.h>

enum {
    NO_STATUS = -1,
    EXCHANGES_MAX = 2048,
    PEERS_MAX = 8
};

#define HEADERS(...) ((const char *const[]){__VA_ARGS__, nullptr})
#define MEMBERSHIP "/hearsay.v1.MembershipService/"

/* One call, as its client sees it. */
struct exchange {
    struct peer *peer;
    int32_t stream_id;
    struct evbuffer *unsent;
    bool keep_open;
    struct evbuffer *received;
    int http_status;
    int status; /* or NO_STATUS */
    char message[4 * TEXT_SIZE];
    uint32_t reset_code;
    size_t owed_window;
    bool closed;
};

struct peer {
    struct bufferevent *stream;
    nghttp2_session *session;
    bool deaf;   /* it reads nothing, not even a PING */
    bool stingy; /* it reads, but grants no more window */
    bool pinged;
    bool told_to_go;
    bool hung_up;
    size_t exchange_count;
    struct exchange exchanges[EXCHANGES_MAX];
};

struct rig {
    struct event_base *loop;
    struct hub *hub;
    struct access *access;
    struct rpc_server *server;
    bool stopped;
    size_t peer_count;
    struct peer *peers[PEERS_MAX];
    struct arena arena;
};

extern struct rig rig;

/* The defaults, but with no time limit that a slow machine could reach. */
struct rpc_limits rig_patient_limits(void);
/* `api` may be NULL, for no credentials. */
void rig_start(const struct rpc_limits *limits, const struct api_settings *api);
/* Sets `stopped` when it is done. */
void rig_shut_down(void);
void rig_stop(void);
/* Runs the server and every peer until nothing more happens at once. */
void rig_settle(void);
/* Also lets timers run. */
void rig_run_until(const bool *condition);

struct peer *peer_new(void);
/* Grants the window that it held back while `stingy`. */
void peer_relent(struct peer *peer);

/* `headers` holds names and values, which add to or replace the usual ones, and ends with NULL. */
struct exchange *exchange_open(struct peer *peer, const char *path, const char *const *headers);
void exchange_write(struct exchange *exchange, const void *bytes, size_t size);
void exchange_send(struct exchange *exchange, const ProtobufCMessage *message);
void exchange_half_close(struct exchange *exchange);
void exchange_cancel(struct exchange *exchange);
/* Opens, sends, half-closes and settles. */
struct exchange *exchange_call(struct peer *peer, const char *path, const ProtobufCMessage *request,
                               const char *const *headers);
/* The next whole message, or NULL. It lasts until rig_stop(). */
void *exchange_read(struct exchange *exchange, const ProtobufCMessageDescriptor *type);
