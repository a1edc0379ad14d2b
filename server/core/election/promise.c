#include "core/election/promise.h"

#include "core/election/durable.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/outbox.h"

void promise_assume_longest(struct group *group)
{
    struct following *following = &group->following;
    if (!group_founded(group) || group_released(group))
        return;
    following->promised_until = group_now(group) + group->box.longest_promise_ms;
    following->patient_until = later(group_now(group) + group->record.lease_ms, following->promised_until);
    following->renewed_at = group_now(group);
}

void promise_make(struct group *group, duration_ms lease_ms)
{
    struct following *following = &group->following;
    following->promised_until = later(following->promised_until, group_now(group) + lease_ms);
    following->patient_until = later(following->patient_until, following->promised_until);
    duration_ms longest = following->promised_until - group_now(group);
    if (longest > group->box.longest_promise_ms) {
        group->box.longest_promise_ms = longest;
        group_store(group);
    } else if (longest == lease_ms && longest < group->box.longest_promise_ms) {
        group->box.longest_promise_ms = longest;
        group_store_lazily(group);
    }
}

bool promise_binds(const struct group *group, member_id candidate)
{
    return group_now(group) < group->following.promised_until && candidate != group->record.primary;
}

bool promise_lapsed(const struct group *group)
{
    return group_founded(group) && !group->term.active && group_now(group) >= group->following.patient_until;
}

/* A member that has voted or reported for a higher epoch must not help this one to go on. */
static bool may_promise(const struct group *group)
{
    return group->box.voted_epoch <= group->record.stamp.epoch && !group_abandoned(group) &&
           !group_resigned(group);
}

static void read_replicas(struct group *group, const renewal_message *renewal)
{
    bool admitted = false;
    for (size_t i = 0; i < renewal->n_replicas; i++) {
        const Hearsay__Bus__V1__ReplicaState *state = renewal->replicas[i];
        struct peer *peer = group_peer(group, state->id);
        if (state->id == group_self(group)) {
            admitted = state->admitted;
            group->following.lag = (struct lag){true, state->lag_bytes, (duration_ms)state->lag_ms};
        } else if (peer) {
            peer->lag = (struct lag){true, state->lag_bytes, (duration_ms)state->lag_ms};
        }
    }
    /* A report binds this member until a higher epoch is committed: until then a candidate may use it. */
    if (renewal->guard_known && renewal->committed_epoch > group->box.abandoned_epoch)
        group->following.invitation = admitted ? INVITED : EXCLUDED;
}

void promise_receive_renewal(struct group *group, const struct sender *from, const election_message *message)
{
    const renewal_message *renewal = message->renewal;
    struct following *following = &group->following;
    if (message->epoch != group->record.stamp.epoch || from->id != group->record.primary ||
        group_resigned(group) || !group_involves_us(group))
        return;
    ledger_commit(group, (struct stamp){renewal->committed_epoch, renewal->committed_version});
    ledger_epoch_in_force(group, renewal->epoch_in_force);
    following->patient_until = later(following->patient_until, group_now(group) + renewal->lease_ms);
    following->renewed_at = group_now(group);
    following->acknowledgement_due = true;
    if (may_promise(group)) {
        promise_make(group, renewal->lease_ms);
        following->echo_generation = from->generation;
        following->echo_lease_expiry = renewal->lease_expiry;
    }
    following->serving_until = renewal->serving ? group_now(group) + renewal->lease_ms : 0;
    if (renewal->switching_over && !following->switching_over)
        group->phase_began_at = group_now(group);
    following->switching_over = renewal->switching_over;
    following->hurry = renewal->hurry;
    read_replicas(group, renewal);
}

void promise_receive_lapse(struct group *group, struct peer *from, const election_message *message)
{
    if (message->epoch == group->record.stamp.epoch)
        from->lapsed_until = group_now(group) + 3 * group_interval(group);
}

struct id_set promise_lapsed_voters(const struct group *group)
{
    struct id_set lapsed = {};
    for (size_t i = 0; i < group->record.voters.count; i++) {
        member_id id = group->record.voters.ids[i];
        const struct peer *peer = group_peer(group, id);
        if (peer ? group_now(group) < peer->lapsed_until : id == group_self(group) && promise_lapsed(group))
            id_set_add(&lapsed, id);
    }
    return lapsed;
}

bool promise_majority_lapsed(const struct group *group)
{
    return promise_lapsed_voters(group).count >= id_set_majority(&group->record.voters);
}

static void acknowledge(struct group *group)
{
    struct following *following = &group->following;
    acknowledgement_message acknowledgement = HEARSAY__BUS__V1__ACKNOWLEDGEMENT__INIT;
    acknowledgement.promised = may_promise(group);
    acknowledgement.sent_at = group_now(group);
    acknowledgement.leaving = group->context->leaving;
    acknowledgement.generation = following->echo_generation;
    acknowledgement.lease_expiry = following->echo_lease_expiry;
    if (!group_is_config(group) && group_is_member(group)) {
        struct service_status status = orders_service_status(group);
        acknowledgement.service = service_encode(&status, &group->context->step->scratch);
    }
    election_message message = outbox_header(group);
    message.body_case = HEARSAY__BUS__V1__ELECTION__BODY_ACKNOWLEDGEMENT;
    message.acknowledgement = &acknowledgement;
    outbox_send(group, group->record.primary, &message);
    following->acknowledgement_due = false;
}

/* A voter that missed the record that made it one would never speak. */
static void rouse_voters(const struct group *group)
{
    election_message message = outbox_header(group);
    outbox_enclose_record(group, &message);
    for (const struct peer *peer = group->peers; peer < group->peers + group->peer_count; peer++)
        if (group_now(group) >= peer->lapsed_until)
            outbox_send(group, peer->id, &message);
}

static void announce_lapse(struct group *group)
{
    Hearsay__Bus__V1__Lapse lapse = HEARSAY__BUS__V1__LAPSE__INIT;
    election_message message = outbox_header(group);
    message.body_case = HEARSAY__BUS__V1__ELECTION__BODY_LAPSE;
    message.lapse = &lapse;
    outbox_send_all(group, &group->record.members, &message);
    if (group->following.next_lapse != 0 && group_is_member(group))
        rouse_voters(group);
    group->following.next_lapse = group_now(group) + group_interval(group);
    group_wake(group, group->following.next_lapse);
}

void promise_advance(struct group *group)
{
    struct following *following = &group->following;
    if (!group_founded(group) || group->term.active)
        return;
    group_reached(group, following->serving_until);
    bool impatient = group_reached(group, following->patient_until);
    if (!group_durable(group))
        return;
    if (following->acknowledgement_due && group->record.primary != group_self(group))
        acknowledge(group);
    if (impatient && group_reached(group, following->next_lapse))
        announce_lapse(group);
}
