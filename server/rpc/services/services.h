/* Hearsay's own gRPC services. */
#pragma once

#include "hub/hub.h"
#include "rpc/rpc.h"

enum {
    /* Half of what gRPC clients accept by default. */
    PAGE_SIZE_MAX = 2 * 1024 * 1024,
    /* A watch stops adding to a message at this size. */
    WATCH_BATCH_SIZE = 64 * 1024,
};

struct service_host {
    struct rpc_server *server;
    struct event_base *loop;
    struct hub *hub;
};

struct api_service {
    /* Registers its methods, and returns its state. */
    void *(*start)(const struct service_host *host);
    /* Once every call is closed. NULL if it has no state. */
    void (*stop)(void *state);
};

extern const struct api_service membership_service;
/* ElectionService, in three parts. */
extern const struct api_service shards_service;
extern const struct api_service shard_commands_service;
extern const struct api_service events_service;
extern const struct api_service config_service;
extern const struct api_service status_service;
extern const struct api_service reflection_service;

static inline char *name_of_self(const struct hub *hub)
{
    return (char *)view_self(hub_node(hub))->profile.name;
}
