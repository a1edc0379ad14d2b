/* A function that can fail returns false or NULL, and fills in its last parameter with what went wrong,
 * where, and what to do. */
#pragma once

#include "core/base/text.h"
#include "core/base/types.h"

struct error {
    char text[TEXT_SIZE];
};

/* Both return false, so that `return error_set(...)` reads as the failure it is. */
[[gnu::format(printf, 2, 3)]]
bool error_set(struct error *error, const char *format, ...);
/* Puts context in front: "context: cause". */
[[gnu::format(printf, 2, 3)]]
bool error_wrap(struct error *error, const char *format, ...);
