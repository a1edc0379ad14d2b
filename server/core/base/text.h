/* Bounded strings. Whatever is cut short is cut between UTF-8 characters. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* NULL copies as "". */
void text_copy(char *out, size_t size, const char *text);
void text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_vformat(char *out, size_t size, const char *format, va_list arguments);
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);
/* For another program's words, which may not be UTF-8: whatever is not printable ASCII becomes '?'. */
void text_make_printable(char *text);

/* The size of the UTF-8 character that starts `size` bytes, of which there is at least one. 0 if it is cut
 * short, overlong, a surrogate or out of range. */
size_t text_character_size(const uint8_t *text, size_t size);
/* Whether it is UTF-8, and fits in `size` bytes with its NUL. */
bool text_valid(const char *text, size_t size);
