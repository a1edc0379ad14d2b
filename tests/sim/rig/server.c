#include "server.h"

#include "checks.h"
#include "core/base/memory.h"
#include "driver.h"

static uint64_t new_history(struct rig *rig, struct write from)
{
    rig->histories = memory_resize(rig->histories, rig->history_count + 2, sizeof *rig->histories);
    rig->histories[++rig->history_count] = (struct history){from.offset ? from.history : 0, from.offset};
    return rig->history_count;
}

bool server_holds(const struct rig *rig, struct write end, struct write write)
{
    /* A write belongs to the history in which it was made. */
    while (write.offset > 0 && write.offset <= rig->histories[write.history].fork)
        write.history = rig->histories[write.history].parent;
    while (end.history != 0 && end.history != write.history) {
        const struct history *history = &rig->histories[end.history];
        end = (struct write){history->parent, history->fork < end.offset ? history->fork : end.offset};
    }
    return write.offset == 0 || (end.history == write.history && write.offset <= end.offset);
}

struct position server_position(const struct rig *rig, const struct server *server)
{
    const struct history *history = &rig->histories[server->end.history];
    struct position position = {
        .history = server->end.history, .offset = server->end.offset, .blank = server->end.offset == 0};
    if (server->knows_parent) {
        position.parent = history->parent;
        position.fork = history->fork;
    }
    return position;
}

bool server_takes_writes(const struct server *server)
{
    return server->running && !server->frozen && server->role == ROLE_PRIMARY && !server->loading_until;
}

static void fork_history(struct rig *rig, struct server *server)
{
    server->end.history = new_history(rig, server->end);
    server->knows_parent = true;
    server->confirmed_offset = server->end.offset;
}

void server_start(struct rig *rig, size_t host, enum restart restart)
{
    struct server *server = &rig->hosts[host].server;
    if (server->running)
        return;
    struct write end = restart == RESTART_INTACT          ? server->end
                       : restart == RESTART_FROM_SNAPSHOT ? server->snapshot
                                                          : (struct write){};
    *server = (struct server){.running = true,
                              .stalled = server->stalled,
                              .run_id = ++rig->last_run_id,
                              .role = ROLE_PRIMARY,
                              .end = end,
                              .snapshot = end,
                              .quiet_until = world_now(rig->world) + rig_timeout(rig) / 5};
    fork_history(rig, server);
    check_data_lost(rig, rig->hosts[host].shard);
    driver_poke(rig, host);
}

void server_crash(struct rig *rig, size_t host)
{
    struct server *server = &rig->hosts[host].server;
    server->running = server->frozen = server->linked = false;
    driver_poke(rig, host);
}

void server_freeze(struct rig *rig, size_t host, bool frozen)
{
    struct server *server = &rig->hosts[host].server;
    server->frozen = frozen && server->running;
    server->quiet_until = world_now(rig->world) + rig_timeout(rig) / 5;
}

void server_fill(struct rig *rig, size_t host, uint64_t length)
{
    struct server *server = &rig->hosts[host].server;
    server->end = (struct write){new_history(rig, (struct write){}), length};
}

static void set_guard(struct server *server, const struct order *order)
{
    server->guarded = true;
    server->epoch = order->epoch;
    server->acks = order->guard.acks;
    server->admitted_count = order->guard.count;
    for (size_t i = 0; i < order->guard.count; i++)
        server->admitted[i] = order->guard.replicas[i].id;
}

void server_obey(struct rig *rig, size_t host, const struct order *order)
{
    struct server *server = &rig->hosts[host].server;
    bool leading = server->role == ROLE_PRIMARY || server->role == ROLE_QUIESCED;
    bool promoted =
        order->role == ROLE_PRIMARY && !(leading && server->guarded && server->epoch == order->epoch);
    if (order->role == ROLE_UNTOUCHED)
        return;
    if (order->role != ROLE_REPLICA || order->upstream.run_id != server->upstream_run_id) {
        server->linked = false;
        server->loading_until = 0;
    }
    if ((order->role == ROLE_PRIMARY && !leading) ||
        (order->role == ROLE_DONOR && server->role != ROLE_DONOR))
        fork_history(rig, server);
    server->role = order->role;
    server->upstream_run_id = order->upstream.run_id;
    server->credential = rig->hosts[host].driver.sender;
    set_guard(server, order);
    if (promoted)
        check_promotion(rig, host);
}

static bool admits(const struct server *upstream, member_id credential)
{
    if (upstream->role != ROLE_PRIMARY && upstream->role != ROLE_QUIESCED && upstream->role != ROLE_DONOR)
        return false;
    for (size_t i = 0; upstream->guarded && i < upstream->admitted_count; i++)
        if (upstream->admitted[i] == credential)
            return true;
    return false;
}

static size_t first_of_shard(const struct rig *rig, size_t host)
{
    return rig->hosts[host].shard * rig->plan.members_per_shard;
}

