/* Connections, and the limits on them. */
#include "core/base/memory.h"
#include "hub/clock.h"
#include "mesh/sentinel/client.h"
#include "rpc/transport/listener.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

enum {
    CLIENTS_MAX = 10000,
    DESCRIPTOR_SHARE = 8, /* the bus and the API need the rest */
    AUTH_TIMEOUT_MS = 10000,
    WRITE_TIMEOUT_MS = 30000,
    UNSENT_PAUSE = 32 * 1024,     /* past this it waits for the client to read */
    UNSENT_MAX = 2 * 1024 * 1024, /* which only events can reach */
};

static void client_free(struct client *client)
{
    DL_DELETE(client->sentinel->clients, client);
    client->sentinel->client_count--;
    if (client->command)
        hub_abandon(client->command);
    event_free(client->timer);
    bufferevent_free(client->connection);
    free(client->topics);
    free(client);
}

void client_judge(struct client *client)
{
    const struct access *access = client->sentinel->access;
    enum right by_token = client->has_token ? access_right_of_token(access, &client->token) : RIGHT_NONE;
    enum right by_peer = access_right_of_peer(access, client->connection);
    client->right = by_token > by_peer ? by_token : by_peer;
    client->judged = true;
}

void client_hold(struct client *client, instant_ms until)
{
    struct timeval wait = clock_until(until);
    client->held = true;
    evtimer_add(client->timer, &wait);
}

static size_t unsent(const struct client *client)
{
    return evbuffer_get_length(bufferevent_get_output(client->connection));
}

/* Takes it from `input`, unless it is held. Returns whether there may be another. */
static bool run_next_request(struct client *client, struct bytes *input)
{
    struct resp_request request;
    struct error error;
    enum resp_result result = resp_parse(*input, &request, &error);
    if (result == RESP_MALFORMED) {
        resp_line(&client->writer, "-ERR Protocol error: %s", error.text);
        client->closing = true;
    }
    if (result != RESP_COMPLETE)
        return false;
    if (!client->judged)
        client_judge(client);
    if (request.count > 0)
        client_run(client, &request);
    if (!client->held)
        *input = (struct bytes){input->data + request.size, input->size - request.size};
    return true;
}

/* Whether it stopped before the end of the input. */
static bool run_requests(struct client *client)
{
    struct evbuffer *buffer = bufferevent_get_input(client->connection);
    size_t size = evbuffer_get_length(buffer), queued = unsent(client);
    struct bytes input = {evbuffer_pullup(buffer, -1), size};
    bool more = true;
    client->now = clock_now();
    while (more && !client->closing && !client->command && !client->held &&
           queued + client->writer.out->size < UNSENT_PAUSE)
        more = run_next_request(client, &input);
    evbuffer_drain(buffer, size - input.size);
    return more;
}

/* Writing at once saves a turn of the loop and two changes to its poll set. */
static void flush(struct client *client)
{
    struct bufferevent *connection = client->connection;
    struct resp_output *out = client->writer.out;
    int fd = bufferevent_getfd(connection);
    bool at_once = fd >= 0 && !bufferevent_openssl_get_ssl(connection) && unsent(client) == 0 &&
                   out->size > 0 && out->size < UNSENT_PAUSE;
    ssize_t result = at_once ? send(fd, out->data, out->size, MSG_NOSIGNAL) : 0;
    size_t sent = result > 0 ? (size_t)result : 0;
    if (sent < out->size)
        bufferevent_write(connection, out->data + sent, out->size - sent);
    out->size = 0;
}

void client_resume(struct client *client)
{
    bool more = run_requests(client);
    flush(client);
    /* Input is taken only when the last has been answered, which bounds it. */
    bool reading = bufferevent_get_enabled(client->connection) & EV_READ;
    bool wanted = !more && !client->closing;
    if (reading != wanted)
        (wanted ? bufferevent_enable : bufferevent_disable)(client->connection, EV_READ);
    if (client->closing ? unsent(client) == 0 : unsent(client) > UNSENT_MAX)
        client_free(client);
}

static void on_ready(struct bufferevent *, void *context)
{
    client_resume(context);
}

static void on_event(struct bufferevent *, short what, void *context)
{
    struct client *client = context;
    if (what & BEV_EVENT_CONNECTED) {
        client_judge(client);
    } else if ((what & BEV_EVENT_EOF) && (what & BEV_EVENT_READING) && unsent(client) > 0) {
        client->closing = true;
        client_resume(client);
    } else {
        client_free(client);
    }
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct client *client = context;
    const struct access *access = client->sentinel->access;
    bool stranger = client->judged ? client->right == RIGHT_NONE
                                   : access_has_credentials(access) || access_has_tls(access);
    client->held = false;
    if (stranger)
        client_free(client);
    else
        client_resume(client);
}

