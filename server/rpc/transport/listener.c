#include "rpc/transport/listener.h"

#include "core/base/memory.h"
#include "hub/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 16,
    REST_MS = 100,
    /* The kernel would otherwise buffer megabytes for each client that does not read. */
    KERNEL_UNSENT_MAX = 128 * 1024,
};

struct listener {
    int fd;
    struct event *readable;
    struct event *rested;
    void (*accepted)(void *context, int fd);
    void *context;
};

static void on_rested(evutil_socket_t, short, void *context)
{
    struct listener *listener = context;
    event_add(listener->readable, nullptr);
}

static void on_readable(evutil_socket_t fd, short, void *context)
{
    struct listener *listener = context;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int client = accept4(fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (client >= 0) {
            listener->accepted(listener->context, client);
            continue;
        }
        /* The socket stays readable, and the loop would spin. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            struct timeval rest = clock_span(REST_MS);
            event_del(listener->readable);
            evtimer_add(listener->rested, &rest);
        }
        return;
    }
}

struct listener *listener_new(struct event_base *loop, int fd, void (*accepted)(void *context, int fd),
                              void *context)
{
    struct listener *listener = memory_new(1, sizeof *listener);
    *listener = (struct listener){
        .fd = fd,
        .readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, listener),
        .rested = evtimer_new(loop, on_rested, listener),
        .accepted = accepted,
        .context = context,
    };
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){KERNEL_UNSENT_MAX}, sizeof(int));
    event_add(listener->readable, nullptr);
    return listener;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    struct sockaddr_un bound = {};
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0 &&
        bound.sun_family == AF_UNIX)
        unlink(bound.sun_path);
    event_free(listener->readable);
    event_free(listener->rested);
    close(listener->fd);
    free(listener);
}
