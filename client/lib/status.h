#pragma once

#include "core/base/text.h"

#include <hearsay/client.h>

/* Returns false, like error_set(). */
bool status_set(struct hearsay_status *status, enum hearsay_code code, const char *format, ...)
    PRINTF_LIKE(3);
/* Returns true. */
bool status_ok(struct hearsay_status *status);
