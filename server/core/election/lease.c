#include "core/election/lease.h"

#include "core/election/durable.h"
#include "core/election/in_sync.h"
#include "core/election/ledger.h"
#include "core/election/outbox.h"
#include "core/election/promise.h"
#include "core/election/roster.h"
#include "core/election/summary.h"
#include "core/election/switchover.h"
#include "core/election/term.h"

enum {
    DRIFT_DIVISOR = 50,  /* twice the 1% by which clock rates may differ */
    CLOCK_GRAIN_MS = 2,  /* each side rounds its clock down */
    FENCING_DIVISOR = 10 /* the share of a lease that is left for the fence to take hold */
};

void lease_receive_acknowledgement(struct group *group, struct peer *from, const election_message *message)
{
    const acknowledgement_message *acknowledgement = message->acknowledgement;
    struct stamp stamp = {message->epoch, message->version};
    if (!group->term.active || stamp.epoch != group->record.stamp.epoch)
        return;
    if (stamp_newer(stamp, from->holds))
        from->holds = stamp;
    from->acknowledged = (struct foreign_instant){from->generation, acknowledgement->sent_at};
    if (acknowledgement->leaving)
        roster_release(group, from->id);
    in_sync_note_replica(group, from, acknowledgement->service);
    if (!acknowledgement->promised) {
        group->term.challenged = true;
        return;
    }
    /* An earlier run of this sidecar had another clock. */
    if (acknowledgement->generation != group->context->generation)
        return;
    if (stamp_newer(stamp, from->promised_for))
        from->promised_for = stamp;
    if (acknowledgement->lease_expiry > from->lease_expiry)
        from->lease_expiry = acknowledgement->lease_expiry;
}

/* What one clock may count on of a span that another measures. */
static duration_ms less_drift(duration_ms span)
{
    return span - span / DRIFT_DIVISOR - CLOCK_GRAIN_MS;
}

static instant_ms promised_until(const struct group *group, member_id id)
{
    if (id == group_self(group))
        return group->term.own_lease_expiry;
    const struct peer *peer = group_peer(group, id);
    return peer ? peer->lease_expiry : 0;
}

static size_t promises_until(const struct group *group, const struct id_set *set, instant_ms when)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += promised_until(group, set->ids[i]) >= when;
    return count;
}

size_t lease_promises_among(const struct group *group, const struct id_set *set)
{
    return promises_until(group, set, group_now(group) + 1);
}

/* The latest time until which `needed` of them have promised, if that is after `floor`; else `floor`. */
static instant_ms quorum_expiry(const struct group *group, const struct id_set *set, size_t needed,
                                instant_ms floor)
{
    for (size_t i = 0; i < set->count; i++) {
        instant_ms until = promised_until(group, set->ids[i]);
        if (until > floor && promises_until(group, set, until) >= needed)
            floor = until;
    }
    return floor;
}

void lease_take(struct group *group, instant_ms expiry)
{
    struct term *term = &group->term;
    /* While the lease's length is changing, a promise may still be of the shorter one. */
    duration_ms length = sooner(group->record.lease_ms, group->committed.lease_ms);
    term->lease_expiry = expiry;
    term->fence_at = later(term->fence_at, expiry - length / FENCING_DIVISOR);
}

static void extend_lease(struct group *group)
{
    struct term *term = &group->term;
    const struct record *record = &group->record;
    const struct record *committed = &group->committed;
    /* The two sets of voters differ by one at most, so a majority of either meets every majority of both. */
    instant_ms expiry = term->lease_expiry;
    expiry = quorum_expiry(group, &record->voters, id_set_majority(&record->voters), expiry);
    expiry = quorum_expiry(group, &committed->voters, id_set_majority(&committed->voters), expiry);
    /* Only a member can stand, and not before its own promise is over. */
    struct id_set members = record->members;
    for (size_t i = 0; i < committed->members.count; i++)
        id_set_add(&members, committed->members.ids[i]);
    expiry = quorum_expiry(group, &members, members.count, expiry);
    if (expiry > term->lease_expiry)
        lease_take(group, expiry);
}

struct foreign_instant lease_expiry_for(const struct group *group, const struct peer *heir)
{
    duration_ms left = later(group->term.lease_expiry - group_now(group), 0);
    /* After node_timeout is shortened, more could outlast the promise that a restarted heir waits out. */
    left = sooner(left, group->record.lease_ms);
    /* Counted from when it sent an acknowledgement, which was before now. */
    return (struct foreign_instant){heir->acknowledged.generation, heir->acknowledged.at + less_drift(left)};
}

