#include "client/lib/queue.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

uint8_t *queue_extend(struct queue *queue, size_t size)
{
    if (!queue->memory || queue->capacity - queue->end < size) {
        size_t kept = queue->end - queue->front;
        if (queue->memory)
            memmove(queue->memory, queue->memory + queue->front, kept);
        queue->front = 0;
        queue->end = kept;
        queue->capacity = 2 * (kept + size);
        queue->memory = memory_resize(queue->memory, queue->capacity, 1);
    }
    queue->end += size;
    return queue->memory + queue->end - size;
}

void queue_add(struct queue *queue, struct bytes data)
{
    memcpy(queue_extend(queue, data.size), data.data, data.size);
}

struct bytes queue_peek(const struct queue *queue)
{
    return (struct bytes){queue->memory ? queue->memory + queue->front : nullptr, queue->end - queue->front};
}

void queue_drop(struct queue *queue, size_t size)
{
    queue->front += size;
}

void queue_fini(struct queue *queue)
{
    free(queue->memory);
    *queue = (struct queue){};
}
