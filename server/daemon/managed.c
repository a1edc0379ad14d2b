#include "daemon/managed.h"

#include "config/describe.h"
#include "core/base/memory.h"
#include "daemon/role_hook.h"

#include <stdlib.h>

struct managed {
    struct driver_host core;
    struct hub *hub;
    struct driver *driver;
    enum driver_kind kind;
    struct role_hook *hook;
    struct order order;
};

/* A primary is one until it is fenced, and a donor is a fenced server that others may copy from. */
static enum role as_users_see(enum role role)
{
    if (role == ROLE_QUIESCED)
        return ROLE_PRIMARY;
    return role == ROLE_DONOR ? ROLE_DETACHED : role;
}

static bool is_in_force(const struct order *order, const struct observation *observation)
{
    if (order->role == ROLE_UNTOUCHED)
        return false;
    /* A server that is down or silent cannot obey, but it has been deposed all the same. */
    return observation->obeyed == order->serial ||
           (order->role == ROLE_DETACHED && observation->state != SERVICE_UP);
}

static void on_observed(void *context, const struct observation *observation)
{
    struct managed *managed = context;
    struct observation seen = *observation;
    managed->core.observed(managed->core.context, &seen);
    if (is_in_force(&managed->order, &seen)) {
        struct order told = managed->order;
        told.role = as_users_see(told.role);
        role_hook_tell(managed->hook, &told);
    }
}

static bool make_driver(struct managed *managed, const struct settings *settings, struct error *error)
{
    struct driver_host host = {managed->core.loop, on_observed, managed, managed->core.self};
    managed->kind = settings->shard->config.driver;
    managed->driver = driver_new(&host, settings, error);
    return managed->driver != nullptr;
}

struct managed *managed_new(const struct driver_host *core, struct hub *hub, const struct settings *settings,
                            struct error *error)
{
    struct managed *managed = memory_new(1, sizeof *managed);
    managed->core = *core;
    managed->hub = hub;
    if (settings->shard && !settings->shard->undeclared && !make_driver(managed, settings, error)) {
        free(managed);
        return nullptr;
    }
    managed->hook = role_hook_new(core->loop, hub);
    return managed;
}

void managed_free(struct managed *managed)
{
    if (managed->driver)
        managed->driver->operations->free(managed->driver);
    role_hook_free(managed->hook);
    free(managed);
}

static bool drive(struct managed *managed, const struct settings *settings,
                  const struct driver_limits *limits, struct error *error)
{
    bool late = !managed->driver;
    if (late && !make_driver(managed, settings, error))
        return false;
    if (managed->kind != settings->shard->config.driver)
        return error_set(error, "the shard's driver is now %s: restart this member",
                         driver_kind_name(settings->shard->config.driver));
    managed->driver->operations->configure(managed->driver, settings, limits);
    if (late)
        managed->driver->operations->obey(managed->driver, &managed->order);
    return true;
}

void managed_configure(struct managed *managed, const struct settings *settings,
                       const struct cluster_config *in_force)
{
    if (!settings->shard)
        return;
    struct shard_settings own = *settings->shard;
    const struct shard_config *shard = cluster_config_shard(in_force, own.config.name);
    if (!shard)
        shard = &settings->shard->config;
    role_hook_configure(managed->hook, settings, shard->service_timeout_ms);
    /* A newcomer's file may leave the driver to the cluster. */
    if (own.undeclared && shard == &settings->shard->config)
        return;
    if (own.undeclared)
        own.config = *shard;
    struct settings whole = *settings;
    whole.shard = &own;
    struct driver_limits limits = {in_force->node_timeout_ms, shard->service_timeout_ms,
                                   shard->min_replicas_max_lag_ms, shard->min_replicas_to_write};
    struct error error;
    hub_set_problem(managed->hub, "driver", drive(managed, &whole, &limits, &error) ? nullptr : error.text);
}

void managed_obey(struct managed *managed, const struct order *order)
{
    managed->order = *order;
    if (managed->driver)
        managed->driver->operations->obey(managed->driver, order);
}

struct driver **managed_driver(struct managed *managed)
{
    return &managed->driver;
}

bool managed_is_busy(const struct managed *managed)
{
    return role_hook_is_busy(managed->hook);
}
