/* gRPC as a service sees it. Everything runs on the loop's thread.
 *
 * The transport owns each call. A handler either ends it before returning, or keeps it with rpc_keep() and
 * may then use it until `closed` runs. No function here calls back from inside itself, and those that take
 * a call do nothing once it has ended, so a service may walk its own lists while it sends. */
#pragma once

#include "core/base/arena.h"
#include "hearsay/code.h"
#include "rpc/access.h"

struct rpc_server;
struct rpc_call;

enum rpc_shape {
    RPC_UNARY,
    RPC_SERVER_STREAM,
    RPC_BIDI_STREAM
};

struct rpc_method {
    const char *name; /* as in the .proto file */
    enum rpc_shape shape;
    enum right right;
    /* Runs once, or under RPC_BIDI_STREAM for each message, and then the call ends when the client has no
     * more. `request` is of the method's input type, its strings are UTF-8 with no NUL, and it lasts as long
     * as rpc_arena(). */
    void (*receive)(void *context, struct rpc_call *call, const void *request);
};

/* `service` is protobuf-c's (hearsay__v1__config_service__descriptor), of a file under proto/, which is all
 * that reflection needs. `methods` must outlast the server. A service may be registered in parts. */
void rpc_register(struct rpc_server *server, const ProtobufCServiceDescriptor *service,
                  const struct rpc_method *methods, size_t method_count, void *context);

struct rpc_hooks {
    /* Runs exactly once, however the call ends: by rpc_finish(), cancellation, its deadline, a lost
     * connection or shutdown. The call is gone afterwards. */
    void (*closed)(void *state);
    /* Optional: rpc_backlog() has fallen to 0. */
    void (*drained)(void *state);
};

/* At most once for a call. `hooks` must outlast it. */
void rpc_keep(struct rpc_call *call, const struct rpc_hooks *hooks, void *state);
/* What rpc_keep() was given, or NULL: so a stream's handler knows its first message. */
void *rpc_state(const struct rpc_call *call);

/* Scratch memory, which lasts until the handler or hook that is running returns. */
struct arena *rpc_arena(struct rpc_call *call);
/* True from its end until `closed` runs. */
bool rpc_has_ended(const struct rpc_call *call);
const ProtobufCMessageDescriptor *rpc_reply_type(const struct rpc_call *call);

/* Sends one message of a stream. A call whose backlog is past its limit, or has long stood still, is ended
 * as RESOURCE_EXHAUSTED. A service that has only its latest state to tell should wait for `drained`. */
void rpc_send(struct rpc_call *call, const ProtobufCMessage *message);
/* Bytes that the client has not yet been able to take. */
size_t rpc_backlog(const struct rpc_call *call);
/* Has `drained` run when its connection next writes, or else once the backlog has left. What the hook sends
 * is then as fresh as it can be. */
void rpc_wake(struct rpc_call *call);
/* Sends, and ends the call as OK. */
void rpc_reply(struct rpc_call *call, const ProtobufCMessage *message);
/* Ends the call as OK, after its backlog. */
void rpc_finish(struct rpc_call *call);
/* Ends it with an error, after its backlog. */
[[gnu::format(printf, 3, 4)]]
void rpc_fail(struct rpc_call *call, enum hearsay_code code, const char *format, ...);

/* A message that is packed once and sent to many. Bytes of a string that are not UTF-8 become '?'. */
struct rpc_packet *rpc_pack(const ProtobufCMessage *message);
void rpc_send_packet(struct rpc_call *call, struct rpc_packet *packet);
/* Gives up the maker's hold on it; the calls that are sending it have their own. NULL is allowed. */
void rpc_packet_release(struct rpc_packet *packet);
/* The message's encoding. */
struct bytes rpc_packet_body(const struct rpc_packet *packet);
/* Encodings of one type, end to end, which protobuf reads as their merger. */
struct rpc_packet *rpc_packet_join(const struct bytes *bodies, size_t count);
