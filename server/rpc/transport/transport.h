/* What the files of the transport share.
 *
 * A server owns its connections, and a connection its calls. Services only queue output and mark calls as
 * ready. All else happens in connection.c's work(), which runs straight from the loop: only there is nghttp2
 * driven, a service called back, or a call or connection freed. */
#pragma once

#include "hub/hub.h"
#include "rpc/transport/server.h"

#include <nghttp2/nghttp2.h>
#include <uthash.h>

enum {
    /* A connection with this much unsent is neither read from nor given more. */
    OUTPUT_SIZE_MAX = 64 * 1024,
    /* The most that nghttp2 hands over at once is a frame of 16 KiB and its header. */
    OUTPUT_SCRATCH_SIZE = OUTPUT_SIZE_MAX + 17 * 1024,
    /* Roughly what each takes, nghttp2's part included. */
    CONNECTION_SIZE = 16 * 1024,
    CALL_SIZE = 1024,
};

struct route {
    char *path; /* "/hearsay.v1.ConfigService/GetConfig" */
    const struct rpc_method *method;
    const ProtobufCMethodDescriptor *declared;
    void *context;
    struct counter *calls;
    UT_hash_handle hh;
};

struct rpc_packet {
    size_t holders; /* its maker, and the calls that are sending it */
    size_t senders;
    size_t size;
    uint8_t bytes[]; /* the prefix, then the message */
};

/* What the request's headers said. */
struct request_head {
    size_t size;
    bool too_large;
    bool is_post;
    bool is_grpc;
    bool bad_timeout;
    bool has_token;
    struct token_digest token;
    char *unknown_path; /* set if there is no route */
};

struct call_input {
    uint8_t *data;
    size_t capacity;
    size_t size;
    size_t taken;   /* by the handler */
    size_t checked; /* the end of the last message whose prefix has come, which may lie beyond `size` */
    bool ended;
};

struct call_output {
    struct queued_packet *queue;
    size_t sent; /* of the first in the queue */
    size_t backlog;
    bool begun;   /* the headers are submitted */
    bool drained; /* and the service has yet to hear of it */
    bool reset;
};

struct rpc_call {
    struct rpc_call *prev, *next;
    struct rpc_call *ready_prev, *ready_next; /* ready_prev is set while it is in the ready list */
    struct connection *connection;
    int32_t stream_id;
    struct request_head head;
    const struct route *route;
    bool admitted;
    instant_ms deadline;
    struct event *timer;
    struct call_input input;
    struct call_output output;
    unsigned stalled_sweeps;
    const struct rpc_hooks *hooks; /* until `closed` has run */
    void *state;
    bool ended;
    enum hearsay_code code;
    char *message; /* percent-encoded */
};

struct connection {
    struct connection *prev, *next;
    struct rpc_server *server;
    struct bufferevent *stream;
    int plain_fd; /* the socket, if it carries no TLS; else -1 */
    nghttp2_session *session;
    struct event *work;
    struct rpc_call *calls;
    struct rpc_call *ready; /* that have something to tell their service */
    size_t held;            /* with each shared packet counted in full */
    size_t residue;         /* the part of `held` that only closing it frees */
    size_t ended_count;     /* of its calls, which last until their status is sent */
    unsigned quiet_sweeps;
    bool trusted;
    bool greeted; /* it has sent a frame */
    bool served;  /* it has shown a credential that gives some right */
    bool judged;  /* `right` follows the access rules in force */
    enum right right;
    bool has_more_frames; /* nghttp2 may have, for which there was no room */
    bool working;
    bool dismissed; /* it may begin no more calls */
    bool doomed;    /* to be closed at its next work() */
};

struct rpc_server {
    struct event_base *loop;
    struct hub *hub;
    const struct access *access;
    struct rpc_limits limits;
    struct route *routes;
    size_t service_count;
    const ProtobufCServiceDescriptor **services;
    struct listener *listener;
    struct connection *connections;
    size_t connection_count; /* of those that are not doomed */
    size_t call_count;       /* of those that have not ended */
    size_t held;
    size_t peak_footprint; /* since memory was last returned to the system */
    struct event *sweep;
    struct event *stop; /* set once it is shutting down */
    void (*stopped)(void *context);
    void *stopped_context;
    struct arena arena;
    uint8_t *scratch; /* of OUTPUT_SCRATCH_SIZE */
};

/* server.c */
void server_count_error(struct rpc_server *server, enum hearsay_code code);
void server_connection_closed(struct rpc_server *server);

/* upkeep.c */
void upkeep_sweep(struct rpc_server *server);
/* False if every connection is in use. */
bool upkeep_make_room(struct rpc_server *server);
/* Cuts off calls, those of the greediest connection first, until memory is within its limit. */
void upkeep_relieve(struct rpc_server *server);

/* connection.c */
void connection_open(struct rpc_server *server, struct bufferevent *stream, bool trusted);
void connection_wake(struct connection *connection);
/* Sends GOAWAY. The connection closes once its calls have ended. */
void connection_dismiss(struct connection *connection);
void connection_doom(struct connection *connection);
void connection_free(struct connection *connection);

/* session.c */
nghttp2_session *http2_session_new(struct connection *connection);

/* call.c */
struct rpc_call *call_new(struct connection *connection, int32_t stream_id);
void call_free(struct rpc_call *call);
void call_check_deadline(struct rpc_call *call);
/* Ends it with no gRPC status, for a request that is not gRPC. */
void call_refuse(struct rpc_call *call, const char *http_status);
void call_make_ready(struct rpc_call *call);
/* Takes it off the ready list, and tells its service one thing. */
void call_run(struct rpc_call *call);
/* Ends it as RESOURCE_EXHAUSTED if it has not ended, and releases all that it holds. */
void call_cut_off(struct rpc_call *call, const char *why);

/* admission.c */
void admission_read_header(struct rpc_call *call, struct bytes name, struct bytes value);
/* Once the headers are complete: ends the call unless it may go on. */
void admission_decide(struct rpc_call *call);
/* Works out the connection's right, and ends the calls that have lost theirs. */
void admission_judge(struct connection *connection);

/* request.c */
void request_take(struct rpc_call *call, struct bytes data);
void request_end(struct rpc_call *call);
/* Whether the client owes the rest of a message. */
bool request_is_incomplete(const struct rpc_call *call);
bool request_has_message(const struct rpc_call *call);
/* Hands the next message to the method. */
void request_deliver(struct rpc_call *call);
void request_drop(struct rpc_call *call);

/* response.c */
/* Sends the status of a call that has just ended, after its backlog. */
void response_end(struct rpc_call *call);
void response_refuse(struct rpc_call *call, const char *http_status);
void response_drop(struct rpc_call *call);
