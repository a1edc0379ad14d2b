/* Bounded strings. Whatever is cut short is cut between UTF-8 characters. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* NULL copies as "". */
void text_copy(char *out, size_t size, const char *text);
[[gnu::format(printf, 3, 4)]]
void text_format(char *out, size_t size, const char *format, ...);
void text_vformat(char *out, size_t size, const char *format, va_list arguments);
[[gnu::format(printf, 3, 4)]]
void text_append(char *out, size_t size, const char *format, ...);
/* For another program's words, which may not be UTF-8: whatever is not printable ASCII becomes '?'. */
void text_make_printable(char *text);

/* The size of the UTF-8 character that starts `size` bytes, of which there is at least one. 0 if it is cut
 * short, overlong, a surrogate or out of range. */
size_t text_character_size(const uint8_t *text, size_t size);
/* Whether it is UTF-8, and fits in `size` bytes with its NUL. */
bool text_valid(const char *text, size_t size);
