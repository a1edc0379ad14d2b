/* The one interface to a managed service. A driver runs on the daemon's loop and never blocks it. */
#pragma once

#include "core/base/error.h"
#include "core/service.h"

struct event_base;
struct settings;

struct driver_host {
    struct event_base *loop;
    /* Called at once when anything but the position changes or an order takes effect, and besides about
     * ten times per node_timeout. Never called from inside a call to the driver. */
    void (*observed)(void *context, const struct observation *observation);
    void *context;
    member_id self;
};

/* The committed settings that a driver needs. */
struct driver_limits {
    duration_ms node_timeout_ms;
    duration_ms service_timeout_ms;
    duration_ms max_lag_ms; /* 0: no bound */
    uint32_t min_replicas_to_write;
};

/* The time between observations when nothing happens. */
static inline duration_ms driver_interval_ms(const struct driver_limits *limits)
{
    return limits->node_timeout_ms >= 10 ? limits->node_timeout_ms / 10 : 1;
}

/* The first field of each driver's own state. */
struct driver {
    const struct driver_operations *operations;
};

struct driver_operations {
    /* Replaces the order in force; the first is ROLE_UNTOUCHED. An order to stop writes overtakes any
     * work under way. */
    void (*obey)(struct driver *driver, const struct order *order);
    /* Called before the first order, and when either changes. The driver copies what it keeps. */
    void (*configure)(struct driver *driver, const struct settings *settings,
                      const struct driver_limits *limits);
    /* Leaves the service as it is. */
    void (*free)(struct driver *driver);
};

/* The driver of this member's shard. A service that is down or refuses us is observed, not an error. */
struct driver *driver_new(const struct driver_host *host, const struct settings *settings,
                          struct error *error);
