/* Hosts, and the loop that steps their nodes. */
#include "core/base/memory.h"
#include "sim/machine.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WEEK_MS = 7 * 24 * 3600 * 1000,
    UNPACKED_SIZE_MAX = 16 * 1024 * 1024,
};

static member_id new_id(struct world *world)
{
    return rng_next(&world->rng) | 1;
}

struct world *world_new(size_t host_count, uint64_t seed, struct world_hooks hooks)
{
    struct world *world = memory_new(1, sizeof *world);
    *world = (struct world){.hooks = hooks, .rng = {rng_mix(seed)}, .host_count = host_count};
    world->machines = memory_new(host_count, sizeof *world->machines);
    for (size_t host = 0; host < host_count; host++) {
        struct machine *machine = &world->machines[host];
        machine->id = new_id(world);
        machine->clock_rate = 1;
        machine->clock_us = (WEEK_MS + rng_between(&world->rng, 1, WEEK_MS)) * WORLD_MS;
    }
    return world;
}

static void discard(struct world *world, struct happening *happening)
{
    if (happening->kind == HAPPENING_FED)
        fed_event_free(happening->context);
    agenda_recycle(&world->agenda, happening);
}

static struct happening *take_held(struct machine *machine)
{
    struct happening *happening = machine->held;
    if (happening)
        machine->held = happening->next;
    return happening;
}

static void shut_off(struct world *world, struct machine *machine)
{
    if (machine->node && machine->node != world->stepping)
        node_free(machine->node);
    machine->node = nullptr;
    machine->state = HOST_DOWN;
    machine->run++;
    for (struct happening *happening; (happening = take_held(machine));)
        discard(world, happening);
    disk_lose_power(world, machine);
}

void world_free(struct world *world)
{
    for (size_t host = 0; host < world->host_count; host++) {
        struct machine *machine = &world->machines[host];
        shut_off(world, machine);
        disk_erase(machine);
        free(machine->links);
        free(machine->audience);
    }
    for (struct happening *happening; (happening = agenda_take(&world->agenda, INT64_MAX, &world->now));)
        discard(world, happening);
    agenda_fini(&world->agenda);
    network_fini(world);
    arena_fini(&world->scratch);
    free(world->machines);
    free(world);
}

static void take_effect(void *context, const struct effect *effect)
{
    struct world *world = context;
    size_t host = world->stepping_host;
    const struct machine *machine = &world->machines[host];
    if (world->hooks.effect && machine->node == world->stepping)
        world->hooks.effect(world->hooks.context, host, effect);
    if (machine->node != world->stepping)
        return;
    if (effect->kind == EFFECT_PERSIST)
        disk_write(world, host, effect);
    else
        network_carry_out(world, host, effect);
}

static void step_host(struct world *world, size_t host, const struct node_event *event)
{
    struct machine *machine = &world->machines[host];
    struct node *node = world->stepping = machine->node;
    world->stepping_host = host;
    world->steps++;
    node_step(node, world_clock(world, host), event);
    world->stepping = nullptr;
    if (machine->node != node) {
        node_free(node);
        return;
    }
    machine->deadline = node_deadline(node);
    clock_set_timer(world, host);
    if (world->hooks.stepped)
        world->hooks.stepped(world->hooks.context, host, event);
}

static void step_with_message(struct world *world, const struct happening *happening)
{
    const bus_message *body =
        arena_unpack(&world->scratch, &hearsay__bus__v1__message__descriptor,
                     (struct bytes){happening->data, happening->size}, UNPACKED_SIZE_MAX);
    assert(body);
    step_host(world, happening->host,
              &(struct node_event){EVENT_MESSAGE, .message = {happening->from, body}});
    arena_reset(&world->scratch);
}

static void deliver(struct world *world, struct happening *happening)
{
    size_t host = happening->host;
    if (happening->kind == HAPPENING_MESSAGE)
        step_with_message(world, happening);
    else if (happening->kind == HAPPENING_REFUSAL)
        step_host(world, host,
                  &(struct node_event){EVENT_LINK_REFUSED, .refused = network_address(happening->port)});
    else if (happening->kind == HAPPENING_WRITTEN)
        step_host(world, host,
                  &(struct node_event){EVENT_PERSISTED, .persisted = {happening->number, happening->error}});
    else if (happening->kind == HAPPENING_FED)
        step_host(world, host, happening->context);
    else if (world_clock(world, host) >= world->machines[host].deadline)
        step_host(world, host, &(struct node_event){.kind = EVENT_TIMER});
    else
        clock_set_timer(world, host);
    discard(world, happening);
}

static void hold(struct machine *machine, struct happening *happening)
{
    happening->next = nullptr;
    *(machine->held ? &machine->last_held->next : &machine->held) = happening;
    machine->last_held = happening;
}

