#include "rpc/services/watchers.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "rpc/services/services.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    SLICE_US = 1000,
    REQUEST_SIZE_MAX = 4096,
};

struct watchers {
    struct watcher *list; /* a ring in effect: each goes to the back as it is served */
    size_t count;
    size_t owed; /* how many, from the front, have yet to hear the news */
    struct event *round;
    void (*catch_up)(void *context, struct watcher *);
    void *context;
};

void watcher_serve(struct watcher *watcher)
{
    if (rpc_backlog(watcher->call) < WATCH_BATCH_SIZE)
        watcher->all->catch_up(watcher->all->context, watcher);
}

const void *watcher_request(const struct watcher *watcher)
{
    return arena_unpack(rpc_arena(watcher->call), watcher->request_type, watcher->request, SIZE_MAX);
}

static void on_round(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct watchers *all = context;
    int64_t end_us = clock_now_us() + SLICE_US;
    for (; all->owed > 0 && all->list && clock_now_us() < end_us; all->owed--) {
        struct watcher *watcher = all->list;
        DL_DELETE(all->list, watcher);
        DL_APPEND(all->list, watcher);
        watcher_serve(watcher);
        arena_reset(rpc_arena(watcher->call));
    }
    if (all->owed > 0 && all->list)
        evtimer_add(all->round, &(struct timeval){0});
}

void watchers_wake(struct watchers *watchers)
{
    watchers->owed = watchers->count;
    if (watchers->list)
        event_active(watchers->round, 0, 0);
}

struct watchers *watchers_new(struct event_base *loop, void (*catch_up)(void *context, struct watcher *),
                              void *context)
{
    struct watchers *watchers = memory_new(1, sizeof *watchers);
    *watchers = (struct watchers){
        .round = evtimer_new(loop, on_round, watchers), .catch_up = catch_up, .context = context};
    return watchers;
}

void watchers_free(struct watchers *watchers)
{
    event_free(watchers->round);
    free(watchers);
}

static void on_closed(void *state)
{
    struct watcher *watcher = state;
    DL_DELETE(watcher->all->list, watcher);
    watcher->all->count--;
    free(watcher->marks);
    free(watcher);
}

static void on_drained(void *state)
{
    watcher_serve(state);
}

void *watchers_add(struct watchers *watchers, struct rpc_call *call, const ProtobufCMessage *request,
                   size_t size)
{
    static const struct rpc_hooks hooks = {.closed = on_closed, .drained = on_drained};
    struct bytes packed = arena_pack(rpc_arena(call), request);
    if (packed.size > REQUEST_SIZE_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT,
                 "the request of a watch may have %d bytes: use a shorter filter", REQUEST_SIZE_MAX);
        return NULL;
    }
    struct watcher *watcher = memory_new(1, size + packed.size);
    *watcher = (struct watcher){
        .all = watchers,
        .call = call,
        .request_type = request->descriptor,
        .request = {memcpy((uint8_t *)watcher + size, packed.data, packed.size), packed.size},
    };
    DL_APPEND(watchers->list, watcher);
    watchers->count++;
    rpc_keep(call, &hooks, watcher);
    return watcher;
}
