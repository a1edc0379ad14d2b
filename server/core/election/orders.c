#include "core/election/orders.h"

#include "core/election/durable.h"
#include "core/election/in_sync.h"
#include "core/election/lease.h"
#include "core/election/outlook.h"
#include "core/election/position.h"
#include "core/election/report.h"
#include "core/election/term.h"

#include <string.h>

bool orders_obeyed(const struct group *group, enum role role)
{
    const struct orders *orders = &group->orders;
    return orders->intent.role == role && !orders->reissue && group->service.obeyed == orders->serial &&
           group->service.run_id == orders->intent.run_id;
}

bool orders_service_foreign(const struct group *group)
{
    const struct observation *service = &group->service;
    const struct position *ours = &group->record.position;
    bool up = service->state == SERVICE_UP;
    if (!group_founded(group) || service->stateless || (up && service->position.blank) ||
        group_now(group) < group->choosing.forced_until ||
        (group->record.primary == group_self(group) && service->run_id == group->record.run_id))
        return false;
    if (service->position.family != 0 && ours->family != 0)
        return service->position.family != ours->family;
    /* A server that restarted from its own files may have a new history, and is still ours. */
    const struct replica *replica = record_replica(&group->record, group_self(group));
    if (!up || (replica && replica->run_id == service->run_id) ||
        (group->box.home != 0 && service->home == group->box.home))
        return false;
    /* Anything covers a blank position, so that proves no kinship. */
    struct position placed = record_place(&group->record, &service->position);
    return !position_same_history(&placed, ours) && (ours->blank || !position_related(&placed, ours));
}

struct service_status orders_service_status(const struct group *group)
{
    const struct observation *service = &group->service;
    return (struct service_status){.state = service->state,
                                   .role = service->role,
                                   .run_id = service->run_id,
                                   .position = service->position,
                                   .linked = service->linked && orders_obeyed(group, ROLE_REPLICA) &&
                                             group->orders.intent.upstream == group->record.primary,
                                   .stateless = service->stateless,
                                   .foreign = orders_service_foreign(group)};
}

static bool status_changed(const struct service_status *before, const struct service_status *after)
{
    return before->state != after->state || before->run_id != after->run_id ||
           before->linked != after->linked || before->foreign != after->foreign ||
           !position_same_history(&before->position, &after->position);
}

/* Remembers the installation, and its history, while it holds this shard's data. */
static void enrol(struct group *group)
{
    const struct observation *service = &group->service;
    bool leads = orders_obeyed(group, ROLE_PRIMARY);
    if (service->state != SERVICE_UP || !(leads || orders_service_status(group).linked) ||
        group_abandoned(group))
        return;
    group->followed =
        (struct followed){service->run_id, group->orders.intent.epoch, service->position.history};
    if (group->box.home != service->home) {
        group->box.home = service->home;
        group_store_lazily(group);
    }
}

bool orders_history_followed(const struct group *group)
{
    const struct followed *followed = &group->followed;
    return followed->run_id == group->service.run_id &&
           followed->history == group->service.position.history &&
           followed->epoch == group->record.stamp.epoch;
}

void orders_observe(struct group *group, const struct observation *observation)
{
    struct following *following = &group->following;
    struct service_status before = orders_service_status(group);
    if (strcmp(observation->problem, group->service.problem) != 0) {
        group->news_revision++;
        /* Progress reports change too often for the journal. */
        if (observation->problem[0] && (observation->state != SERVICE_BUSY || before.state != SERVICE_BUSY))
            group_journal(group, JOURNAL_SERVICE_PROBLEM, group_self(group), "%s", observation->problem);
    }
    group->service = *observation;
    struct service_status after = orders_service_status(group);
    bool moved = following->hurry && before.position.offset != after.position.offset;
    if ((status_changed(&before, &after) || moved) && group_now(group) < following->serving_until)
        following->acknowledgement_due = true;
    if (after.linked && !before.linked)
        group_journal(group, JOURNAL_FOLLOWING, group_self(group), "%s follows %s in %s",
                      group_member_name(group, group_self(group)),
                      group_member_name(group, group->record.primary), group->name);
    enrol(group);
    term_observed(group);
    in_sync_sample(group);
    group_wake(group, group_now(group));
}

