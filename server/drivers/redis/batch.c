#include "drivers/redis/batch.h"

#include "core/base/memory.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPLY_SIZE_MAX = 1024 * 1024,
    REPLY_ELEMENTS_MAX = 100000
};

struct batch *batch_new(void)
{
    struct batch *batch = memory_new(1, sizeof *batch);
    batch->text = evbuffer_new();
    return batch;
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->answered; i++)
        freeReplyObject(batch->requests[i].reply);
    evbuffer_free(batch->text);
    free(batch->requests);
    free(batch);
}

static bool has_subcommands(const char *command)
{
    return strcmp(command, "ACL") == 0 || strcmp(command, "CLIENT") == 0 || strcmp(command, "CONFIG") == 0;
}

struct request *batch_add_words(struct batch *batch, const char *const *words)
{
    int count = 0;
    while (words[count])
        count++;
    char *text;
    int size = redisFormatCommandArgv(&text, count, (const char **)words, nullptr);
    if (size < 0)
        abort(); /* out of memory */
    evbuffer_add(batch->text, text, (size_t)size);
    redisFreeCommand(text);

    batch->requests = memory_resize(batch->requests, batch->count + 1, sizeof *batch->requests);
    struct request *request = &batch->requests[batch->count++];
    *request = (struct request){};
    text_copy(request->name, sizeof request->name, words[0]);
    if (count > 1 && has_subcommands(words[0]))
        text_append(request->name, sizeof request->name, " %s", words[1]);
    return request;
}

/* hiredis allocates an array as soon as it has read its length, so the limit must come before that. */
static const redisReplyObjectFunctions *unbounded;

static void *create_bounded_array(const redisReadTask *task, int elements)
{
    return task->parent || elements > REPLY_ELEMENTS_MAX ? nullptr : unbounded->createArray(task, elements);
}

redisReader *batch_reader_new(void)
{
    static redisReplyObjectFunctions bounded;
    redisReader *reader = redisReaderCreate();
    if (!reader)
        abort(); /* out of memory */
    unbounded = reader->fn;
    bounded = *unbounded;
    bounded.createArray = create_bounded_array;
    reader->fn = &bounded;
    return reader;
}

bool batch_collect(struct batch *batch, redisReader *reader, struct error *error)
{
    while (batch->answered < batch->count) {
        void *reply;
        if (redisReaderGetReply(reader, &reply) != REDIS_OK)
            return error_set(error, "its replies are not those of a Redis server");
        if (!reply)
            return reader->len - reader->pos <= REPLY_SIZE_MAX || error_set(error, "a reply is too long");
        batch->requests[batch->answered++].reply = reply;
    }
    return true;
}

const char *reply_text(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING || reply->type == REDIS_REPLY_STATUS ? reply->str : nullptr;
}

bool request_failed(const struct request *request, const char *code)
{
    const redisReply *reply = request->reply;
    return reply && reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, code, strlen(code)) == 0;
}

bool request_explain(const struct request *request, struct error *error)
{
    error_set(error, "%s failed: %s", request->name, request->reply->str);
    /* The server repeats the arguments of a command that it does not know, passwords included. */
    char *arguments = strstr(error->text, ", with args");
    if (arguments)
        *arguments = '\0';
    text_make_printable(error->text);
    return false;
}
