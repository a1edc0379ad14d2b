#include "core/election/switchover.h"

#include "core/election/in_sync.h"
#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/position.h"
#include "core/election/term.h"

enum {
    /* A commit sets off rumours and disk writes. Stopping writes amid them would lengthen the outage. */
    CALM_MS = 3
};

static uint32_t priority_of(const struct group *group, member_id id)
{
    const struct member *member = membership_find(group->context->membership, id);
    return !member ? 0 : group->shard ? member->profile.priority : PRIORITY_DEFAULT;
}

/* Why it cannot be the target, as a predicate; or NULL. */
static const char *unfit(const struct group *group, member_id id)
{
    const struct peer *peer = group_peer(group, id);
    if (!peer || !id_set_has(&group->wanted_members, id))
        return "is not a member of the shard";
    if (priority_of(group, id) == 0)
        return "has priority 0";
    if (!group_member_available(group, id))
        return "cannot be reached";
    if (peer->service.foreign)
        return "holds other data";
    return in_sync_replica_present(group, peer) ? nullptr : "has no working service";
}

static bool ready(const struct group *group, const struct peer *peer)
{
    if (group_is_config(group))
        return stamp_equal(peer->promised_for, group->record.stamp);
    const struct replica *replica = record_replica(&group->record, peer->id);
    /* With no acks to wait for, the heir's writes would count as confirmed before its record is committed. */
    bool guarded = group->record.acks > 0 || group_stateless(group);
    return guarded && replica && replica->run_id == peer->service.run_id && peer->caught_up &&
           peer->service_current && peer->service.linked && stamp_equal(peer->holds, group->record.stamp);
}

static bool better(const struct group *group, const struct peer *one, const struct peer *other)
{
    if (ready(group, one) != ready(group, other))
        return ready(group, one);
    if (priority_of(group, one->id) != priority_of(group, other->id))
        return priority_of(group, one->id) > priority_of(group, other->id);
    return one->lag.ms != other->lag.ms ? one->lag.ms < other->lag.ms : one->id < other->id;
}

static member_id best_target(const struct group *group)
{
    const struct peer *best = nullptr;
    for (const struct peer *peer = group->peers; peer < group->peers + group->peer_count; peer++)
        if (!unfit(group, peer->id) && (!best || better(group, peer, best)))
            best = peer;
    return best ? best->id : NOBODY;
}

/* A handover with no majority to elect the target would only stop the shard. */
static bool voters_at_hand(const struct group *group)
{
    struct id_set voters = group_available_voters(group);
    return lease_promises_among(group, &voters) >= id_set_majority(&group->record.voters);
}

static void start(struct group *group, const call_message *call, member_id target)
{
    /* It ends before the call does, so that the caller learns why. */
    duration_ms limit = (duration_ms)call->timeout_ms * 3 / 4;
    group->term.switchover =
        (struct switchover){.call_id = call->id, .target = target, .deadline = group_now(group) + limit};
    group_journal(group, JOURNAL_SWITCHOVER_STARTED, target, "%s is handing %s over to %s",
                  group_member_name(group, group_self(group)), group->name, group_member_name(group, target));
    term_renew_now(group);
}

enum outcome_code switchover_request(struct group *group, const call_message *call, char *text, size_t size)
{
    const struct switchover *running = &group->term.switchover;
    member_id target = call->member != NOBODY ? call->member : best_target(group);
    if (group->failed_switchover.reason && call->id == group->failed_switchover.call_id) {
        text_format(text, size, "the switchover of %s to %s was abandoned, and writes go on as before: %s",
                    group_title(group), group_member_name(group, group->failed_switchover.target),
                    group->failed_switchover.reason);
        return OUTCOME_REFUSED;
    }
    if (running->call_id) {
        text_format(text, size, "%s is already being handed over to %s", group_title(group),
                    group_member_name(group, running->target));
        return call->member == NOBODY || call->member == running->target ? OUTCOME_DONE : OUTCOME_CONFLICT;
    }
    /* The caller refuses a paused shard, so a resume is about to take effect here. That soon passes, as does
     * an heir's wait for its first promises. */
    if (term_hands_off(group) || !group->term.established)
        return OUTCOME_DONE;
    if (target == NOBODY)
        text_format(text, size, "%s has no replica that could take over", group_title(group));
    else if (unfit(group, target))
        text_format(text, size, "%s cannot take over %s: it %s", group_member_name(group, target),
                    group_title(group), unfit(group, target));
    else if (!voters_at_hand(group))
        text_format(text, size, "a majority of the voters of %s cannot be reached", group_title(group));
    else {
        start(group, call, target);
        return OUTCOME_DONE;
    }
    return OUTCOME_REFUSED;
}