static void intend_primary(const struct group *group, struct intent *intent)
{
    if (!lease_held(group)) {
        /* A server that is being adopted, or whose sidecar has just restarted, keeps serving meanwhile. */
        bool adopting = group->committed.stamp.epoch == 0 && !group->term.established;
        intent->role = lease_in_grace(group) || adopting ? ROLE_UNTOUCHED : ROLE_DETACHED;
        return;
    }
    intent->role = group->term.switchover.quiescing ? ROLE_QUIESCED : ROLE_PRIMARY;
    intent->epoch = group->epoch_in_force;
    intent->run_id = group->record.run_id;
    in_sync_guard(group, intent);
}

static void intend_choosing(const struct group *group, struct intent *intent)
{
    const struct peer *source = group_peer(group, group->choosing.report.source);
    intent->role = ROLE_DETACHED;
    if (source && source->report.donating_to_us) {
        intent->role = ROLE_REPLICA;
        intent->upstream = source->id;
        intent->upstream_run_id = source->report.service.run_id;
    } else if (group->choosing.report.detached) {
        intent->admitted = report_askers(group);
        intent->role = intent->admitted.count > 0 ? ROLE_DONOR : ROLE_DETACHED;
    }
}

static void intend_following(const struct group *group, struct intent *intent)
{
    const struct intent *last = &group->orders.intent;
    const struct observation *service = &group->service;
    bool deposed = group->record.primary == group_self(group);
    bool undisturbed =
        last->role == ROLE_UNTOUCHED || (last->role == ROLE_REPLICA && service->run_id == last->run_id);
    intent->role = ROLE_DETACHED;
    if (deposed || group->following.invitation == EXCLUDED)
        return;
    if (group->following.invitation == INVITED) {
        intent->role = ROLE_REPLICA;
        intent->upstream = group->record.primary;
        intent->upstream_run_id = group->record.run_id;
    } else if (service->role == ROLE_REPLICA && undisturbed) {
        /* Until the primary has spoken, a replica that is only reading does no harm. */
        *intent = *last;
        intent->run_id = service->run_id;
    }
}

/* A server that is still loading shows no position, so something else must tell that it is ours. */
static bool recognised(const struct group *group)
{
    const struct observation *service = &group->service;
    return service->state != SERVICE_BUSY || service->run_id == group->orders.intent.run_id ||
           service->position.family != 0 || (group->box.home != 0 && service->home == group->box.home);
}

static void intend(const struct group *group, struct intent *intent)
{
    const struct observation *service = &group->service;
    intent->role = ROLE_UNTOUCHED;
    if (!group_live(group) || term_hands_off(group) || service->state == SERVICE_UNKNOWN ||
        orders_service_foreign(group) || !recognised(group))
        return;
    intent->run_id = service->run_id;
    if (group->term.active)
        intend_primary(group, intent);
    else if (service->state == SERVICE_DOWN)
        intent->role = ROLE_DETACHED;
    else if (!group_founded(group))
        intent->role = service->run_id == group->orders.intent.run_id || service->role == ROLE_DETACHED
                           ? group->orders.intent.role
                           : ROLE_UNTOUCHED;
    else if (group_abandoned(group))
        intend_choosing(group, intent);
    else
        intend_following(group, intent);
    if (intent->role == ROLE_REPLICA && !membership_find(group->context->membership, intent->upstream))
        *intent = (struct intent){.role = ROLE_DETACHED, .run_id = service->run_id};
    if (intent->role == ROLE_REPLICA && intent->epoch == 0)
        intent->epoch = group->record.stamp.epoch;
}

static bool same_intent(const struct intent *one, const struct intent *other)
{
    return one->role == other->role && one->epoch == other->epoch && one->run_id == other->run_id &&
           one->upstream == other->upstream && one->upstream_run_id == other->upstream_run_id &&
           one->acks == other->acks && one->floor == other->floor &&
           one->hold_clients == other->hold_clients && id_set_equal(&one->admitted, &other->admitted);
}

