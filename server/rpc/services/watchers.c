#include "rpc/services/watchers.h"

#include "core/base/memory.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    REQUEST_SIZE_MAX = 4096,
};

struct watchers {
    struct watcher *list;
    struct event *round; /* so that many updates in one loop turn cost one pass */
    void (*catch_up)(void *context, struct watcher *);
    void *context;
};

const void *watcher_request(const struct watcher *watcher)
{
    return arena_unpack(rpc_arena(watcher->call), watcher->request_type, watcher->request, SIZE_MAX);
}

static void on_round(evutil_socket_t, short, void *context)
{
    struct watchers *all = context;
    for (struct watcher *watcher = all->list; watcher; watcher = watcher->next)
        rpc_wake(watcher->call);
}

void watchers_wake(struct watchers *watchers)
{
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
    free(watcher->marks);
    free(watcher);
}

static void on_drained(void *state)
{
    struct watcher *watcher = state;
    watcher->all->catch_up(watcher->all->context, watcher);
}

void *watchers_add(struct watchers *watchers, struct rpc_call *call, const ProtobufCMessage *request,
                   size_t size)
{
    static const struct rpc_hooks hooks = {.closed = on_closed, .drained = on_drained};
    struct bytes packed = arena_pack(rpc_arena(call), request);
    if (packed.size > REQUEST_SIZE_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT,
                 "the request of a watch may have %d bytes: use a shorter filter", REQUEST_SIZE_MAX);
        return nullptr;
    }
    struct watcher *watcher = memory_new(1, size + packed.size);
    *watcher = (struct watcher){
        .all = watchers,
        .call = call,
        .request_type = request->descriptor,
        .request = {memcpy((uint8_t *)watcher + size, packed.data, packed.size), packed.size},
    };
    DL_APPEND(watchers->list, watcher);
    rpc_keep(call, &hooks, watcher);
    rpc_wake(call);
    return watcher;
}
