#include "mesh/http/http.h"

#include "config/address.h"
#include "core/base/memory.h"
#include "hub/task.h"
#include "mesh/http/metrics.h"
#include "mesh/http/page.h"
#include "mesh/routes.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONNECTIONS_MAX = 128,
    HEADERS_SIZE_MAX = 16 * 1024,
    BODY_SIZE_MAX = 1024,
    INPUT_SIZE_MAX = 2 * HEADERS_SIZE_MAX,
    IDLE_TIMEOUT_S = 75,
    STATUS_FORBIDDEN = 403,
};

#define TEXT "text/plain; charset=utf-8"

struct http {
    struct event_base *loop;
    struct hub *hub;
    struct evhttp *server;
    struct evhttp_bound_socket *socket;
    struct metrics *metrics;
    bool page_is_public;
    size_t connection_count;
    struct evhttp_connection *connections[CONNECTIONS_MAX]; /* oldest first */
    struct bufferevent *newcomer;                           /* not among them yet */
    struct task *admitted;
};

struct resource {
    const char *path;
    const char *type;
    bool of_page;
    /* Returns the status. */
    int (*write)(const struct http *http, struct evbuffer *body);
    const void *text; /* of one that never changes */
};

static int verdict(struct evbuffer *body, bool good, const char *yes, const char *no)
{
    evbuffer_add_printf(body, "%s\n", good ? yes : no);
    return good ? HTTP_OK : HTTP_SERVUNAVAIL;
}

static int write_primary(const struct http *http, struct evbuffer *body)
{
    return verdict(body, self_is_primary(http->hub), "primary", "not the primary");
}

static int write_replica(const struct http *http, struct evbuffer *body)
{
    return verdict(body, self_is_replica(http->hub), "replica",
                   "not a replica that streams from the primary");
}

static int write_ready(const struct http *http, struct evbuffer *body)
{
    const struct node *node = hub_node(http->hub);
    struct cluster_view cluster;
    view_cluster(node, &cluster);
    if (view_self(node)->status > STATUS_NORMAL)
        return verdict(body, false, "", member_status_name(view_self(node)->status));
    if (!cluster.config_version)
        return verdict(body, false, "", "it has not founded or joined a cluster yet");
    return verdict(body, cluster.in_touch, "ready", "it is cut off from the other members");
}

static int write_metrics(const struct http *http, struct evbuffer *body)
{
    metrics_write(http->metrics, body);
    return HTTP_OK;
}

static int write_status(const struct http *http, struct evbuffer *body)
{
    page_write_status(http->hub, body);
    return HTTP_OK;
}

static const struct resource resources[] = {
    {"/primary", TEXT, .write = write_primary},
    {"/replica", TEXT, .write = write_replica},
    {"/healthz", TEXT, .text = "ok\n"},
    {"/readyz", TEXT, .write = write_ready},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .write = write_metrics},
    {"/", "text/html; charset=utf-8", true, .text = page_html},
    {"/page.css", "text/css; charset=utf-8", true, .text = page_css},
    {"/page.js", "text/javascript; charset=utf-8", true, .text = page_js},
    {"/status.json", "application/json", true, .write = write_status},
};

static const struct resource *find_resource(struct evhttp_request *request)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    for (size_t i = 0; path && i < COUNT_OF(resources); i++)
        if (strcmp(path, resources[i].path) == 0)
            return &resources[i];
    return nullptr;
}

static bool host_is_local(const char *host)
{
    char address[ADDRESS_SIZE];
    const char *mapped = "::ffff:";
    host += strncmp(host, mapped, strlen(mapped)) == 0 ? strlen(mapped) : 0;
    text_format(address, sizeof address, host[0] != '[' && strchr(host, ':') ? "[%s]:1" : "%s:1", host);
    return strcmp(host, "unix") != 0 && address_is_local(address);
}

/* The Host header counts too: a web site can point its own name at 127.0.0.1, and so read local servers. */
static bool comes_from_this_host(struct evhttp_request *request)
{
    char *peer;
    ev_uint16_t port;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &peer, &port);
    const char *host = evhttp_request_get_host(request);
    return host_is_local(peer) && (!host || host_is_local(host));
}

