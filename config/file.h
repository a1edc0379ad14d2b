#pragma once

#include "core/base/error.h"

/* The whole file, which may be a pipe, with a NUL after its `size` bytes; release with free(). NULL on
 * failure, or if it has more than `limit` bytes. */
char *file_read(const char *path, size_t limit, size_t *size, struct error *error);
