#include "client/cli/output.h"

#include "client/cli/invocation.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static bool reorders_text(wchar_t character)
{
    return (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

/* The size of the character beyond ASCII that starts `text`, or 0 if it is not safe to show. */
static size_t measure_character(const char *text, size_t *width)
{
    static bool locale_set;
    if (!locale_set)
        locale_set = setlocale(LC_CTYPE, "C.UTF-8") != nullptr;
    wchar_t character = 0;
    size_t size = mbrtowc(&character, text, MB_CUR_MAX, &(mbstate_t){});
    if (size > MB_CUR_MAX || wcwidth(character) < 0 || reorders_text(character))
        return 0;
    *width += (size_t)wcwidth(character);
    return size;
}

size_t write_escaped(FILE *stream, const char *text)
{
    size_t width = 0;
    while (*text) {
        size_t size = 0;
        while (text[size] >= ' ' && text[size] <= '~')
            size++;
        width += size;
        if (size == 0)
            size = measure_character(text, &width);
        if (stream && size > 0)
            fwrite(text, 1, size, stream);
        else if (stream)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        width += size ? 0 : strlen("\\x1b");
        text += size ? size : 1;
    }
    return width;
}

static bool shows_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0 && isatty(STDOUT_FILENO);
}

void set_style(enum style style)
{
    static const char *const codes[] = {[STYLE_PLAIN] = "0",
                                        [STYLE_HEADING] = "1",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_BAD] = "1;31"};
    static enum style current;
    if (style != current && shows_colour())
        printf("\033[%sm", codes[style]);
    current = style;
}

char *vformat_text(struct arena *arena, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    char *kept = arena_text(arena, text);
    free(text);
    return kept;
}

char *format_text(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = vformat_text(arena, format, arguments);
    va_end(arguments);
    return text;
}

static void write_line(FILE *stream, enum style style, const char *format, va_list arguments)
{
    struct arena arena = {};
    set_style(style);
    write_escaped(stream, vformat_text(&arena, format, arguments));
    set_style(STYLE_PLAIN);
    fputc('\n', stream);
    arena_fini(&arena);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

void print_styled(enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, style, format, arguments);
    va_end(arguments);
}

void print_gap(void)
{
    putchar('\n');
}

void print_block(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        print_line("%.*s", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    write_line(stderr, STYLE_PLAIN, format, arguments);
    va_end(arguments);
}

int fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("hearsay: ", stderr);
    write_line(stderr, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    return EXIT_FAILED;
}

char *join_texts(struct arena *arena, char *const *texts, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + strlen(", ");
    char *joined = arena_new(arena, size, 1);
    char *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), texts[i]);
    return joined;
}

char *enum_words(struct arena *arena, const ProtobufCEnumDescriptor *type, int value)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, value);
    if (value == 0)
        return "";
    if (!known)
        return format_text(arena, "%d", value);
    size_t prefix = strlen(type->values[0].name) - strlen("UNSPECIFIED");
    char *words = arena_text(arena, known->name + prefix);
    for (char *next = words; *next; next++)
        *next = (char)(*next == '_' ? ' ' : tolower(*next));
    return words;
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
