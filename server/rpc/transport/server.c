#include "core/base/memory.h"
#include "hub/clock.h"
#include "proto/framing/framing.h"
#include "rpc/transport/listener.h"
#include "rpc/transport/transport.h"

#include <assert.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

struct rpc_limits rpc_default_limits(void)
{
    struct rpc_limits limits = {
        .connections = 4096,
        .calls_per_connection = 1024,
        .calls = 16384,
        .request_size = 1024 * 1024,
        .backlog_size = 4 * 1024 * 1024,
        .held_size = 32 * 1024 * 1024,
        .sweep_ms = 1000,
        .greeting_sweeps = 10,
        .stall_sweeps = 10,
        .ping_sweeps = 30,
        .silence_sweeps = 60,
        .shutdown_grace_ms = 1000,
    };
    /* The bus, the store and the driver must never run out of descriptors. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur / 2 < limits.connections)
        limits.connections = files.rlim_cur / 2;
    return limits;
}

static void on_sweep(evutil_socket_t, short, void *context)
{
    struct rpc_server *server = context;
    upkeep_sweep(server);
    /* With no client, the daemon is not woken. */
    if (!server->connections)
        event_del(server->sweep);
}

struct rpc_server *rpc_server_new(struct event_base *loop, struct hub *hub, const struct access *access,
                                  const struct rpc_limits *limits)
{
    struct rpc_server *server = memory_new(1, sizeof *server);
    *server = (struct rpc_server){
        .loop = loop,
        .hub = hub,
        .access = access,
        .limits = *limits,
        .sweep = event_new(loop, -1, EV_PERSIST, on_sweep, server),
        .scratch = memory_resize(nullptr, OUTPUT_SCRATCH_SIZE, 1),
    };
    return server;
}

static void close_connections(struct rpc_server *server)
{
    while (server->connections)
        connection_free(server->connections);
}

static void free_routes(struct rpc_server *server)
{
    struct route *route = server->routes;
    HASH_CLEAR(hh, server->routes);
    for (struct route *next; route; route = next) {
        next = route->hh.next;
        free(route->path);
        free(route);
    }
}

void rpc_server_free(struct rpc_server *server)
{
    listener_free(server->listener);
    close_connections(server);
    free_routes(server);
    event_free(server->sweep);
    if (server->stop)
        event_free(server->stop);
    arena_fini(&server->arena);
    free(server->services);
    free(server->scratch);
    free(server);
}

static void add_route(struct rpc_server *server, const ProtobufCServiceDescriptor *service,
                      const struct rpc_method *method, void *context)
{
    const ProtobufCMethodDescriptor *declared =
        protobuf_c_service_descriptor_get_method_by_name(service, method->name);
    assert(declared);
    char path[TEXT_SIZE];
    text_format(path, sizeof path, "/%s/%s", service->name, method->name);
    struct route *route = memory_new(1, sizeof *route);
    *route = (struct route){
        .path = memory_copy_text(path),
        .method = method,
        .declared = declared,
        .context = context,
        .calls = hub_counter(server->hub, "hearsay_rpc_calls_total", "gRPC calls begun.", "method", path + 1),
    };
    HASH_ADD_KEYPTR(hh, server->routes, route->path, strlen(route->path), route);
}

void rpc_register(struct rpc_server *server, const ProtobufCServiceDescriptor *service,
                  const struct rpc_method *methods, size_t method_count, void *context)
{
    for (size_t i = 0; i < method_count; i++)
        add_route(server, service, &methods[i], context);
    for (size_t i = 0; i < server->service_count; i++)
        if (server->services[i] == service)
            return;
    server->services = memory_resize(server->services, server->service_count + 1, sizeof(void *));
    server->services[server->service_count++] = service;
}

const ProtobufCServiceDescriptor *rpc_server_service_at(const struct rpc_server *server, size_t index)
{
    return index < server->service_count ? server->services[index] : nullptr;
}

void server_count_error(struct rpc_server *server, enum hearsay_code code)
{
    hub_counter(server->hub, "hearsay_rpc_errors_total", "gRPC calls that did not end as OK.", "code",
                hearsay_code_name(code))
        ->count++;
}

static void count_connection(struct rpc_server *server, const char *outcome)
{
    hub_counter(server->hub, "hearsay_rpc_connections_total", "Connections made to the gRPC listener.",
                "outcome", outcome)
        ->count++;
}

void rpc_server_serve(struct rpc_server *server, struct bufferevent *stream, bool trusted)
{
    if (!upkeep_make_room(server)) {
        count_connection(server, "refused");
        bufferevent_free(stream);
        return;
    }
    count_connection(server, "accepted");
    if (!evtimer_pending(server->sweep, nullptr)) {
        struct timeval period = clock_span(server->limits.sweep_ms);
        event_add(server->sweep, &period);
    }
    connection_open(server, stream, trusted);
}

void server_connection_closed(struct rpc_server *server)
{
    if (!server->connections && server->stop)
        event_active(server->stop, 0, 0);
}

static void on_tcp_accepted(void *context, int fd)
{
    struct rpc_server *server = context;
    rpc_server_serve(server, access_accept(server->access, server->loop, fd, "h2"), false);
}

static void on_unix_accepted(void *context, int fd)
{
    struct rpc_server *server = context;
    rpc_server_serve(server, bufferevent_socket_new(server->loop, fd, BEV_OPT_CLOSE_ON_FREE), true);
}

void rpc_server_listen(struct rpc_server *server, int fd)
{
    listener_free(server->listener);
    server->listener = nullptr;
    int family = 0;
    if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) == 0)
        server->listener =
            listener_new(server->loop, fd, family == AF_UNIX ? on_unix_accepted : on_tcp_accepted, server);
}

void rpc_server_access_changed(struct rpc_server *server)
{
    /* Verifying a certificate takes time, so each connection does it in its own slice. */
    for (struct connection *connection = server->connections; connection; connection = connection->next) {
        connection->judged = false;
        connection_wake(connection);
    }
}

void rpc_server_dismiss_all(struct rpc_server *server, const char *why)
{
    for (struct connection *connection = server->connections; connection; connection = connection->next) {
        for (struct rpc_call *call = connection->calls; call; call = call->next)
            if (call->admitted && call->route->method->shape != RPC_UNARY)
                rpc_fail(call, HEARSAY_UNAVAILABLE, "%s", why);
        connection_dismiss(connection);
    }
}

static void on_stop(evutil_socket_t, short, void *context)
{
    struct rpc_server *server = context;
    close_connections(server);
    event_del(server->stop);
    server->stopped(server->stopped_context);
}

void rpc_server_shut_down(struct rpc_server *server, void (*done)(void *context), void *context)
{
    assert(!server->stop);
    server->stopped = done;
    server->stopped_context = context;
    server->stop = evtimer_new(server->loop, on_stop, server);
    struct timeval grace = clock_span(server->connections ? server->limits.shutdown_grace_ms : 0);
    evtimer_add(server->stop, &grace);
    rpc_server_listen(server, -1);
    rpc_server_dismiss_all(server, "this member is shutting down");
}
