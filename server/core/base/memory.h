/* Allocation that aborts when memory runs out: every input is bounded, and a crash is a fault that the
 * protocol already survives. Release with free(). */
#pragma once

#include <stddef.h>

/* Zeroed. */
[[gnu::malloc, gnu::returns_nonnull]]
void *memory_new(size_t count, size_t size);
[[gnu::returns_nonnull]]
void *memory_resize(void *memory, size_t count, size_t size);
[[gnu::malloc, gnu::returns_nonnull]]
void *memory_copy(const void *memory, size_t size);
[[gnu::malloc, gnu::returns_nonnull]]
char *memory_copy_text(const char *text);
