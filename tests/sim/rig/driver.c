#include "driver.h"

#include "server.h"

enum {
    HOST_BITS = 16
};

static uint64_t tag(size_t host, uint64_t count)
{
    return count << HOST_BITS | host;
}

static size_t host_of(uint64_t tag)
{
    return tag & ((1U << HOST_BITS) - 1);
}

static world_us hop(struct rig *rig)
{
    return rng_between(rig->rng, 20, rng_chance(rig->rng, 0.05) ? rig_timeout(rig) / 60 : 300);
}

static void feed(struct rig *rig, size_t host, const struct observation *observation)
{
    world_feed(rig->world, host, &(struct node_event){.kind = EVENT_OBSERVATION, .observation = observation});
}

static void poll(void *context, uint64_t argument)
{
    struct rig *rig = context;
    if (argument >> HOST_BITS == rig->hosts[host_of(argument)].driver.poll)
        driver_poke(rig, host_of(argument));
}

static void receive(void *context, uint64_t argument)
{
    struct rig *rig = context;
    size_t host = host_of(argument);
    struct driver_model *driver = &rig->hosts[host].driver;
    driver->stage = DRIVER_IDLE;
    driver->answered_at = world_now(rig->world);
    if (argument >> HOST_BITS == driver->life)
        feed(rig, host, &driver->reading);
    world_us pause = driver->order.watch_closely ? rig_timeout(rig) / 100 : rig_timeout(rig) / 10;
    world_after(rig->world, driver->again ? 0 : pause, poll, rig, tag(host, ++driver->poll));
    driver->again = false;
}

static void read_server(struct rig *rig, size_t host, bool obeyed)
{
    struct driver_model *driver = &rig->hosts[host].driver;
    const struct server *server = &rig->hosts[host].server;
    struct observation *reading = &driver->reading;
    reading->state = !server->running ? SERVICE_DOWN : server->loading_until ? SERVICE_BUSY : SERVICE_UP;
    reading->role = server->role;
    reading->run_id = server->running ? server->run_id : 0;
    reading->home = server->foreign ? server->run_id << HOST_BITS : host + 1;
    reading->position = reading->state == SERVICE_UP ? server_position(rig, server) : (struct position){};
    reading->linked = server->linked;
    reading->obeyed = obeyed ? driver->sent.serial : 0;
}

static void arrive(void *context, uint64_t argument)
{
    struct rig *rig = context;
    size_t host = host_of(argument);
    struct driver_model *driver = &rig->hosts[host].driver;
    const struct server *server = &rig->hosts[host].server;
    if (server->frozen) {
        if (world_now(rig->world) - driver->answered_at > 2 * rig_timeout(rig))
            feed(rig, host, &(struct observation){.state = SERVICE_UNREACHABLE, .run_id = server->run_id});
        world_after(rig->world, rig_timeout(rig) / 20, arrive, rig, argument);
        return;
    }
    bool applies = server->running && driver->sent.run_id == server->run_id;
    if (applies)
        server_obey(rig, host, &driver->sent);
    read_server(rig, host, applies);
    driver->stage = DRIVER_RECEIVING;
    world_after(rig->world, hop(rig), receive, rig, argument);
}

void driver_poke(struct rig *rig, size_t host)
{
    struct driver_model *driver = &rig->hosts[host].driver;
    if (rig->hosts[host].shard == NO_HOST || world_state(rig->world, host) != HOST_RUNNING)
        return;
    if (driver->stage != DRIVER_IDLE) {
        driver->again = true;
        return;
    }
    /* Copies only as much of the guard as is in use. */
    const struct order *order = &driver->order;
    struct order *sent = &driver->sent;
    bool expired = order->role == ROLE_PRIMARY && world_clock(rig->world, host) >= order->lease_expiry;
    driver->sender = world_id(rig->world, host);
    sent->serial = order->serial;
    sent->role = order->role;
    sent->epoch = order->epoch;
    sent->run_id = expired ? 0 : order->run_id;
    sent->upstream.run_id = order->upstream.run_id;
    sent->guard.acks = order->guard.acks;
    sent->guard.count = order->guard.count;
    for (size_t i = 0; i < order->guard.count; i++)
        sent->guard.replicas[i].id = order->guard.replicas[i].id;
    driver->stage = DRIVER_SENDING;
    world_after(rig->world, hop(rig), arrive, rig, tag(host, driver->life));
}

void driver_start(struct rig *rig, size_t host)
{
    struct driver_model *driver = &rig->hosts[host].driver;
    driver->life++;
    driver->order = (struct order){.role = ROLE_UNTOUCHED};
    driver->answered_at = world_now(rig->world);
}

void driver_order(struct rig *rig, size_t host, const struct order *order)
{
    struct driver_model *driver = &rig->hosts[host].driver;
    bool news = order->serial != driver->order.serial || order->watch_closely != driver->order.watch_closely;
    driver->order = *order;
    if (news)
        driver_poke(rig, host);
}
