/* The driver for PostgreSQL 13 and later. It runs as the database's own user, on the database's host. */
#pragma once

#include "drivers/driver.h"

struct driver *postgres_driver_new(const struct driver_host *host, const struct settings *settings,
                                   struct error *error);
