#include "mesh/sentinel/resp.h"

#include "core/base/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

enum {
    LENGTH_SIZE = 32
};

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    struct error *error;
};

static enum resp_result malformed(struct error *error, const char *cause)
{
    error_set(error, "%s", cause);
    return RESP_MALFORMED;
}

static inline enum resp_result take_line_end(struct cursor *cursor)
{
    size_t left = (size_t)(cursor->end - cursor->at);
    if ((left > 0 && cursor->at[0] != '\r') || (left > 1 && cursor->at[1] != '\n'))
        return malformed(cursor->error, "expected CRLF");
    if (left < 2)
        return RESP_INCOMPLETE;
    cursor->at += 2;
    return RESP_COMPLETE;
}

/* "*3\r\n" or "$5\r\n". */
static inline enum resp_result take_length(struct cursor *cursor, uint8_t mark, size_t limit, size_t *length)
{
    if (cursor->at == cursor->end)
        return RESP_INCOMPLETE;
    if (*cursor->at++ != mark)
        return malformed(cursor->error, "expected a bulk string");
    const uint8_t *first = cursor->at;
    size_t number = 0;
    for (; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9'; cursor->at++) {
        number = 10 * number + (size_t)(*cursor->at - '0');
        if (number > limit || cursor->at - first > 8)
            return malformed(cursor->error, mark == '*' ? "too many arguments" : "the request is too large");
    }
    if (cursor->at == first && cursor->at < cursor->end)
        return malformed(cursor->error, "expected a length");
    *length = number;
    return take_line_end(cursor);
}

static enum resp_result take_array(struct cursor *cursor, struct resp_request *request)
{
    enum resp_result result = take_length(cursor, '*', RESP_WORDS_MAX, &request->count);
    for (size_t i = 0; result == RESP_COMPLETE && i < request->count; i++) {
        struct bytes *word = &request->words[i];
        result = take_length(cursor, '$', RESP_REQUEST_SIZE_MAX, &word->size);
        if (result != RESP_COMPLETE)
            return result;
        if (word->size > (size_t)(cursor->end - cursor->at))
            return RESP_INCOMPLETE;
        word->data = cursor->at;
        cursor->at += word->size;
        result = take_line_end(cursor);
    }
    return result;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static enum resp_result take_inline(struct cursor *cursor, struct resp_request *request)
{
    const uint8_t *end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));
    if (!end)
        return RESP_INCOMPLETE;
    request->count = 0;
    for (const uint8_t *at = cursor->at; at < end; at++) {
        const uint8_t *start = at;
        while (at < end && !is_blank(*at))
            at++;
        if (at == start)
            continue;
        if (request->count == RESP_WORDS_MAX)
            return malformed(cursor->error, "too many arguments");
        request->words[request->count++] = (struct bytes){start, (size_t)(at - start)};
    }
    cursor->at = end + 1;
    return RESP_COMPLETE;
}

enum resp_result resp_parse(struct bytes input, struct resp_request *request, struct error *error)
{
    if (input.size == 0)
        return RESP_INCOMPLETE;
    size_t size = input.size < RESP_REQUEST_SIZE_MAX ? input.size : RESP_REQUEST_SIZE_MAX;
    struct cursor cursor = {input.data, input.data + size, error};
    enum resp_result result =
        input.data[0] == '*' ? take_array(&cursor, request) : take_inline(&cursor, request);
    request->size = (size_t)(cursor.at - input.data);
    if (result == RESP_INCOMPLETE && size == RESP_REQUEST_SIZE_MAX)
        return malformed(error, "the request is too large");
    return result;
}

void resp_word_copy(char *out, size_t size, struct bytes word)
{
    bool fits = word.size < size && !memchr(word.data, '\0', word.size);
    *(char *)mempcpy(out, word.data, fits ? word.size : 0) = '\0';
}

/* Replies are mostly numbers and short strings, and printf would take most of their time. */
static char *put_number(char *at, uint64_t number)
{
    char *end = at + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

static char *put_length(char *at, char mark, size_t length)
{
    *at = mark;
    return mempcpy(put_number(at + 1, length), "\r\n", 2);
}

static char *put_bulk(char *at, const char *text, size_t size)
{
    return mempcpy(mempcpy(put_length(at, '$', size), text, size), "\r\n", 2);
}

/* Where up to `size` more bytes go. */
static char *begin(struct resp_output *out, size_t size)
{
    if (out->size + size > out->room) {
        out->room = 2 * (out->size + size);
        out->data = memory_resize(out->data, out->room, 1);
    }
    return out->data + out->size;
}

static void end_at(struct resp_output *out, const char *end)
{
    out->size = (size_t)(end - out->data);
}

static void add(const struct resp_writer *writer, const char *text, size_t size)
{
    end_at(writer->out, mempcpy(begin(writer->out, size), text, size));
}

static void add_length(const struct resp_writer *writer, char mark, size_t length)
{
    end_at(writer->out, put_length(begin(writer->out, LENGTH_SIZE), mark, length));
}

void resp_fields_start(struct resp_fields *fields)
{
    fields->count = 0;
    fields->size = 0;
}

void resp_fields_text(struct resp_fields *fields, const char *name, const char *value)
{
    size_t name_size = strlen(name);
    size_t value_size = strnlen(value, ADDRESS_SIZE);
    assert(fields->size + name_size + value_size + 2 * (size_t)LENGTH_SIZE <= sizeof fields->encoded);
    char *end = put_bulk(put_bulk(fields->encoded + fields->size, name, name_size), value, value_size);
    fields->size = (size_t)(end - fields->encoded);
    fields->count++;
}

void resp_fields_number(struct resp_fields *fields, const char *name, uint64_t value)
{
    char text[LENGTH_SIZE];
    *put_number(text, value) = '\0';
    resp_fields_text(fields, name, text);
}

void resp_fields_write(const struct resp_writer *writer, const struct resp_fields *fields)
{
    resp_map(writer, fields->count);
    add(writer, fields->encoded, fields->size);
}

void resp_array(const struct resp_writer *writer, size_t count)
{
    add_length(writer, '*', count);
}

void resp_map(const struct resp_writer *writer, size_t pairs)
{
    add_length(writer, writer->resp3 ? '%' : '*', writer->resp3 ? pairs : 2 * pairs);
}

void resp_push(const struct resp_writer *writer, size_t count)
{
    add_length(writer, writer->resp3 ? '>' : '*', count);
}

void resp_bytes(const struct resp_writer *writer, struct bytes bytes)
{
    char *at = begin(writer->out, bytes.size + LENGTH_SIZE);
    end_at(writer->out, put_bulk(at, (const char *)bytes.data, bytes.size));
}

void resp_text(const struct resp_writer *writer, const char *text)
{
    resp_bytes(writer, (struct bytes){(const uint8_t *)text, strlen(text)});
}

void resp_integer(const struct resp_writer *writer, int64_t value)
{
    resp_line(writer, ":%" PRId64, value);
}

void resp_null(const struct resp_writer *writer, char kind)
{
    resp_line(writer, writer->resp3 ? "_" : "%c-1", kind);
}

void resp_line(const struct resp_writer *writer, const char *format, ...)
{
    char line[2 * TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    add(writer, line, strlen(line));
    add(writer, "\r\n", 2);
}
