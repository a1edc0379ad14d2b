/* Packed messages that wait for the end of the loop turn, or for a link. Bounded in bytes and in age. */
#pragma once

#include "bus/frame.h"

struct parcel {
    struct parcel *prev, *next;
    member_id to; /* or NOBODY, for whoever listens */
    instant_ms queued_at;
    bool sent; /* on a link that is being replaced, which may never deliver it */
    size_t size;
    uint8_t data[];
};

/* Starts zeroed. */
struct outbox {
    struct parcel *parcels;
    size_t size;
};

/* Returns how many messages were lost to the bounds: old ones, or this one if it fits in no frame. */
size_t outbox_add(struct outbox *outbox, member_id to, struct bytes message);
/* Returns how many it dropped that were never sent. */
size_t outbox_expire(struct outbox *outbox);
size_t outbox_clear(struct outbox *outbox);
void outbox_mark_unsent(struct outbox *outbox);

/* Fills `batch` with as many unsent messages for `receiver` as fit in a frame, and marks them as sent. False
 * if there is none. */
bool outbox_batch(struct outbox *outbox, member_id receiver, struct arena *arena, bus_batch *batch);