static size_t upstream_of(const struct rig *rig, size_t host)
{
    const struct server *server = &rig->hosts[host].server;
    for (size_t i = 0, other = first_of_shard(rig, host); i < rig->plan.members_per_shard; i++, other++) {
        const struct server *upstream = &rig->hosts[other].server;
        if (upstream->running && upstream->run_id == server->upstream_run_id &&
            admits(upstream, server->credential))
            return other;
    }
    return NO_HOST;
}

static void set_linked(struct rig *rig, size_t host, bool linked)
{
    struct server *server = &rig->hosts[host].server;
    if (server->linked == linked)
        return;
    server->linked = linked;
    server->acknowledged = 0;
    driver_poke(rig, host);
}

/* A replica that is behind in the upstream's history, or in its parent, carries on. Any other is overwritten.
 */
static void attach(struct rig *rig, size_t host, size_t from)
{
    struct server *server = &rig->hosts[host].server;
    const struct server *upstream = &rig->hosts[from].server;
    struct position source = server_position(rig, upstream);
    bool continues = server->end.history == source.history
                         ? server->end.offset <= source.offset
                         : server->end.history == source.parent && server->end.offset <= source.fork;
    if (continues && !server->loading_until && !rng_chance(rig->rng, 0.02)) {
        uint64_t fork = rig->histories[source.history].fork;
        server->end = (struct write){source.history, server->end.offset > fork ? server->end.offset : fork};
        server->knows_parent = upstream->knows_parent;
    } else if (!server->loading_until) {
        server->loading_until = world_now(rig->world) + rng_between(rig->rng, 1, rig_timeout(rig) / 4);
        return;
    } else if (world_now(rig->world) < server->loading_until) {
        return;
    } else {
        check_overwrite(rig, host, from);
        server->end = server->snapshot = upstream->end;
        server->knows_parent = false;
        server->loading_until = 0;
    }
    set_linked(rig, host, true);
}

static void replicate(struct rig *rig, size_t host)
{
    struct server *server = &rig->hosts[host].server;
    size_t from = upstream_of(rig, host);
    if (from == NO_HOST || (server->linked && server->end.history != rig->hosts[from].server.end.history)) {
        server->loading_until = 0;
        set_linked(rig, host, false);
        return;
    }
    const struct server *upstream = &rig->hosts[from].server;
    bool down = rig_link(rig, from, host)->replication_cut > 0;
    bool up = rig_link(rig, host, from)->replication_cut > 0;
    if (upstream->frozen || server->stalled || down || (up && !server->linked))
        return;
    if (!server->linked)
        attach(rig, host, from);
    if (server->linked && rng_chance(rig->rng, 0.7))
        server->end.offset = upstream->end.offset;
    if (server->linked && !up)
        server->acknowledged = server->end.offset;
}

static uint32_t acknowledgements(const struct rig *rig, size_t host, uint64_t offset)
{
    const struct server *primary = &rig->hosts[host].server;
    uint32_t count = 0;
    for (size_t i = 0, other = first_of_shard(rig, host); i < rig->plan.members_per_shard; i++, other++) {
        const struct server *replica = &rig->hosts[other].server;
        count += replica->linked && replica->upstream_run_id == primary->run_id &&
                 replica->acknowledged >= offset && replica->end.history == primary->end.history &&
                 admits(primary, replica->credential);
    }
    return count;
}

static void confirm(struct rig *rig, size_t host)
{
    struct server *server = &rig->hosts[host].server;
    if (!server->guarded || server->frozen || (server->role != ROLE_PRIMARY && server->role != ROLE_QUIESCED))
        return;
    uint64_t offset = server->confirmed_offset;
    while (offset < server->end.offset && acknowledgements(rig, host, offset + 1) >= server->acks)
        offset++;
    if (offset > server->confirmed_offset)
        check_confirmation(rig, host, (struct write){server->end.history, offset});
    server->confirmed_offset = offset;
}

void servers_tick(struct rig *rig)
{
    size_t count = rig->plan.shard_count * rig->plan.members_per_shard;
    for (size_t host = 0; host < count; host++) {
        struct server *server = &rig->hosts[host].server;
        if (!server->running || server->frozen)
            continue;
        /* Before the first election, a stray write would only make a second data set. */
        bool clients =
            server->guarded || (rig->shards[rig->hosts[host].shard].epoch && rng_chance(rig->rng, 0.1));
        if (rig->writing && clients && server_takes_writes(server))
            server->end.offset++;
        if (rng_chance(rig->rng, 0.01))
            server->snapshot = server->end;
        if (server->role == ROLE_REPLICA)
            replicate(rig, host);
    }
    for (size_t host = 0; host < count; host++) {
        if (rig->hosts[host].server.running)
            confirm(rig, host);
        check_writable(rig, host);
    }
}
