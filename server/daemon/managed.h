/* This member's service, if it has one: its driver, and the hook that hears of its role. */
#pragma once

#include "config/settings.h"
#include "drivers/driver.h"
#include "hub/hub.h"

/* `settings` lasts until managed_configure() replaces it. */
struct managed *managed_new(const struct driver_host *core, struct hub *hub, const struct settings *settings,
                            struct error *error);
/* Leaves the service as it is. */
void managed_free(struct managed *managed);

/* Before the first order, and when either changes. */
void managed_configure(struct managed *managed, const struct settings *settings,
                       const struct cluster_config *in_force);
void managed_obey(struct managed *managed, const struct order *order);
/* Where the driver is kept. That holds NULL until the shard is known. */
struct driver **managed_driver(struct managed *managed);
/* Whether the hook has yet to finish. */
bool managed_is_busy(const struct managed *managed);
