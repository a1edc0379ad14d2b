/* Bytes in, at the end, and out, at the front. */
#pragma once

#include "core/base/types.h"

/* Starts zeroed. */
struct queue {
    uint8_t *memory;
    size_t capacity;
    size_t front;
    size_t end;
};

/* Adds `size` bytes, for the caller to fill in. */
uint8_t *queue_extend(struct queue *queue, size_t size);
void queue_add(struct queue *queue, struct bytes data);
/* Valid until something is added. */
struct bytes queue_peek(const struct queue *queue);
void queue_drop(struct queue *queue, size_t size);
void queue_fini(struct queue *queue);
