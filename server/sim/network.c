/* The bus, as the core sees it: addresses, links that open at the first message, surveys and refusals. */
#include "core/base/memory.h"
#include "sim/machine.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    DEFAULT_DELAY_US = 100,
    LINK_IDLE_US = 30 * WORLD_SECOND,
    /* The bus's header and tag, nng's, and TCP/IP's on the segment and on its acknowledgement. */
    FRAME_BYTES = 23 + 12 + 2 * 52,
    MESSAGE_BYTES = 2,
    /* The segments that open, authenticate and close a link. */
    DIAL_BYTES = 1000,
};

/* An address. It lasts as long as the world. */
struct port {
    char *address;
    bool taken; /* now or once */
    size_t host;
    UT_hash_handle hh;
};

/* NOLINTBEGIN(readability-function-cognitive-complexity, clang-analyzer-*): uthash's macros */
static struct port *port_at(struct world *world, const char *address)
{
    struct port *port = nullptr;
    HASH_FIND_STR(world->ports, address, port);
    if (!port) {
        port = memory_new(1, sizeof *port);
        port->address = memory_copy_text(address);
        HASH_ADD_KEYPTR(hh, world->ports, port->address, strlen(address), port);
    }
    return port;
}

void network_fini(struct world *world)
{
    struct port *port = world->ports;
    HASH_CLEAR(hh, world->ports);
    while (port) {
        struct port *next = port->hh.next;
        free(port->address);
        free(port);
        port = next;
    }
}
/* NOLINTEND(readability-function-cognitive-complexity, clang-analyzer-*) */

static bool listening(const struct world *world, const struct port *port)
{
    const struct machine *machine = &world->machines[port->host];
    return port->taken && machine->state != HOST_DOWN && machine->port == port;
}

static struct fate fate_of(struct world *world, size_t from, size_t to, const bus_message *message)
{
    const struct world_hooks *hooks = &world->hooks;
    return hooks->carry ? hooks->carry(hooks->context, from, to, message)
                        : (struct fate){1, {DEFAULT_DELAY_US}};
}

/* An address that no host has ever had is a black hole. */
static void refuse_dial(struct world *world, size_t dialer, const struct port *port)
{
    struct fate fate = port->taken ? fate_of(world, port->host, dialer, nullptr) : (struct fate){};
    if (fate.copies == 0)
        return;
    struct happening *refusal = agenda_draft(&world->agenda, HAPPENING_REFUSAL, dialer, 0);
    refusal->run = world->machines[dialer].run;
    refusal->port = port;
    agenda_add(&world->agenda, world->now + fate.delays[0], refusal);
}

static bool idle(const struct world *world, const struct open_link *link)
{
    return world->now - link->used_at > LINK_IDLE_US;
}

static struct open_link *find_link(const struct world *world, struct machine *machine,
                                   const struct port *port)
{
    for (size_t i = machine->link_count; i-- > 0;) {
        if (idle(world, &machine->links[i]))
            machine->links[i] = machine->links[--machine->link_count];
        else if (machine->links[i].port == port)
            return &machine->links[i];
    }
    return nullptr;
}

static void count_dial(struct machine *machine)
{
    machine->traffic.dials++;
    machine->traffic.wire_bytes += DIAL_BYTES;
}

static struct open_link *use_link(const struct world *world, struct machine *machine, const struct port *port)
{
    struct open_link *link = find_link(world, machine, port);
    if (!link) {
        if (machine->link_count == machine->link_capacity) {
            machine->link_capacity = 2 * machine->link_capacity + 8;
            machine->links = memory_resize(machine->links, machine->link_capacity, sizeof *machine->links);
        }
        link = &machine->links[machine->link_count++];
        *link = (struct open_link){.port = port};
        count_dial(machine);
    }
    link->used_at = world->now;
    return link;
}

static void count_message(struct traffic *traffic, size_t size, bool new_frame)
{
    traffic->messages++;
    traffic->frames += new_frame;
    traffic->bytes += size;
    traffic->wire_bytes += size + MESSAGE_BYTES + (new_frame ? FRAME_BYTES : 0);
    if (size > traffic->largest_message)
        traffic->largest_message = size;
}

static void transmit(struct world *world, size_t host, const struct port *port, member_id recipient,
                     const bus_message *message, bool new_frame)
{
    struct machine *machine = &world->machines[host];
    struct sender from = {machine->id, machine->generation, machine->port->address};
    size_t size = protobuf_c_message_get_packed_size(&message->base);
    count_message(&machine->traffic, size, new_frame);
    struct fate fate = port->taken ? fate_of(world, host, port->host, message) : (struct fate){};
    for (size_t copy = 0; copy < fate.copies && copy < COUNT_OF(fate.delays); copy++) {
        struct happening *happening = agenda_draft(&world->agenda, HAPPENING_MESSAGE, port->host, size);
        protobuf_c_message_pack(&message->base, happening->data);
        happening->from = from;
        happening->source = host;
        happening->recipient = recipient;
        happening->port = port;
        agenda_add(&world->agenda, world->now + fate.delays[copy], happening);
    }
}

static void send_by_pair(struct world *world, size_t host, const struct effect *effect)
{
    const struct port *port = port_at(world, effect->send.address);
    struct open_link *link = use_link(world, &world->machines[host], port);
    bool new_frame = link->step != world->steps;
    link->step = world->steps;
    transmit(world, host, port, effect->send.to, effect->send.message, new_frame);
}

static void set_audience(struct world *world, struct machine *machine, const struct effect *effect)
{
    machine->audience_count = effect->audience.count;
    machine->audience = memory_resize(machine->audience, machine->audience_count, sizeof(struct port *));
    for (size_t i = 0; i < machine->audience_count; i++)
        machine->audience[i] = port_at(world, effect->audience.addresses[i]);
}

void network_carry_out(struct world *world, size_t host, const struct effect *effect)
{
    struct machine *machine = &world->machines[host];
    if (effect->kind == EFFECT_SEND)
        send_by_pair(world, host, effect);
    else if (effect->kind == EFFECT_AUDIENCE)
        set_audience(world, machine, effect);
    else if (effect->kind == EFFECT_REDIAL && find_link(world, machine, port_at(world, effect->redial)))
        count_dial(machine);
    else if (effect->kind == EFFECT_SURVEY)
        for (size_t i = 0; i < machine->audience_count; i++)
            transmit(world, host, machine->audience[i], NOBODY, effect->survey, true);
}

bool network_arrive(struct world *world, struct happening *message)
{
    const struct port *port = message->port;
    if (!listening(world, port)) {
        refuse_dial(world, message->source, port);
        return false;
    }
    message->host = port->host;
    message->run = world->machines[port->host].run;
    return message->recipient == NOBODY || message->recipient == world->machines[port->host].id;
}

const char *network_address(const struct port *port)
{
    return port->address;
}

void network_listen(struct world *world, size_t host, const char *address)
{
    struct port *port = world->machines[host].port = port_at(world, address);
    port->taken = true;
    port->host = host;
}

void network_hang_up(struct world *world, size_t host)
{
    struct machine *machine = &world->machines[host];
    machine->link_count = 0;
    machine->audience_count = 0;
    for (size_t peer = 0; peer < world->host_count; peer++)
        if (find_link(world, &world->machines[peer], machine->port))
            refuse_dial(world, peer, machine->port);
}

size_t world_link_count(const struct world *world, size_t host)
{
    const struct machine *machine = &world->machines[host];
    size_t count = 0;
    for (size_t i = 0; i < machine->link_count; i++)
        count += !idle(world, &machine->links[i]);
    return count;
}
