/* A host's own clock, and its timer. */
#include "sim/machine.h"

#include <math.h>

static int64_t clock_us(const struct world *world, const struct machine *machine)
{
    return machine->clock_us + (int64_t)((double)(world->now - machine->clock_set_at) * machine->clock_rate);
}

instant_ms world_clock(const struct world *world, size_t host)
{
    return clock_us(world, &world->machines[host]) / WORLD_MS;
}

world_us world_time_of(const struct world *world, size_t host, instant_ms reading)
{
    const struct machine *machine = &world->machines[host];
    if (reading >= INT64_MAX / (2 * WORLD_MS))
        return INT64_MAX;
    double ahead_us = (double)(reading * WORLD_MS - machine->clock_us);
    return machine->clock_set_at + (world_us)ceil(ahead_us / machine->clock_rate);
}

void clock_set_timer(struct world *world, size_t host)
{
    struct machine *machine = &world->machines[host];
    world_us at = world_time_of(world, host, machine->deadline);
    if (at <= world->now)
        at = world->now + 1;
    if (at >= machine->timer_at)
        return;
    machine->timer_at = at;
    struct happening *timer = agenda_draft(&world->agenda, HAPPENING_TIMER, host, 0);
    timer->run = machine->run;
    agenda_add(&world->agenda, at, timer);
}

void world_set_clock(struct world *world, size_t host, double rate, duration_ms jump_ms)
{
    struct machine *machine = &world->machines[host];
    machine->clock_us = clock_us(world, machine) + jump_ms * WORLD_MS;
    machine->clock_set_at = world->now;
    machine->clock_rate = rate;
    if (machine->node)
        clock_set_timer(world, host);
}