static int write_body(const struct http *http, struct evhttp_request *request, const char **type)
{
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    const struct resource *resource = find_resource(request);
    if (!resource) {
        evbuffer_add_printf(body,
                            "not found; there are /primary, /replica, /healthz, /readyz, /metrics and /\n");
        return HTTP_NOTFOUND;
    }
    if (resource->of_page && !http->page_is_public && !comes_from_this_host(request)) {
        evbuffer_add_printf(body,
                            "the status page is shown only at localhost: have http listen on 0.0.0.0 or "
                            "127.0.0.1 and use an SSH tunnel, or set api: {public_status_page: true}\n");
        return STATUS_FORBIDDEN;
    }
    *type = resource->type;
    if (resource->write)
        return resource->write(http, body);
    evbuffer_add(body, resource->text, strlen(resource->text));
    return HTTP_OK;
}

static void on_request(struct evhttp_request *request, void *context)
{
    const char *type = TEXT;
    int status = write_body(context, request, &type);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    if (strcmp(type, TEXT) != 0) {
        evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
        evhttp_add_header(
            headers, "Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:");
    }
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(evhttp_request_get_output_buffer(request), SIZE_MAX);
    evhttp_send_reply(request, status, nullptr, nullptr);
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
    struct http *http = context;
    size_t kept = 0;
    for (size_t i = 0; i < http->connection_count; i++)
        if (http->connections[i] != connection)
            http->connections[kept++] = http->connections[i];
    http->connection_count = kept;
}

/* evhttp neither limits its connections nor announces one. It does ask for each one's bufferevent, whose
 * callbacks then lead to it. The oldest gives way, so that idle ones cannot keep a health check out. */
static void count_newcomer(void *context)
{
    struct http *http = context;
    void *connection = nullptr;
    if (!http->newcomer)
        return;
    bufferevent_getcb(http->newcomer, nullptr, nullptr, nullptr, &connection);
    bufferevent_decref(http->newcomer);
    http->newcomer = nullptr;
    if (!connection)
        return;
    if (http->connection_count == CONNECTIONS_MAX)
        evhttp_connection_free(http->connections[0]);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): on_closed() has made room
    http->connections[http->connection_count++] = connection;
    evhttp_connection_set_closecb(connection, on_closed, http);
}

static struct bufferevent *admit(struct event_base *loop, void *context)
{
    struct http *http = context;
    count_newcomer(http);
    http->newcomer = bufferevent_socket_new(loop, -1, 0);
    bufferevent_setwatermark(http->newcomer, EV_READ, 0, INPUT_SIZE_MAX);
    bufferevent_incref(http->newcomer);
    /* Before any event of its own: a bufferevent that outlived its socket would spoil the next one's. */
    task_soon(http->admitted);
    return http->newcomer;
}

struct http *http_new(struct event_base *loop, struct hub *hub)
{
    struct http *http = memory_new(1, sizeof *http);
    http->loop = loop;
    http->hub = hub;
    http->metrics = metrics_new(hub);
    http->admitted = task_new(loop, count_newcomer, http);
    http->server = evhttp_new(loop);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_OPTIONS);
    evhttp_set_max_headers_size(http->server, HEADERS_SIZE_MAX);
    evhttp_set_max_body_size(http->server, BODY_SIZE_MAX);
    evhttp_set_timeout(http->server, IDLE_TIMEOUT_S);
    evhttp_set_bevcb(http->server, admit, http);
    evhttp_set_gencb(http->server, on_request, http);
    return http;
}

void http_free(struct http *http)
{
    count_newcomer(http);
    evhttp_free(http->server);
    task_free(http->admitted);
    metrics_free(http->metrics);
    free(http);
}

void http_listen(struct http *http, int fd)
{
    if (http->socket)
        evhttp_del_accept_socket(http->server, http->socket);
    http->socket = nullptr;
    if (fd >= 0)
        http->socket = evhttp_bind_listener(
            http->server, evconnlistener_new(http->loop, nullptr, nullptr,
                                             LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd));
}

void http_publish_page(struct http *http, bool public)
{
    http->page_is_public = public;
}
