#include "drivers/redis/link.h"

#include "config/settings.h"
#include "core/base/memory.h"
#include "hub/hub.h"
#include "hub/tls.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <unistd.h>

struct redis_link {
    struct event_base *loop;
    struct link_target target;
    const struct link_handlers *handlers;
    void *context;

    /* We connect by hand, because a TLS bufferevent does not say reliably why it could not. */
    struct event *connecting;
    size_t tried;
    int connect_error; /* ECONNREFUSED only while every address has refused */
    struct bufferevent *stream;

    redisReader *reader;
    struct batch *queue;
    bool dispatching, closed;
};

SSL_CTX *redis_link_tls_new(const struct tls_settings *settings, struct error *error)
{
    struct tls_files files = {settings->ca_file, settings->cert_file, settings->key_file};
    SSL_CTX *tls = tls_client_new(&files, error);
    if (!tls)
        error_wrap(error, "cannot set up TLS to Redis");
    return tls;
}

static void stop_connecting(struct redis_link *link)
{
    if (!link->connecting)
        return;
    int descriptor = event_get_fd(link->connecting);
    event_free(link->connecting);
    link->connecting = nullptr;
    if (descriptor >= 0)
        close(descriptor);
}

void redis_link_close(struct redis_link *link)
{
    if (!link)
        return;
    link->closed = true;
    if (link->dispatching)
        return;
    stop_connecting(link);
    if (link->stream)
        bufferevent_free(link->stream);
    for (struct batch *next; link->queue; link->queue = next) {
        next = link->queue->next;
        batch_free(link->queue);
    }
    redisReaderFree(link->reader);
    SSL_CTX_free(link->target.tls);
    free(link);
}

static bool dispatch(struct redis_link *link, struct error *error)
{
    while (!link->closed) {
        struct batch *batch = link->queue;
        if (!batch)
            return link->reader->pos == link->reader->len ||
                   error_set(error, "it speaks without being asked");
        if (!batch_collect(batch, link->reader, error))
            return false;
        if (batch->answered < batch->count)
            break;
        link->queue = batch->next;
        link->handlers->answered(link->context, link, batch);
        batch_free(batch);
    }
    return true;
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct redis_link *link = context;
    struct evbuffer *input = bufferevent_get_input(stream);
    size_t size = evbuffer_get_length(input);
    redisReaderFeed(link->reader, (const char *)evbuffer_pullup(input, -1), size);
    evbuffer_drain(input, size);

    struct error error;
    link->dispatching = true;
    bool sound = dispatch(link, &error);
    link->dispatching = false;
    if (link->closed)
        redis_link_close(link);
    else if (!sound)
        link->handlers->broken(link->context, link, LOSS_BROKEN, error.text);
}

static void explain_end(struct redis_link *link, struct error *error)
{
    SSL *tls = link->target.tls ? bufferevent_openssl_get_ssl(link->stream) : nullptr;
    unsigned long tls_error = tls ? bufferevent_get_openssl_error(link->stream) : 0;
    /* A server that is full says so and hangs up. */
    if (link->queue && request_failed(&link->queue->requests[0], ""))
        request_explain(&link->queue->requests[0], error);
    else if (tls && SSL_get_verify_result(tls) != X509_V_OK)
        error_set(error, "its TLS certificate is not accepted (%s): check the shard's tls settings",
                  X509_verify_cert_error_string(SSL_get_verify_result(tls)));
    else if (ERR_GET_LIB(tls_error) == ERR_LIB_SSL)
        error_set(error, "TLS failed (%s): check the shard's tls settings",
                  tls_reason(tls_error, "unknown error"));
    else
        error_set(error, "it closes the connection%s",
                  tls ? "" : " (if it requires TLS, set the shard's tls)");
}

