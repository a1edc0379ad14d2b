#pragma once

#include "core/base/text.h"

#include <hearsay/client.h>

/* Returns false, like error_set(). */
[[gnu::format(printf, 3, 4)]]
bool status_set(struct hearsay_status *status, enum hearsay_code code, const char *format, ...);
/* Returns true. */
bool status_ok(struct hearsay_status *status);