/* Does the world's own part. False if the host has nothing to learn of it. */
static bool reaches_host(struct world *world, struct happening *happening)
{
    if (happening->kind == HAPPENING_CALL) {
        happening->call(happening->context, happening->number);
        return false;
    }
    if (happening->kind == HAPPENING_MESSAGE)
        return network_arrive(world, happening);
    struct machine *machine = &world->machines[happening->host];
    if (machine->state == HOST_DOWN || happening->run != machine->run)
        return false;
    if (happening->kind == HAPPENING_WRITTEN)
        disk_finish_oldest(machine);
    if (happening->kind == HAPPENING_TIMER) {
        if (machine->timer_at != world->now)
            return false;
        machine->timer_at = INT64_MAX;
    }
    return true;
}

static void happen(struct world *world, struct happening *happening)
{
    struct machine *machine = &world->machines[happening->host];
    if (!reaches_host(world, happening))
        discard(world, happening);
    else if (machine->state == HOST_PAUSED || machine->held)
        hold(machine, happening);
    else
        deliver(world, happening);
}

bool world_run_until(struct world *world, world_us limit, bool (*done)(void *context), void *context)
{
    world_us end = world->now + limit;
    while (!done || !done(context)) {
        struct happening *happening = agenda_take(&world->agenda, end, &world->now);
        if (!happening) {
            world->now = end;
            return false;
        }
        happen(world, happening);
    }
    return true;
}

void world_run_for(struct world *world, world_us duration)
{
    world_run_until(world, duration, nullptr, nullptr);
}

void world_after(struct world *world, world_us delay, void (*call)(void *context, uint64_t argument),
                 void *context, uint64_t argument)
{
    struct happening *happening = agenda_draft(&world->agenda, HAPPENING_CALL, 0, 0);
    happening->call = call;
    happening->context = context;
    happening->number = argument;
    agenda_add(&world->agenda, world->now + delay, happening);
}

static void deliver_held(void *context, uint64_t host)
{
    struct world *world = context;
    struct machine *machine = &world->machines[host];
    while (machine->state == HOST_RUNNING && machine->held)
        deliver(world, take_held(machine));
}

void world_feed(struct world *world, size_t host, const struct node_event *event)
{
    struct machine *machine = &world->machines[host];
    if (machine->state == HOST_DOWN)
        return;
    if (machine->state == HOST_RUNNING && !world->stepping && !machine->held) {
        step_host(world, host, event);
        return;
    }
    struct happening *fed = agenda_draft(&world->agenda, HAPPENING_FED, host, 0);
    fed->context = fed_event_new(event);
    hold(machine, fed);
    world_after(world, 0, deliver_held, world, host);
}

static void restore(const struct machine *machine)
{
    struct error error;
    for (const struct stored *stored = machine->disk; stored; stored = stored->next) {
        if (!node_restore(machine->node, stored->key, (struct bytes){stored->data, stored->size}, &error)) {
            (void)fprintf(stderr, "a node cannot read what it stored: %s\n", error.text);
            abort();
        }
    }
}

void world_start(struct world *world, size_t host)
{
    struct machine *machine = &world->machines[host];
    assert(machine->state == HOST_DOWN);
    struct node_setup setup = {.id = machine->id,
                               .generation = ++machine->generation,
                               .random_seed = rng_next(&world->rng),
                               .sink = {take_effect, world}};
    world->hooks.setup(world->hooks.context, host, &setup);
    network_listen(world, host, setup.profile.bus);
    machine->node = node_new(&setup);
    restore(machine);
    machine->state = HOST_RUNNING;
    machine->run++;
    machine->timer_at = INT64_MAX;
    machine->deadline = NEVER;
    world_feed(world, host, &(struct node_event){.kind = EVENT_START});
}

void world_crash(struct world *world, size_t host)
{
    if (world->machines[host].state == HOST_DOWN)
        return;
    shut_off(world, &world->machines[host]);
    network_hang_up(world, host);
}

void world_wipe(struct world *world, size_t host)
{
    struct machine *machine = &world->machines[host];
    world_crash(world, host);
    disk_erase(machine);
    machine->id = new_id(world);
    machine->generation = 0;
}

void world_pause(struct world *world, size_t host)
{
    if (world->machines[host].state == HOST_RUNNING)
        world->machines[host].state = HOST_PAUSED;
}

void world_resume(struct world *world, size_t host)
{
    if (world->machines[host].state != HOST_PAUSED)
        return;
    world->machines[host].state = HOST_RUNNING;
    world_after(world, 0, deliver_held, world, host);
}

world_us world_now(const struct world *world)
{
    return world->now;
}

struct rng *world_rng(struct world *world)
{
    return &world->rng;
}

size_t world_host_count(const struct world *world)
{
    return world->host_count;
}

enum host_state world_state(const struct world *world, size_t host)
{
    return world->machines[host].state;
}

member_id world_id(const struct world *world, size_t host)
{
    return world->machines[host].id;
}

const struct node *world_node(const struct world *world, size_t host)
{
    return world->machines[host].node;
}

const struct traffic *world_traffic(const struct world *world, size_t host)
{
    return &world->machines[host].traffic;
}