static void on_stream_event(struct bufferevent *, short what, void *context)
{
    struct redis_link *link = context;
    if (what & BEV_EVENT_CONNECTED)
        return;
    if (link->queue && request_failed(&link->queue->requests[0], "DENIED")) {
        link->handlers->broken(link->context, link, LOSS_REJECTED, PROTECTED_MODE);
        return;
    }
    struct error error;
    explain_end(link, &error);
    link->handlers->broken(link->context, link, LOSS_BROKEN, error.text);
}

static struct bufferevent *stream_new(struct redis_link *link, int descriptor)
{
    if (!link->target.tls)
        return bufferevent_socket_new(link->loop, descriptor, BEV_OPT_CLOSE_ON_FREE);
    SSL *tls = SSL_new(link->target.tls);
    tls_expect_name(tls, link->target.server_name);
    return bufferevent_openssl_socket_new(link->loop, descriptor, tls, BUFFEREVENT_SSL_CONNECTING,
                                          BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
}

static void begin_stream(struct redis_link *link, int descriptor)
{
    event_free(link->connecting);
    link->connecting = nullptr;
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* Closing discards what is unsent, so that an old order cannot arrive after a newer one. */
    setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    link->stream = stream_new(link, descriptor);
    bufferevent_priority_set(link->stream, PRIORITY_PROTOCOL);
    bufferevent_setcb(link->stream, on_readable, nullptr, on_stream_event, link);
    bufferevent_enable(link->stream, EV_READ);
    for (struct batch *batch = link->queue; batch; batch = batch->next)
        bufferevent_write_buffer(link->stream, batch->text);
}

static void note_connect_error(struct redis_link *link, int cause)
{
    /* A host without IPv6 has no server on "localhost"'s second address either. */
    bool no_such_network = link->tried > 1 && (cause == EAFNOSUPPORT || cause == EADDRNOTAVAIL);
    if (!link->connect_error || (cause != ECONNREFUSED && !no_such_network))
        link->connect_error = cause;
}

static void on_connect(evutil_socket_t descriptor, short what, void *context);

static void try_next_address(struct redis_link *link)
{
    const struct endpoint *endpoint = &link->target.resolved.endpoints[link->tried++];
    int descriptor = socket(endpoint->socket.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool failed = descriptor < 0 ||
                  (connect(descriptor, &endpoint->socket.any, endpoint->size) != 0 && errno != EINPROGRESS);
    if (failed)
        note_connect_error(link, errno);
    link->connecting = event_new(link->loop, descriptor, EV_WRITE, on_connect, link);
    event_priority_set(link->connecting, PRIORITY_PROTOCOL);
    if (failed)
        event_active(link->connecting, EV_TIMEOUT, 0);
    else
        event_add(link->connecting, nullptr);
}

static void on_connect(evutil_socket_t descriptor, short what, void *context)
{
    struct redis_link *link = context;
    if (what & EV_WRITE) {
        int cause = 0;
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
        if (!cause) {
            begin_stream(link, descriptor);
            return;
        }
        note_connect_error(link, cause);
    }
    stop_connecting(link);
    if (link->tried < link->target.resolved.count)
        try_next_address(link);
    else
        link->handlers->broken(link->context, link,
                               link->connect_error == ECONNREFUSED ? LOSS_EXITED : LOSS_BROKEN,
                               strerror(link->connect_error));
}

struct redis_link *redis_link_open(struct event_base *loop, const struct link_target *target,
                                   const struct link_handlers *handlers, void *context)
{
    struct redis_link *link = memory_new(1, sizeof *link);
    *link = (struct redis_link){.loop = loop,
                                .target = *target,
                                .handlers = handlers,
                                .context = context,
                                .reader = batch_reader_new()};
    if (target->tls)
        SSL_CTX_up_ref(target->tls);
    try_next_address(link);
    return link;
}

void redis_link_send(struct redis_link *link, struct batch *batch)
{
    struct batch **last = &link->queue;
    while (*last)
        last = &(*last)->next;
    *last = batch;
    if (link->stream)
        bufferevent_write_buffer(link->stream, batch->text);
}
