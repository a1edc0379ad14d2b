/* Commands that are sent together, and their replies. No socket is involved. */
#pragma once

#include "core/base/error.h"

#include <hiredis/hiredis.h>

struct request {
    char name[32]; /* for messages, and so without arguments, which may be secret */
    bool optional; /* the order is obeyed even if this fails */
    redisReply *reply;
};

struct batch {
    struct evbuffer *text;
    struct request *requests;
    size_t count;
    size_t answered;
    struct batch *next; /* in a link's queue */

    /* For the sender's own use. */
    uint64_t serial;
    size_t first_question;
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);

/* `words` ends with NULL. The result lasts until the next call. */
struct request *batch_add_words(struct batch *batch, const char *const *words);
#define batch_add(batch, ...) batch_add_words(batch, (const char *const[]){__VA_ARGS__, nullptr})

/* A reader that refuses replies far larger than any that the driver asks for. */
redisReader *batch_reader_new(void);
/* Takes from `reader` the replies that are complete and that `batch` still lacks. */
bool batch_collect(struct batch *batch, redisReader *reader, struct error *error);

/* The text of a string or status, and NULL for any other reply. */
const char *reply_text(const redisReply *reply);
/* Whether the reply is an error whose code is `code`; "" matches every error. */
bool request_failed(const struct request *request, const char *code);
/* Describes a failed request, and returns false. */
bool request_explain(const struct request *request, struct error *error);
