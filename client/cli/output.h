/* Text for a terminal. Whatever could move its cursor, or reorder or forge a line, is shown as an escape such
 * as \x1b, so names and tags may be passed as they are. Each call prints one whole line. */
#pragma once

#include "core/base/arena.h"
#include "core/base/text.h"

#include <stdio.h>

/* Shown in colour on a terminal, unless NO_COLOR is set. */
enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD
};

[[gnu::format(printf, 1, 2)]]
void print_line(const char *format, ...);
[[gnu::format(printf, 2, 3)]]
void print_styled(enum style style, const char *format, ...);
void print_gap(void);
/* Text of several lines. */
void print_block(const char *text);
/* To stderr. */
[[gnu::format(printf, 1, 2)]]
void print_note(const char *format, ...);
/* "hearsay: ..." to stderr. Returns EXIT_FAILED. */
[[gnu::format(printf, 1, 2)]]
int fail(const char *format, ...);

/* Writes `text` with its escapes, unless `stream` is NULL. Returns how many columns that takes. */
size_t write_escaped(FILE *stream, const char *text);
/* Until the next call. */
void set_style(enum style style);

[[gnu::format(printf, 2, 3)]]
char *format_text(struct arena *arena, const char *format, ...);
char *vformat_text(struct arena *arena, const char *format, va_list arguments);
/* "a, b, c" */
char *join_texts(struct arena *arena, char *const *texts, size_t count);
/* What an enum's value is called after its type's prefix, as words: PHASE_NO_PRIMARY is "no primary". The
 * unspecified value is "". */
char *enum_words(struct arena *arena, const ProtobufCEnumDescriptor *type, int value);
/* "s", unless `count` is 1. */
const char *plural(size_t count);
