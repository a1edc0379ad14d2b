/* Redis's wire protocol, as a server speaks it. */
#pragma once

#include "core/base/error.h"

#include <string.h>

enum {
    RESP_REQUEST_SIZE_MAX = 16 * 1024,
    RESP_WORDS_MAX = 128
};

/* Its words point into the input. A blank line has none. */
struct resp_request {
    size_t size; /* in the input */
    size_t count;
    struct bytes words[RESP_WORDS_MAX];
};

enum resp_result {
    RESP_COMPLETE,
    RESP_INCOMPLETE,
    RESP_MALFORMED
};

/* The first request of `input`: an array of bulk strings, or words on a line. */
enum resp_result resp_parse(struct bytes input, struct resp_request *request, struct error *error);
/* Whatever its letter case. */
static inline bool resp_word_is(struct bytes word, const char *text)
{
    /* The first letter settles most comparisons of a table's names. */
    if (word.size > 0 && (word.data[0] | ' ') != ((uint8_t)text[0] | ' '))
        return false;
    return word.size == strlen(text) && strncasecmp((const char *)word.data, text, word.size) == 0;
}

/* As a string: "" if it does not fit, or holds a NUL. */
void resp_word_copy(char *out, size_t size, struct bytes word);

/* Starts zeroed, and grows. Release `data` with free(). */
struct resp_output {
    char *data;
    size_t size;
    size_t room;
};

struct resp_writer {
    struct resp_output *out;
    bool resp3;
};

void resp_array(const struct resp_writer *writer, size_t count);
/* These two are arrays in RESP2. */
void resp_map(const struct resp_writer *writer, size_t pairs);
void resp_push(const struct resp_writer *writer, size_t count);
void resp_bytes(const struct resp_writer *writer, struct bytes bytes);
void resp_text(const struct resp_writer *writer, const char *text);
void resp_integer(const struct resp_writer *writer, int64_t value);
/* `kind` is '$' or '*', which RESP2 tells apart. */
void resp_null(const struct resp_writer *writer, char kind);
/* A status ("+OK") or an error ("-ERR ..."). Whatever it quotes stays on the one line. */
[[gnu::format(printf, 2, 3)]]
void resp_line(const struct resp_writer *writer, const char *format, ...);

/* A map of strings, such as describes one server. It has room for a few addresses and many numbers. */
struct resp_fields {
    size_t count;
    size_t size;
    char encoded[2048];
};

void resp_fields_start(struct resp_fields *fields);
void resp_fields_text(struct resp_fields *fields, const char *name, const char *value);
void resp_fields_number(struct resp_fields *fields, const char *name, uint64_t value);
void resp_fields_write(const struct resp_writer *writer, const struct resp_fields *fields);
