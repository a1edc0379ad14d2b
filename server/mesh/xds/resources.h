/* The four kinds of resource, each for a mesh name. */
#pragma once

#include "core/base/arena.h"
#include "mesh/routes.h"
#include "mesh/xds/addresses.h"

enum resource_kind {
    RESOURCE_CLUSTER,
    RESOURCE_ENDPOINTS,
    RESOURCE_LISTENER,
    RESOURCE_ROUTE,
    RESOURCE_KIND_COUNT
};

struct resource_source {
    const struct hub *hub;
    struct addresses *addresses;
    struct arena *arena;
};

struct resource_type {
    const char *url;
    /* A response lists all that exist, so that one left out is deleted. Otherwise it lists what changed. */
    bool complete;
    struct bytes (*build)(const struct resource_source *source, char *name);
};

extern const struct resource_type resource_types[RESOURCE_KIND_COUNT];
