/* The driver for Redis and Valkey, 7.0 and later. */
#pragma once

#include "drivers/driver.h"

struct driver *redis_driver_new(const struct driver_host *host, const struct settings *settings,
                                struct error *error);
