#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

/* Ends `out`, which is full, before its last character if that one may have lost bytes. */
static void drop_split_character(char *out, size_t size)
{
    size_t end = size - 1;
    while (end > 0 && ((unsigned char)out[end - 1] & 0xc0) == 0x80)
        end--;
    if (end > 0 && (unsigned char)out[end - 1] >= 0xc0)
        out[end - 1] = '\0';
}

void text_copy(char *out, size_t size, const char *text)
{
    const char *source = text ? text : "";
    size_t length = strnlen(source, size - 1);
    memmove(out, source, length);
    out[length] = '\0';
    if (source[length] != '\0')
        drop_split_character(out, size);
}

void text_vformat(char *out, size_t size, const char *format, va_list arguments)
{
    if ((size_t)vsnprintf(out, size, format, arguments) >= size)
        drop_split_character(out, size);
}

void text_format(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(out, size, format, arguments);
    va_end(arguments);
}

void text_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(out + used, size - used, format, arguments);
    va_end(arguments);
}

void text_make_printable(char *text)
{
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}
