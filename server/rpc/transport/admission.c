/* Whether a call may begin, and go on, by its headers. */
#include "core/base/memory.h"
#include "hub/clock.h"
#include "rpc/transport/transport.h"
#include "rpc/transport/wire.h"

enum {
    PATH_SHOWN_MAX = 200
};

#define LITERAL(text) {(const uint8_t *)(text), sizeof(text) - 1}

static bool bytes_equal(struct bytes one, struct bytes other)
{
    return one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

static void read_method(struct rpc_call *call, struct bytes value)
{
    call->head.is_post = bytes_equal(value, (struct bytes)LITERAL("POST"));
}

static void read_content_type(struct rpc_call *call, struct bytes value)
{
    const uint8_t *parameters = memchr(value.data, ';', value.size);
    if (parameters)
        value.size = (size_t)(parameters - value.data);
    call->head.is_grpc = bytes_equal(value, (struct bytes)LITERAL("application/grpc")) ||
                         bytes_equal(value, (struct bytes)LITERAL("application/grpc+proto"));
}

/* nghttp2 refuses a second :path. */
static void read_path(struct rpc_call *call, struct bytes value)
{
    struct route *route = nullptr;
    HASH_FIND(hh, call->connection->server->routes, value.data, value.size, route);
    call->route = route;
    if (route)
        return;
    call->head.unknown_path = memory_new(PATH_SHOWN_MAX, 1);
    text_format(call->head.unknown_path, PATH_SHOWN_MAX, "%.*s", (int)value.size, value.data);
}

static void read_timeout(struct rpc_call *call, struct bytes value)
{
    duration_ms timeout = 0;
    call->head.bad_timeout = !wire_read_timeout(value, &timeout);
    /* One more, because the clock counts whole milliseconds and the deadline must not come early. */
    call->deadline = clock_now() + timeout + (timeout > 0);
}

static void read_authorization(struct rpc_call *call, struct bytes value)
{
    static const char scheme[] = "bearer ";
    size_t start = strlen(scheme);
    if (value.size <= start || strncasecmp((const char *)value.data, scheme, start) != 0)
        return;
    while (start < value.size && value.data[start] == ' ')
        start++;
    call->head.has_token = true;
    call->head.token = access_digest((struct bytes){value.data + start, value.size - start});
}

void admission_read_header(struct rpc_call *call, struct bytes name, struct bytes value)
{
    static const struct {
        struct bytes name;
        void (*read)(struct rpc_call *call, struct bytes value);
    } readers[] = {
        {LITERAL(":method"), read_method},
        {LITERAL(":path"), read_path},
        {LITERAL("content-type"), read_content_type},
        {LITERAL("grpc-timeout"), read_timeout},
        {LITERAL("authorization"), read_authorization},
    };
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (bytes_equal(name, readers[i].name))
            readers[i].read(call, value);
}

static void judge_call(struct rpc_call *call)
{
    struct connection *connection = call->connection;
    enum right by_token = call->head.has_token
                              ? access_right_of_token(connection->server->access, &call->head.token)
                              : RIGHT_NONE;
    enum right right = by_token > connection->right ? by_token : connection->right;
    connection->served |= right != RIGHT_NONE;
    call->admitted = right >= call->route->method->right;
    if (call->admitted)
        return;
    if (right != RIGHT_NONE)
        rpc_fail(call, HEARSAY_PERMISSION_DENIED, "%s needs admin rights, and this credential is read-only",
                 call->route->method->name);
    else if (call->head.has_token)
        rpc_fail(call, HEARSAY_UNAUTHENTICATED, "this member does not know the token");
    else
        rpc_fail(call, HEARSAY_UNAUTHENTICATED,
                 "this member needs a token (authorization: Bearer TOKEN), or a client certificate that its "
                 "api: settings name");
}

void admission_judge(struct connection *connection)
{
    connection->judged = true;
    connection->right = connection->trusted
                            ? RIGHT_ADMIN
                            : access_right_of_peer(connection->server->access, connection->stream);
    for (struct rpc_call *call = connection->calls; call; call = call->next)
        if (!call->ended && call->admitted)
            judge_call(call);
}

void admission_decide(struct rpc_call *call)
{
    const struct rpc_server *server = call->connection->server;
    if (call->ended)
        return;
    if (call->route)
        call->route->calls->count++;
    if (call->head.too_large)
        rpc_fail(call, HEARSAY_RESOURCE_EXHAUSTED, "the request's metadata is too large");
    else if (!call->head.is_post)
        call_refuse(call, "405");
    else if (!call->head.is_grpc)
        call_refuse(call, "415");
    else if (!call->route)
        rpc_fail(call, HEARSAY_UNIMPLEMENTED, "there is no method %s",
                 call->head.unknown_path ? call->head.unknown_path : "with no name");
    else if (call->head.bad_timeout)
        rpc_fail(call, HEARSAY_INTERNAL, "the grpc-timeout header is malformed");
    else if (call->connection->dismissed)
        rpc_fail(call, HEARSAY_UNAVAILABLE, "this connection is closing");
    else if (server->call_count > server->limits.calls)
        rpc_fail(call, HEARSAY_RESOURCE_EXHAUSTED, "this member is at its limit of %zu open calls",
                 server->limits.calls);
    else
        judge_call(call);
}