static void describe_peer(const struct group *group, member_id id, struct service_peer *peer)
{
    const struct member *member = membership_find(group->context->membership, id);
    peer->id = id;
    text_copy(peer->name, sizeof peer->name, member ? member->profile.name : "");
    text_copy(peer->address, sizeof peer->address, member ? member->profile.service : "");
}

static void issue(struct group *group)
{
    const struct orders *orders = &group->orders;
    const struct intent *intent = &orders->intent;
    if (group_is_config(group)) {
        group->service.role = intent->role;
        group->service.obeyed = orders->serial;
        return;
    }
    struct order order = {.serial = orders->serial,
                          .role = intent->role,
                          .epoch = intent->epoch ? intent->epoch : group->epoch_in_force,
                          .run_id = intent->run_id,
                          .guard.acks = intent->acks,
                          .guard.floor = intent->floor,
                          .hold_clients = intent->hold_clients,
                          .lease_expiry = orders->lease_expiry,
                          .earlier_lease_expiry = orders->earlier_lease_expiry,
                          .watch_closely = orders->watch_closely};
    if (intent->upstream != NOBODY)
        describe_peer(group, intent->upstream, &order.upstream);
    order.upstream.run_id = intent->upstream_run_id;
    for (size_t i = 0; i < intent->admitted.count && i < SHARD_MEMBERS_MAX; i++)
        describe_peer(group, intent->admitted.ids[i], &order.guard.replicas[order.guard.count++]);
    step_emit(group->context->step, &(struct effect){.kind = EFFECT_ORDER, .order = &order});
}

/* Changes when the upstream's address does, or the guard's names become known. */
static uint64_t addresses_digest(const struct group *group, const struct intent *intent)
{
    uint64_t digest = 0;
    for (size_t i = 0; i <= intent->admitted.count; i++) {
        member_id id = i < intent->admitted.count ? intent->admitted.ids[i] : intent->upstream;
        const struct member *member =
            id == NOBODY ? nullptr : membership_find(group->context->membership, id);
        for (const char *letter = member ? member->profile.service : ""; *letter; letter++)
            digest = digest * 257 + (unsigned char)*letter;
    }
    return digest;
}

static bool awaits_heir(struct group *group)
{
    struct orders *orders = &group->orders;
    /* A sidecar that is stopping might not be there to let the clients go. */
    if (group->context->departing || outlook_primary(group, group_now(group)) != NOBODY)
        orders->hold_clients_until = 0;
    return !group_reached(group, orders->hold_clients_until);
}

void orders_advance(struct group *group)
{
    struct orders *orders = &group->orders;
    if (!group_has_service(group))
        return;
    struct intent intent;
    intent.epoch = intent.run_id = intent.upstream_run_id = intent.upstream = 0;
    intent.acks = intent.floor = 0;
    intent.admitted.count = 0;
    intend(group, &intent);
    intent.hold_clients = intent.role == ROLE_DETACHED && awaits_heir(group);

    uint64_t addresses = addresses_digest(group, &intent);
    bool changed =
        orders->reissue || !same_intent(&intent, &orders->intent) || addresses != orders->addresses;
    bool leading = intent.role == ROLE_PRIMARY || intent.role == ROLE_QUIESCED;
    instant_ms lease_expiry = leading ? group->term.lease_expiry : 0;
    bool hurried = group->following.hurry && !group_reached(group, group->following.serving_until);
    bool watch_closely = intent.role == ROLE_REPLICA && (hurried || group_abandoned(group));
    if (!changed && lease_expiry == orders->lease_expiry && watch_closely == orders->watch_closely)
        return;
    if (changed) {
        orders->intent = intent;
        orders->addresses = addresses;
        orders->serial++;
        orders->reissue = false;
        if (group_is_config(group))
            group_wake(group, group_now(group));
    }
    orders->lease_expiry = lease_expiry;
    orders->watch_closely = watch_closely;
    issue(group);
}
