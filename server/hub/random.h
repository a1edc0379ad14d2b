/* Randomness from the kernel, fit for keys. */
#pragma once

#include "core/base/types.h"

/* At most 256 bytes. */
void random_fill(void *out, size_t size);
/* Never 0. */
uint64_t random_id(void);
