#include "bus/outbox.h"

#include "core/base/memory.h"
#include "hub/clock.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    OUTBOX_SIZE_MAX = 4 * FRAME_SIZE_MAX,
    /* The core repeats what still matters. */
    AGE_MAX_MS = 2000,
    /* A message's tag and length in a Batch. */
    FIELD_SIZE_MAX = 4,
    BATCH_MESSAGES_MAX = 256,
};

static size_t drop_oldest(struct outbox *outbox)
{
    struct parcel *parcel = outbox->parcels;
    size_t lost = !parcel->sent;
    outbox->size -= sizeof *parcel + parcel->size;
    DL_DELETE(outbox->parcels, parcel);
    free(parcel);
    return lost;
}

size_t outbox_expire(struct outbox *outbox)
{
    instant_ms oldest = clock_now() - AGE_MAX_MS;
    size_t lost = 0;
    while (outbox->parcels && (outbox->size > OUTBOX_SIZE_MAX || outbox->parcels->queued_at < oldest))
        lost += drop_oldest(outbox);
    return lost;
}

size_t outbox_add(struct outbox *outbox, member_id to, struct bytes message)
{
    if (message.size + FIELD_SIZE_MAX > BATCH_SIZE_MAX)
        return 1;
    struct parcel *parcel = memory_resize(nullptr, 1, sizeof *parcel + message.size);
    *parcel = (struct parcel){.to = to, .queued_at = clock_now(), .size = message.size};
    memcpy(parcel->data, message.data, message.size);
    DL_APPEND(outbox->parcels, parcel);
    outbox->size += sizeof *parcel + message.size;
    return outbox_expire(outbox);
}

size_t outbox_clear(struct outbox *outbox)
{
    size_t lost = 0;
    while (outbox->parcels)
        lost += drop_oldest(outbox);
    return lost;
}

void outbox_mark_unsent(struct outbox *outbox)
{
    for (struct parcel *parcel = outbox->parcels; parcel; parcel = parcel->next)
        parcel->sent = false;
}

bool outbox_batch(struct outbox *outbox, member_id receiver, struct arena *arena, bus_batch *batch)
{
    hearsay__bus__v1__batch__init(batch);
    size_t size = 0;
    for (struct parcel *parcel = outbox->parcels; parcel; parcel = parcel->next) {
        if (parcel->sent || (parcel->to != NOBODY && parcel->to != receiver))
            continue;
        size += parcel->size + FIELD_SIZE_MAX;
        if (size > BATCH_SIZE_MAX || batch->n_messages == BATCH_MESSAGES_MAX)
            break;
        if (!batch->messages)
            batch->messages = arena_new(arena, BATCH_MESSAGES_MAX, sizeof *batch->messages);
        batch->messages[batch->n_messages++] = (ProtobufCBinaryData){parcel->size, parcel->data};
        parcel->sent = true;
    }
    return batch->n_messages > 0;
}
