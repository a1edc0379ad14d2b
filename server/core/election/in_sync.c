#include "core/election/in_sync.h"

#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/position.h"
#include "core/election/term.h"

#include <string.h>

static uint32_t larger(uint32_t one, uint32_t other)
{
    return one > other ? one : other;
}

static uint32_t smaller(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

void in_sync_sample(struct group *group)
{
    struct term *term = &group->term;
    if (!term->serving || group->service.state != SERVICE_UP)
        return;
    if (term->sample_count > 0 && (term->samples[0].offset == group->service.position.offset ||
                                   group_now(group) - term->samples[0].at < group_interval(group) / 4))
        return;
    if (term->sample_count < LAG_SAMPLES)
        term->sample_count++;
    memmove(&term->samples[1], &term->samples[0], (term->sample_count - 1) * sizeof term->samples[0]);
    term->samples[0].at = group_now(group);
    term->samples[0].offset = group->service.position.offset;
}

/* When the primary was first seen beyond `offset`: now if it has not been, 0 if too long ago to tell. */
static instant_ms passed_at(const struct group *group, uint64_t offset)
{
    const struct term *term = &group->term;
    instant_ms passed = group_now(group);
    for (size_t i = 0; i < term->sample_count; i++) {
        if (term->samples[i].offset <= offset)
            return passed;
        passed = term->samples[i].at;
    }
    return term->sample_count < LAG_SAMPLES ? passed : 0;
}

static bool streaming(const struct group *group, const struct peer *peer)
{
    return peer->admitted && peer->service.state == SERVICE_UP && peer->service.linked &&
           position_same_history(&peer->service.position, &group->service.position);
}

void in_sync_note_replica(struct group *group, struct peer *peer, const service_message *status)
{
    struct service_status service = service_decode(status);
    peer->service_current = service.state != SERVICE_UNKNOWN;
    if (!peer->service_current || !group->shard)
        return;
    const struct replica *replica = record_replica(&group->record, peer->id);
    uint64_t known_run = peer->service.run_id || !replica ? peer->service.run_id : replica->run_id;
    if (service.run_id != known_run)
        peer->caught_up = false;
    peer->service = service;
    if (!group->term.guard_known)
        return;

    uint64_t ours = group->service.position.offset;
    if (streaming(group, peer)) {
        instant_ms passed = passed_at(group, service.position.offset);
        if (group_now(group) - passed <= group->record.lease_ms / 2)
            peer->caught_up = true;
        if (passed > peer->current_at)
            peer->current_at = passed;
    }
    peer->lag = (struct lag){true, ours > service.position.offset ? ours - service.position.offset : 0,
                             group_now(group) - peer->current_at};
    if (peer->lag.ms > (streaming(group, peer) ? group->shard->service_timeout_ms : group->record.lease_ms))
        peer->caught_up = false;
}

bool in_sync_replica_present(const struct group *group, const struct peer *peer)
{
    enum service_state state = peer->service.state;
    return group_now(group) - peer->heard_at < group->record.lease_ms && state != SERVICE_DOWN &&
           state != SERVICE_UNREACHABLE && !peer->service.foreign &&
           id_set_has(&group->wanted_members, peer->id);
}

static void keep_replica(struct record *into, const struct replica *replica, bool caught_up)
{
    struct replica *kept = &into->replicas[into->replica_count++];
    *kept = *replica;
    kept->caught_up = caught_up;
    if (caught_up)
        kept->old_history = 0;
}

static bool same_run(const struct peer *peer, const struct replica *replica)
{
    return peer->service.state == SERVICE_UNKNOWN || peer->service.run_id == replica->run_id;
}

/* The record as it should be, whatever it takes to get there. */
static void plan(const struct group *group, struct record *wanted)
{
    const struct record *record = &group->record;
    *wanted = *record;
    wanted->position = group->service.position;
    wanted->replica_count = 0;
    for (size_t i = 0; i < record->members.count && wanted->replica_count < SHARD_MEMBERS_MAX; i++) {
        const struct peer *peer = group_peer(group, record->members.ids[i]);
        if (!peer || !in_sync_replica_present(group, peer))
            continue;
        const struct replica *replica = record_replica(record, peer->id);
        if (replica && same_run(peer, replica))
            keep_replica(wanted, replica, peer->caught_up);
        else if (peer->service.state == SERVICE_UP || peer->service.position.family != 0)
            record_admit(wanted, peer->id, peer->service.run_id, &peer->service.position, peer->caught_up);
    }
    /* The guard never goes below the floor, so a claim up to it is kept for a replica that returns. */
    uint32_t supported = larger(record_caught_up_count(wanted), record->acks);
    wanted->acks =
        larger(record_fitting_acks(wanted), smaller(group->shard->min_replicas_to_write, supported));
}

/* The part of the way to `wanted` that claims nothing new: more replicas, fewer acks. A lost replica is
 * shown in sync until the record that drops it, since an election needs it until then. That is unless too few
 * are left for such a record. */
static void loosen(const struct record *record, const struct record *wanted, struct record *looser)
{
    bool within_reach = wanted->acks <= record_caught_up_count(wanted);
    *looser = *wanted;
    looser->acks = smaller(record->acks, wanted->acks);
    looser->replica_count = 0;
    for (size_t i = 0; i < record->replica_count; i++) {
        const struct replica *replica = &record->replicas[i];
        const struct replica *next = record_replica(wanted, replica->id);
        bool shown =
            next ? next->run_id == replica->run_id && next->caught_up : replica->caught_up && within_reach;
        keep_replica(looser, replica, shown);
    }
    for (size_t i = 0; i < wanted->replica_count && looser->replica_count < SHARD_MEMBERS_MAX; i++)
        if (!record_replica(record, wanted->replicas[i].id))
            looser->replicas[looser->replica_count++] = wanted->replicas[i];
}

static bool same_claim(const struct record *one, const struct record *other)
{
    if (one->acks != other->acks || one->replica_count != other->replica_count)
        return false;
    for (size_t i = 0; i < one->replica_count; i++) {
        const struct replica *twin = record_replica(other, one->replicas[i].id);
        if (!twin || twin->run_id != one->replicas[i].run_id)
            return false;
    }
    return true;
}

/* A primary that is no longer blank is news too: a blank server must not pass for it. */
static bool same_description(const struct record *one, const struct record *other)
{
    for (size_t i = 0; i < one->replica_count; i++)
        if (one->replicas[i].caught_up != other->replicas[i].caught_up)
            return false;
    return position_same_history(&one->position, &other->position) &&
           one->position.blank == other->position.blank;
}

static bool barrier_reached(const struct group *group, const struct record *wanted)
{
    uint32_t count = 0;
    for (size_t i = 0; i < wanted->replica_count; i++) {
        const struct replica *replica = &wanted->replicas[i];
        const struct peer *peer = group_peer(group, replica->id);
        count += replica->caught_up && peer->service.state == SERVICE_UP &&
                 peer->service.run_id == replica->run_id &&
                 position_same_history(&peer->service.position, &group->service.position) &&
                 peer->service.position.offset >= group->term.tightening.barrier;
    }
    return count >= wanted->acks;
}

static void tighten(struct group *group, const struct record *wanted)
{
    struct tightening *tightening = &group->term.tightening;
    if (!tightening->active || !same_claim(&tightening->wanted, wanted)) {
        *tightening = (struct tightening){.active = true, .wanted = *wanted, .began_at = group_now(group)};
        group->orders.reissue = true;
        return;
    }
    if (!tightening->has_barrier) {
        if (!orders_obeyed(group, ROLE_PRIMARY))
            return;
        tightening->has_barrier = true;
        tightening->barrier = group->service.position.offset;
        if (!barrier_reached(group, wanted))
            term_renew_now(group);
    }
    if (barrier_reached(group, wanted)) {
        tightening->active = false;
        ledger_propose(group, wanted);
    }
}

void in_sync_advance(struct group *group)
{
    const struct record *record = &group->record;
    if (!group->shard || term_hands_off(group) || !term_may_propose(group) || !group->term.guard_known ||
        group->service.state != SERVICE_UP || group->service.role != ROLE_PRIMARY || !lease_held(group))
        return;
    for (size_t i = 0; i < record->replica_count; i++) {
        const struct peer *peer = group_peer(group, record->replicas[i].id);
        if (peer)
            group_reached(group, peer->heard_at + record->lease_ms);
    }
    struct record wanted;
    struct record looser;
    plan(group, &wanted);
    loosen(record, &wanted, &looser);
    if (!same_claim(&looser, record) || !same_description(&looser, record)) {
        struct tightening *tightening = &group->term.tightening;
        tightening->active = tightening->active && same_claim(&tightening->wanted, &wanted);
        ledger_propose(group, &looser);
    } else if (!same_claim(&wanted, record)) {
        tighten(group, &wanted);
    } else {
        group->term.tightening.active = false;
    }
}

void in_sync_guard(const struct group *group, struct intent *intent)
{
    const struct tightening *tightening = &group->term.tightening;
    const struct record *record = &group->record;
    const struct record *next = tightening->active ? &tightening->wanted : record;
    intent->floor = group->shard ? group->shard->min_replicas_to_write : 0;
    intent->acks = larger(larger(group->committed.acks, record->acks), larger(next->acks, intent->floor));
    /* Until an heir's record is committed, another may be elected by the last one. So it confirms no write.
     */
    for (size_t i = 0; group->term.established && i < record->replica_count; i++) {
        member_id id = record->replicas[i].id;
        if (record_replica(&group->committed, id) && record_replica(next, id))
            id_set_add(&intent->admitted, id);
    }
}

bool in_sync_awaits_barrier(const struct group *group)
{
    const struct tightening *tightening = &group->term.tightening;
    return tightening->active && tightening->has_barrier &&
           group_now(group) - tightening->began_at < group->record.lease_ms;
}
