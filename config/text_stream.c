#include "config/text_stream.h"

#include <stdlib.h>

FILE *text_stream_open(struct text_stream *stream)
{
    stream->file = open_memstream(&stream->text, &stream->size);
    if (!stream->file)
        abort();
    return stream->file;
}

char *text_stream_close(struct text_stream *stream)
{
    if (fclose(stream->file) != 0)
        abort();
    return stream->text;
}

char *text_stream_keep(struct text_stream *stream, struct arena *arena)
{
    char *text = text_stream_close(stream);
    char *kept = arena_text(arena, text);
    free(text);
    return kept;
}
