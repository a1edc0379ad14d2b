/* A host's disk: keys in memory, and writes that take time and finish in order. */
#include "core/base/memory.h"
#include "sim/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_WRITE_US = 400
};

static void drop_first(struct stored **list)
{
    struct stored *first = *list;
    *list = first->next;
    free(first->key);
    free(first->data);
    free(first);
}

void disk_write(struct world *world, size_t host, const struct effect *effect)
{
    struct machine *machine = &world->machines[host];
    const struct world_hooks *hooks = &world->hooks;
    struct bytes value = effect->persist.value;
    uint64_t run = machine->run;
    struct write_fate fate = hooks->write ? hooks->write(hooks->context, host, effect->persist.key)
                                          : (struct write_fate){.delay = DEFAULT_WRITE_US};
    if (machine->run != run)
        return;
    struct stored **end = &machine->unfinished;
    while (*end)
        end = &(*end)->next;
    *end = memory_new(1, sizeof **end);
    **end = (struct stored){memory_copy_text(effect->persist.key), memory_copy(value.data, value.size),
                            value.size, fate.error, nullptr};
    machine->traffic.writes++;

    if (machine->disk_busy_until < world->now + fate.delay)
        machine->disk_busy_until = world->now + fate.delay;
    struct happening *written = agenda_draft(&world->agenda, HAPPENING_WRITTEN, host, 0);
    written->run = run;
    written->number = effect->persist.sequence;
    written->error = fate.error;
    agenda_add(&world->agenda, machine->disk_busy_until, written);
}

void disk_finish_oldest(struct machine *machine)
{
    struct stored *write = machine->unfinished;
    struct stored **place = &machine->disk;
    while (*place && strcmp((*place)->key, write->key) < 0)
        place = &(*place)->next;
    if (!write->error && *place && strcmp((*place)->key, write->key) == 0)
        drop_first(place);
    if (write->error || write->size == 0) {
        drop_first(&machine->unfinished);
        return;
    }
    machine->unfinished = write->next;
    write->next = *place;
    *place = write;
}

void disk_lose_power(struct world *world, struct machine *machine)
{
    while (machine->unfinished && rng_chance(&world->rng, 0.5))
        disk_finish_oldest(machine);
    while (machine->unfinished)
        drop_first(&machine->unfinished);
    machine->disk_busy_until = 0;
}

void disk_erase(struct machine *machine)
{
    while (machine->disk)
        drop_first(&machine->disk);
}

size_t world_stored_bytes(const struct world *world, size_t host)
{
    size_t size = 0;
    for (const struct stored *stored = world->machines[host].disk; stored; stored = stored->next)
        size += strlen(stored->key) + stored->size;
    return size;
}
