/* The calls that follow one thing. Each keeps its own place and is sent what it lacks when it can take it,
 * so a slow one costs one batch of memory, and gets the latest state rather than every step. */
#pragma once

#include "rpc/rpc.h"

/* The first member of a service's own struct. */
struct watcher {
    struct watcher *prev, *next;
    struct watchers *all;
    struct rpc_call *call;
    const ProtobufCMessageDescriptor *request_type;
    struct bytes request; /* kept packed, so that its size is bounded */
    bool *marks;          /* for the service to allocate; freed with the watcher */
};

/* `catch_up` sends a watcher at most one message, if it lacks anything. It runs again once that has left. */
struct watchers *watchers_new(struct event_base *loop, void (*catch_up)(void *context, struct watcher *),
                              void *context);
/* Once every call is closed. */
void watchers_free(struct watchers *watchers);

/* Keeps the call, and returns a zeroed struct of `size` bytes that lasts as long, for the caller to fill in.
 * NULL if the request is too large to keep, and the call has failed. */
void *watchers_add(struct watchers *watchers, struct rpc_call *call, const ProtobufCMessage *request,
                   size_t size);
/* In rpc_arena(). */
const void *watcher_request(const struct watcher *watcher);
/* There is news. */
void watchers_wake(struct watchers *watchers);
