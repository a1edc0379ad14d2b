/* Text of any length, written with stdio. */
#pragma once

#include "core/base/arena.h"

#include <stdio.h>

struct text_stream {
    FILE *file;
    char *text;
    size_t size;
};

FILE *text_stream_open(struct text_stream *stream);
/* Release the text with free(). */
char *text_stream_close(struct text_stream *stream);
/* Closes it, and moves the text into `arena`. */
char *text_stream_keep(struct text_stream *stream, struct arena *arena);
