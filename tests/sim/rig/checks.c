#include "checks.h"

#include "core/view.h"
#include "server.h"

#include <inttypes.h>
#include <string.h>

static struct rig_shard *shard_of(const struct rig *rig, size_t host)
{
    return &rig->shards[rig->hosts[host].shard];
}

static bool siblings(const struct rig *rig, size_t one, size_t other)
{
    return one != other && rig->hosts[one].shard == rig->hosts[other].shard;
}

void check_order(struct rig *rig, size_t host, const struct order *order)
{
    if (order->role != ROLE_PRIMARY && order->role != ROLE_QUIESCED)
        return;
    struct rig_shard *shard = shard_of(rig, host);
    for (size_t other = 0; other < rig->host_count; other++)
        if (siblings(rig, host, other) && rig->hosts[other].lease_until > world_now(rig->world))
            rig_violation(rig, host, "promise 1: it has the lease, which %s holds for %" PRId64 " us more",
                          rig->hosts[other].name, rig->hosts[other].lease_until - world_now(rig->world));
    if (order->epoch < shard->epoch || (order->epoch == shard->epoch && shard->epoch_holder != host))
        rig_violation(rig, host, "promise 1: it leads in epoch %" PRIu64 ", after %s in epoch %" PRIu64,
                      order->epoch, rig->hosts[shard->epoch_holder].name, shard->epoch);
    shard->elections += shard->epoch_holder != host;
    shard->epoch = order->epoch;
    shard->epoch_holder = host;
    world_us until = world_time_of(rig->world, host, order->lease_expiry);
    if (until > rig->hosts[host].lease_until)
        rig->hosts[host].lease_until = until;
}

/* Two votes in one epoch can give it two winners. A request for votes is a vote for the candidate itself. */
void check_vote(struct rig *rig, size_t host, member_id to, const bus_message *message)
{
    const Hearsay__Bus__V1__Election *election = message->election;
    if (message->body_case != HEARSAY__BUS__V1__MESSAGE__BODY_ELECTION ||
        strcmp(election->group, rig->shards[0].name) != 0)
        return;
    struct rig_host *voter = &rig->hosts[host];
    member_id self = world_id(rig->world, host);
    bool stands = election->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE_REQUEST;
    if (!stands && (election->body_case != HEARSAY__BUS__V1__ELECTION__BODY_VOTE ||
                    election->vote->refusal != REFUSAL_NONE))
        return;
    uint64_t epoch = stands ? election->vote_request->epoch : election->vote->epoch;
    member_id candidate = stands ? self : to;
    if (voter->voter == self &&
        (epoch < voter->voted_epoch || (epoch == voter->voted_epoch && candidate != voter->voted_for)))
        rig_violation(rig, host,
                      "promise 1: it votes in epoch %" PRIu64 ", after a vote for another in epoch %" PRIu64,
                      epoch, voter->voted_epoch);
    voter->voter = self;
    voter->voted_epoch = epoch;
    voter->voted_for = candidate;
}

void check_resignation(struct rig *rig, size_t host, bool switchover)
{
    const struct server *server = &rig->hosts[host].server;
    if (server->running && server->guarded && server->role == ROLE_PRIMARY)
        rig_violation(rig, host, "promise 2: it gave up its lease while its server was still writable");
    rig->hosts[host].lease_until = 0;
    if (switchover && server->running && server->guarded) {
        shard_of(rig, host)->handing_over = true;
        shard_of(rig, host)->handed_over = server->end;
    }
}

void check_unproved_winner(struct rig *rig, size_t host, uint64_t epoch)
{
    struct rig_shard *shard = shard_of(rig, host);
    /* Anywhere else, promise 3 still applies to it. */
    if ((shard->forced || rig->plan.prefer == PREFER_AVAILABILITY) && epoch > shard->waived_epoch)
        shard->waived_epoch = epoch;
}

void check_view(struct rig *rig, size_t host, const char *shard)
{
    struct rig_host *viewer = &rig->hosts[host];
    struct shard_view view;
    const struct node *node = world_node(rig->world, host);
    if (!view_shard(node, shard, world_clock(rig->world, host), &view))
        return;
    if (view.epoch < viewer->shown_epoch)
        rig_violation(rig, host, "promise 1: it shows epoch %" PRIu64 " after %" PRIu64, view.epoch,
                      viewer->shown_epoch);
    viewer->shown_epoch = view.epoch;
}

