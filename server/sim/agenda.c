#include "sim/agenda.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum {
    SMALL_BUFFER = 256,
    KEPT_BUFFER_MAX = 4096,
};

void agenda_fini(struct agenda *agenda)
{
    while (agenda->spare) {
        struct happening *happening = agenda->spare;
        agenda->spare = happening->next;
        free(happening->data);
        free(happening);
    }
    free(agenda->heap);
}

struct happening *agenda_draft(struct agenda *agenda, enum happening_kind kind, size_t host, size_t size)
{
    struct happening *happening = agenda->spare ? agenda->spare : memory_new(1, sizeof *happening);
    agenda->spare = happening->next;
    if (size > happening->capacity) {
        happening->capacity = size > SMALL_BUFFER ? size : SMALL_BUFFER;
        happening->data = memory_resize(happening->data, happening->capacity, 1);
    }
    *happening = (struct happening){
        .kind = kind, .host = host, .data = happening->data, .size = size, .capacity = happening->capacity};
    return happening;
}

void agenda_recycle(struct agenda *agenda, struct happening *happening)
{
    if (happening->capacity > KEPT_BUFFER_MAX) {
        free(happening->data);
        happening->data = nullptr;
        happening->capacity = 0;
    }
    happening->next = agenda->spare;
    agenda->spare = happening;
}

static bool before(const struct appointment *one, const struct appointment *other)
{
    return one->at != other->at ? one->at < other->at : one->order < other->order;
}

void agenda_add(struct agenda *agenda, world_us at, struct happening *happening)
{
    if (agenda->count == agenda->capacity) {
        agenda->capacity = 2 * agenda->capacity + 64;
        agenda->heap = memory_resize(agenda->heap, agenda->capacity, sizeof *agenda->heap);
    }
    struct appointment added = {at, ++agenda->last_order, happening};
    size_t hole = agenda->count++;
    for (; hole > 0 && before(&added, &agenda->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        agenda->heap[hole] = agenda->heap[(hole - 1) / 2];
    agenda->heap[hole] = added;
}

struct happening *agenda_take(struct agenda *agenda, world_us limit, world_us *at)
{
    struct appointment *heap = agenda->heap;
    if (agenda->count == 0 || heap[0].at > limit)
        return nullptr;
    struct appointment first = heap[0];
    struct appointment last = heap[--agenda->count];
    size_t hole = 0;
    for (size_t child = 1; child < agenda->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < agenda->count && before(&heap[child + 1], &heap[child]);
        if (!before(&heap[child], &last))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    *at = first.at;
    return first.happening;
}