static bool stored_by_majority(const struct group *group)
{
    const struct id_set *voters = &group->record.voters;
    size_t count = 0;
    for (size_t i = 0; i < voters->count; i++) {
        const struct peer *peer = group_peer(group, voters->ids[i]);
        count += !peer || stamp_equal(peer->promised_for, group->record.stamp);
    }
    return group_durable(group) && count >= id_set_majority(voters);
}

void lease_count_promises(struct group *group)
{
    if (group_pending(group) && stored_by_majority(group)) {
        ledger_commit(group, group->record.stamp);
        summary_committed(group);
        /* A winner's next renewal is the one that tells of its promotion. */
        if (group->term.established || group->term.serving)
            term_renew_now(group);
        group->term.established = true;
    }
    if (group->term.established)
        extend_lease(group);
    group_reached(group, lease_fence_at(group));
    group_reached(group, group->term.grace_until);
}

instant_ms lease_fence_at(const struct group *group)
{
    return group->term.fence_at;
}

bool lease_held(const struct group *group)
{
    return group->term.active && group_now(group) < lease_fence_at(group);
}

bool lease_in_grace(const struct group *group)
{
    return group->term.lease_expiry == 0 && group_now(group) < group->term.grace_until;
}

bool lease_backed_by_voters(const struct group *group)
{
    const struct id_set *voters = &group->committed.voters;
    return lease_held(group) &&
           promises_until(group, voters, group->term.lease_expiry) >= id_set_majority(voters);
}

static void describe_replicas(const struct group *group, renewal_message *renewal)
{
    struct arena *arena = &group->context->step->scratch;
    renewal->replicas = arena_new(arena, group->peer_count, sizeof(Hearsay__Bus__V1__ReplicaState *));
    for (size_t i = 0; i < group->peer_count; i++) {
        const struct peer *peer = &group->peers[i];
        if (!peer->admitted)
            continue;
        Hearsay__Bus__V1__ReplicaState *state =
            arena_message(arena, &hearsay__bus__v1__replica_state__descriptor);
        state->id = peer->id;
        state->admitted = true;
        state->lag_bytes = peer->lag.bytes;
        state->lag_ms = (uint64_t)peer->lag.ms;
        renewal->replicas[renewal->n_replicas++] = state;
    }
}

/* To every peer, unless `only` names one. */
static void renew(struct group *group, member_id only)
{
    struct term *term = &group->term;
    duration_ms lease_ms = group->record.lease_ms;
    /* Counted from now, before anyone can have received it. */
    term->own_lease_expiry = group_now(group) + less_drift(lease_ms);

    renewal_message renewal = HEARSAY__BUS__V1__RENEWAL__INIT;
    renewal.lease_ms = (uint32_t)lease_ms;
    renewal.lease_expiry = term->own_lease_expiry;
    renewal.committed_epoch = group->committed.stamp.epoch;
    renewal.committed_version = group->committed.stamp.version;
    renewal.epoch_in_force = group->epoch_in_force;
    renewal.serving = term->serving;
    renewal.switching_over = term->switchover.quiescing;
    renewal.guard_known = term->guard_known;
    describe_replicas(group, &renewal);

    election_message bare = outbox_header(group);
    bare.body_case = HEARSAY__BUS__V1__ELECTION__BODY_RENEWAL;
    bare.renewal = &renewal;
    election_message full = bare;
    for (const struct peer *peer = group->peers; peer < group->peers + group->peer_count; peer++) {
        if (only != NOBODY && peer->id != only)
            continue;
        bool lacks_record = !stamp_equal(peer->holds, group->record.stamp);
        if (lacks_record && !full.record)
            outbox_enclose_record(group, &full);
        renewal.hurry = switchover_awaits_position(group, peer->id) || in_sync_awaits_barrier(group);
        outbox_send(group, peer->id, lacks_record ? &full : &bare);
    }
}

static bool promise_first(struct group *group)
{
    promise_make(group, group->record.lease_ms);
    return group_may_show_record(group);
}

void lease_prompt(struct group *group, member_id id)
{
    if (promise_first(group))
        renew(group, id);
}

void lease_advance(struct group *group)
{
    struct term *term = &group->term;
    /* After a restart, the first renewal waits to say truly whether the service serves. */
    bool unobserved = group->service.state == SERVICE_UNKNOWN && group_now(group) < term->grace_until;
    if (!term->active || unobserved || !group_reached(group, term->next_renewal) || !promise_first(group))
        return;
    renew(group, NOBODY);
    term->next_renewal = group_now(group) + group_interval(group);
    /* Its own promise may be all that it needs. */
    group_wake(group, group->record.voters.count == 1 || group->record.members.count == 1
                          ? group_now(group)
                          : term->next_renewal);
}
