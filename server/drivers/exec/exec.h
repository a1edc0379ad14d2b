/* The driver for any service, through the operator's own commands. */
#pragma once

#include "drivers/driver.h"

struct driver *exec_driver_new(const struct driver_host *host, const struct settings *settings,
                               struct error *error);
