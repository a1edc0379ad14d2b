/* A function that can fail returns false or NULL, and fills in its last parameter with what went wrong,
 * where, and what to do. */
#pragma once

#include "core/base/text.h"
#include "core/base/types.h"

struct error {
    char text[TEXT_SIZE];
};

/* Both return false, so that `return error_set(...)` reads as the failure it is. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts context in front: "context: cause". */
bool error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);