void sentinel_serve(struct sentinel *sentinel, struct bufferevent *connection)
{
    struct client *client = memory_new(1, sizeof *client);
    *client = (struct client){
        .sentinel = sentinel,
        .connection = connection,
        .writer = {&sentinel->replies, false},
        .id = ++sentinel->last_client_id,
        .timer = evtimer_new(sentinel->loop, on_timer, client),
    };
    DL_APPEND(sentinel->clients, client);
    sentinel->client_count++;
    struct timeval to_authenticate = clock_span(AUTH_TIMEOUT_MS);
    struct timeval to_write = clock_span(WRITE_TIMEOUT_MS);
    evtimer_add(client->timer, &to_authenticate);
    bufferevent_set_timeouts(connection, nullptr, &to_write);
    bufferevent_setcb(connection, on_ready, on_ready, on_event, client);
    bufferevent_enable(connection, EV_READ);
}

/* A client that has never been heard, or has no right, gives way to a new one. */
static bool make_room(struct sentinel *sentinel)
{
    if (sentinel->client_count < sentinel->client_limit)
        return true;
    sentinel->refused->count++;
    for (struct client *client = sentinel->clients; client; client = client->next) {
        if (client->right == RIGHT_NONE) {
            client_free(client);
            return true;
        }
    }
    return false;
}

static void on_accepted(void *context, int fd)
{
    static const char full[] = "-ERR max number of clients reached\r\n";
    struct sentinel *sentinel = context;
    if (!make_room(sentinel)) {
        if (!access_has_tls(sentinel->access))
            send(fd, full, sizeof full - 1, MSG_NOSIGNAL);
        close(fd);
        return;
    }
    /* A subscriber says nothing for days, so only this finds one whose host has gone. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    sentinel_serve(sentinel, access_accept(sentinel->access, sentinel->loop, fd, nullptr));
}

static void on_routes_settled(void *context)
{
    struct sentinel *sentinel = context;
    for (struct client *client = sentinel->clients; client; client = client->next)
        if (client->held)
            event_active(client->timer, EV_TIMEOUT, 0);
}

static size_t client_limit(void)
{
    struct rlimit descriptors = {};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t share = descriptors.rlim_cur / DESCRIPTOR_SHARE;
    return share < CLIENTS_MAX ? share : CLIENTS_MAX;
}

struct sentinel *sentinel_new(struct event_base *loop, struct hub *hub, struct routes *routes,
                              const struct access *access)
{
    struct sentinel *sentinel = memory_new(1, sizeof *sentinel);
    *sentinel = (struct sentinel){
        .loop = loop,
        .hub = hub,
        .routes = routes,
        .access = access,
        .follower = {publish_move, on_routes_settled, sentinel, nullptr},
        .client_limit = client_limit(),
        .commands = hub_counter(hub, "hearsay_sentinel_commands_total", "Commands from Sentinel clients.",
                                nullptr, nullptr),
        .refused = hub_counter(hub, "hearsay_sentinel_refused_connections_total",
                               "Sentinel connections closed because there were too many.", nullptr, nullptr),
    };
    routes_listen(routes, &sentinel->follower);
    return sentinel;
}

void sentinel_listen(struct sentinel *sentinel, int fd)
{
    for (struct client *client = sentinel->clients, *next; client; client = next) {
        next = client->next;
        client_free(client);
    }
    listener_free(sentinel->listener);
    sentinel->listener = fd < 0 ? nullptr : listener_new(sentinel->loop, fd, on_accepted, sentinel);
}

void sentinel_access_changed(struct sentinel *sentinel)
{
    for (struct client *client = sentinel->clients, *next; client; client = next) {
        next = client->next;
        bool had_right = client->right != RIGHT_NONE;
        if (client->judged)
            client_judge(client);
        if ((had_right && client->right == RIGHT_NONE) ||
            (access_has_tls(sentinel->access) && !bufferevent_openssl_get_ssl(client->connection)))
            client_free(client);
    }
}

void sentinel_free(struct sentinel *sentinel)
{
    sentinel_listen(sentinel, -1);
    free(sentinel->replies.data);
    free(sentinel);
}
