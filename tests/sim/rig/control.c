/* What a test does to a rig, and what it waits for. */
#include "core/view.h"
#include "driver.h"
#include "server.h"

#include <string.h>

void rig_isolate(struct rig *rig, size_t host, int change)
{
    for (size_t other = 0; other < rig->host_count; other++) {
        struct rig_link *ways[] = {rig_link(rig, host, other), rig_link(rig, other, host)};
        for (size_t i = 0; other != host && i < COUNT_OF(ways); i++) {
            ways[i]->bus_cut += change;
            ways[i]->replication_cut += change;
        }
    }
}

void rig_start_sidecar(struct rig *rig, size_t host)
{
    if (world_state(rig->world, host) != HOST_DOWN)
        return;
    rig->hosts[host].running_since = world_now(rig->world);
    rig->hosts[host].shown_epoch = 0;
    rig->hosts[host].crash_countdown = 0;
    driver_start(rig, host);
    world_start(rig->world, host);
    driver_poke(rig, host);
}

void rig_resume_sidecar(struct rig *rig, size_t host)
{
    if (world_state(rig->world, host) != HOST_PAUSED)
        return;
    rig->hosts[host].running_since = world_now(rig->world);
    world_resume(rig->world, host);
    driver_poke(rig, host);
}

void rig_command(struct rig *rig, size_t host, struct command command)
{
    command.id = ++rig->last_command;
    if (command.kind == COMMAND_SHUT_DOWN)
        rig->hosts[host].shutdown_command = command.id;
    for (size_t i = 0; command.kind == COMMAND_FORCE_FAILOVER && i < rig->plan.shard_count; i++)
        rig->shards[i].forced = rig->shards[i].forced || strcmp(rig->shards[i].name, command.shard) == 0;
    world_feed(rig->world, host, &(struct node_event){.kind = EVENT_COMMAND, .command = &command});
}

static bool answered(const struct rig *rig)
{
    return rig->answered_command == rig->last_command;
}

enum outcome_code rig_call(struct rig *rig, size_t host, struct command command)
{
    rig_command(rig, host, command);
    return rig_run_until(rig, 40, answered) ? rig->outcome : OUTCOME_TIMED_OUT;
}

size_t rig_primary(const struct rig *rig, size_t shard)
{
    size_t host = rig->shards[shard].epoch_holder;
    bool serves = host != NO_HOST && world_state(rig->world, host) == HOST_RUNNING &&
                  rig->hosts[host].lease_until > world_now(rig->world) && rig->hosts[host].server.guarded &&
                  server_takes_writes(&rig->hosts[host].server);
    return serves ? host : NO_HOST;
}

bool rig_run_until(struct rig *rig, double timeouts, bool (*done)(const struct rig *rig))
{
    world_us limit = world_now(rig->world) + (world_us)(timeouts * (double)rig_timeout(rig));
    while (!rig->violation[0] && !(done && done(rig))) {
        if (world_now(rig->world) >= limit)
            return false;
        world_run_for(rig->world, rig_timeout(rig) / 50);
    }
    return !rig->violation[0];
}

void rig_run(struct rig *rig, double timeouts)
{
    rig_run_until(rig, timeouts, nullptr);
}

bool rig_serving(const struct rig *rig)
{
    for (size_t shard = 0; shard < rig->plan.shard_count; shard++)
        if (rig_primary(rig, shard) == NO_HOST)
            return false;
    return true;
}

static bool sees_healthy(const struct rig *rig, size_t host, size_t shard)
{
    struct shard_view view;
    size_t members = rig->plan.members_per_shard;
    if (!view_shard(world_node(rig->world, host), rig->shards[shard].name, world_clock(rig->world, host),
                    &view) ||
        !view.primary || view.primary->id != world_id(rig->world, rig_primary(rig, shard)) ||
        view.member_count != members || view.acks < members / 2 || view.phase != PHASE_STABLE)
        return false;
    for (size_t i = 0; i < view.member_count; i++)
        if (view.members[i].member != view.primary && !(view.members[i].in_sync && view.members[i].readable))
            return false;
    return true;
}

bool rig_healthy(const struct rig *rig)
{
    if (!rig_serving(rig))
        return false;
    for (size_t shard = 0; shard < rig->plan.shard_count; shard++)
        for (size_t host = 0; host < rig->host_count; host++)
            if (world_state(rig->world, host) == HOST_RUNNING && !sees_healthy(rig, host, shard))
                return false;
    return true;
}
