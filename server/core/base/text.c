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

size_t text_character_size(const uint8_t *text, size_t size)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = (size_t)__builtin_clz(~((uint32_t)text[0] << 24));
    if (length < 2 || length > 4 || length > size)
        return length == 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code >= lowest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

bool text_valid(const char *text, size_t size)
{
    size_t length = strnlen(text, size);
    for (size_t at = 0; at < length;) {
        size_t step = text_character_size((const uint8_t *)text + at, length - at);
        if (step == 0)
            return false;
        at += step;
    }
    return length < size;
}