static void abandon(struct group *group, const char *reason)
{
    struct switchover *switchover = &group->term.switchover;
    group->failed_switchover.call_id = switchover->call_id;
    group->failed_switchover.target = switchover->target;
    group->failed_switchover.reason = reason;
    group_journal(group, JOURNAL_SWITCHOVER_ABANDONED, switchover->target,
                  "the switchover of %s to %s is abandoned: %s", group->name,
                  group_member_name(group, switchover->target), reason);
    group->term.resuming = switchover->quiescing;
    *switchover = (struct switchover){};
    term_renew_now(group);
}

static void stop_writes(struct group *group)
{
    struct switchover *switchover = &group->term.switchover;
    instant_ms limit =
        group_now(group) + (group->shard ? group->shard->service_timeout_ms : group->record.lease_ms);
    switchover->quiescing = true;
    switchover->deadline = sooner(switchover->deadline, limit);
    group->phase_began_at = group_now(group);
    lease_prompt(group, switchover->target);
    group_wake(group, group_now(group));
}

static void name_heir(struct group *group, member_id heir)
{
    struct record next = group->record;
    next.heir = heir;
    ledger_propose(group, &next);
}

/* Whether a majority has stored the record that names the target, and so has the target. */
static bool heir_named(const struct group *group, const struct peer *target)
{
    return group->record.heir == target->id && !group_pending(group) && !group->candidacy.epoch &&
           stamp_equal(target->holds, group->record.stamp);
}

/* Every fsync is done here, while writes go on. */
static void prepare(struct group *group, const struct peer *target)
{
    struct switchover *switchover = &group->term.switchover;
    if (!ready(group, target) || !term_may_propose(group))
        return;
    if (!heir_named(group, target)) {
        name_heir(group, target->id);
        return;
    }
    if (!switchover->calm_at)
        switchover->calm_at = group_now(group) + CALM_MS;
    if (group_reached(group, switchover->calm_at))
        stop_writes(group);
}

static void hand_over(struct group *group, const struct peer *target)
{
    group->orders.hold_clients_until = group_now(group) + group_interval(group);
    term_end(group, &(struct resignation){.cause = CAUSE_SWITCHOVER,
                                          .heir = target->id,
                                          .heir_lease_expiry = lease_expiry_for(group, target),
                                          .has_final_position = true,
                                          .final_position = group->service.position});
}

static bool has_every_write(const struct group *group, const struct peer *target)
{
    return orders_obeyed(group, ROLE_QUIESCED) &&
           (group_is_config(group) || (target->service.state == SERVICE_UP &&
                                       position_covers(&target->service.position, &group->service.position)));
}

static void drain(struct group *group, const struct peer *target)
{
    if (!heir_named(group, target))
        abandon(group, "the primary had to stand again");
    else if (has_every_write(group, target))
        hand_over(group, target);
}

bool switchover_awaits_position(const struct group *group, member_id id)
{
    const struct switchover *switchover = &group->term.switchover;
    /* A driver looks at once only when its hurry begins, so there is a break in it before writes stop. */
    return id == switchover->target && (switchover->quiescing || group->record.heir != id);
}

void switchover_advance(struct group *group)
{
    const struct switchover *switchover = &group->term.switchover;
    if (!switchover->call_id) {
        if (group->record.heir != NOBODY && term_may_propose(group))
            name_heir(group, NOBODY);
        return;
    }
    const struct peer *target = group_peer(group, switchover->target);
    if (unfit(group, switchover->target) || !voters_at_hand(group) || group_paused(group))
        abandon(group, "the target or the voters' majority was lost");
    else if (group_reached(group, switchover->deadline))
        abandon(group, "the target did not catch up in time");
    else if (switchover->quiescing)
        drain(group, target);
    else
        prepare(group, target);
}