void check_writable(struct rig *rig, size_t host)
{
    const struct rig_host *member = &rig->hosts[host];
    world_us now = world_now(rig->world);
    /* A sidecar that has just started or woken needs a moment. */
    bool responsible = world_state(rig->world, host) == HOST_RUNNING &&
                       now > member->running_since + rig_timeout(rig) && now > member->server.quiet_until;
    bool its_own = member->server.guarded && member->server.credential == world_id(rig->world, host);
    if (responsible && its_own && server_takes_writes(&member->server) && now >= member->lease_until)
        rig_violation(rig, host, "promise 2: its server is writable, and it has no lease");
}

void check_confirmation(struct rig *rig, size_t host, struct write write)
{
    struct rig_shard *shard = shard_of(rig, host);
    const struct server *server = &rig->hosts[host].server;
    /* The operator who waives the in-sync rule accepts that the old primary may not be cut off. */
    if (server->epoch < shard->waived_epoch)
        return;
    for (size_t other = 0; other < rig->host_count; other++) {
        const struct server *rival = &rig->hosts[other].server;
        if (siblings(rig, host, other) && rival->running && rival->guarded && rival->role == ROLE_PRIMARY &&
            rival->epoch > server->epoch && !server_holds(rig, rival->end, write))
            rig_violation(rig, host, "promise 2: it confirmed a write after %s replaced it",
                          rig->hosts[other].name);
    }
    if (server_holds(rig, shard->confirmed, write))
        return;
    if (!server_holds(rig, write, shard->confirmed))
        rig_violation(rig, host, "promise 3: it confirmed a write, and lacks one confirmed before");
    shard->confirmed = write;
    shard->confirmed_count++;
}

static void keep_only_what_is_held(struct rig *rig, size_t shard, size_t holder)
{
    struct write *confirmed = &rig->shards[shard].confirmed;
    for (;; confirmed->offset--)
        for (size_t host = 0; host < rig->host_count; host++)
            if (rig->hosts[host].shard == shard && (holder == NO_HOST || host == holder) &&
                server_holds(rig, rig->hosts[host].server.end, *confirmed))
                return;
}

void check_promotion(struct rig *rig, size_t host)
{
    struct rig_shard *shard = shard_of(rig, host);
    const struct server *server = &rig->hosts[host].server;
    /* An order that was held up in a frozen server can land after its epoch is over. It confirms nothing. */
    if (server->epoch < shard->epoch)
        return;
    if (shard->waived_epoch > shard->promoted_epoch)
        keep_only_what_is_held(rig, rig->hosts[host].shard, host);
    shard->promoted_epoch = server->epoch;
    if (!server_holds(rig, server->end, shard->confirmed))
        rig_violation(rig, host,
                      "promise 3: it was promoted at offset %" PRIu64 " without confirmed write %" PRIu64,
                      server->end.offset, shard->confirmed.offset);
    if (shard->handing_over && shard->successor == host && shard->waived_epoch == 0 &&
        !server_holds(rig, server->end, shard->handed_over))
        rig_violation(rig, host, "promise 3: the switchover lost an acknowledged write");
    shard->handing_over = false;
}

void check_data_lost(struct rig *rig, size_t shard)
{
    keep_only_what_is_held(rig, shard, NO_HOST);
    rig->shards[shard].handing_over = false;
}

void check_overwrite(struct rig *rig, size_t host, size_t source)
{
    const struct rig_shard *shard = shard_of(rig, host);
    const struct server *server = &rig->hosts[host].server;
    const struct server *upstream = &rig->hosts[source].server;
    if (server->foreign)
        rig_violation(rig, host, "promise 4: another data set was overwritten");
    if (shard->waived_epoch <= shard->promoted_epoch && server_holds(rig, server->end, shard->confirmed) &&
        !server_holds(rig, upstream->end, shard->confirmed))
        rig_violation(rig, host, "promise 4: its confirmed writes were replaced from %s, which lacks them",
                      rig->hosts[source].name);
}
