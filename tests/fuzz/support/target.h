/* Each file in targets/ defines the first two functions. */
#pragma once

#include "core/base/types.h"

/* Takes any bytes. True if they made sense, as every seed must. */
bool target_take(struct bytes input);
void target_seeds(void (*add)(struct bytes seed));

struct bytes bytes_of(const char *text);
/* With a NUL after it; to be freed. */
char *text_of(struct bytes bytes);
/* Moves up to `size` bytes off the front. */
struct bytes bytes_take(struct bytes *input, size_t size);
/* 0 at the end. */
uint8_t bytes_take_one(struct bytes *input);
