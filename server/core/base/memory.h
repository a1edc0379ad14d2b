/* Allocation that aborts when memory runs out: every input is bounded, and a crash is a fault that the
 * protocol already survives. Release with free(). */
#pragma once

#include <stddef.h>

/* Zeroed. */
void *memory_new(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_copy(const void *memory, size_t size) __attribute__((malloc, returns_nonnull));
char *memory_copy_text(const char *text) __attribute__((malloc, returns_nonnull));
