#include "core/election/term.h"

#include "core/election/durable.h"
#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/outbox.h"
#include "core/election/position.h"
#include "core/election/summary.h"

#include <inttypes.h>

static bool entitled(const struct group *group)
{
    const struct ballot_box *box = &group->box;
    bool backs_another = box->voted_epoch > group->record.stamp.epoch && box->voted_for != group_self(group);
    return group_founded(group) && group->record.primary == group_self(group) && group_has_service(group) &&
           !group_resigned(group) && !group_abandoned(group) && !backs_another;
}

static void begin(struct group *group)
{
    instant_ms now = group_now(group);
    group->term = (struct term){.active = true, .began_at = now};
    for (size_t i = 0; i < group->peer_count; i++) {
        const struct replica *replica = record_replica(&group->record, group->peers[i].id);
        group->peers[i] = (struct peer){.id = group->peers[i].id,
                                        .heard_at = now,
                                        .current_at = now,
                                        .caught_up = replica && replica->caught_up,
                                        .vote = REFUSAL_NO_ANSWER};
    }
}

void term_enter_epoch(struct group *group)
{
    if (!entitled(group))
        group->term = (struct term){};
    else if (!group->term.active)
        begin(group);
    group->term.challenged = false;
    term_renew_now(group);
}

void term_resume(struct group *group)
{
    const struct record *record = &group->record;
    if (record->primary == group_self(group) || record->heir == group_self(group))
        group->orders.earlier_lease_expiry = group->following.promised_until;
    /* The last run may have handed the lease over. */
    if (!entitled(group) || record->heir != NOBODY)
        return;
    begin(group);
    group->term.established = group->committed.stamp.epoch == group->record.stamp.epoch;
    group->orders.reissue = true;
    group->term.grace_until = group_now(group) + group_interval(group);
    group_update_peers(group);
}

void term_renew_now(struct group *group)
{
    group->term.next_renewal = 0;
    group_wake(group, group_now(group));
}

bool term_may_propose(const struct group *group)
{
    const struct term *term = &group->term;
    return term->active && term->established && term->serving && !group_pending(group) &&
           !group->candidacy.epoch && !term->switchover.quiescing;
}

void term_end(struct group *group, const struct resignation *farewell)
{
    group->farewell = *farewell;
    group->term = (struct term){};
    group->candidacy = (struct candidacy){};
    group_wake(group, group_now(group));
}

/* Whether the run that the record names is over. A new run lacks the guard, and no replica will copy it. */
static bool service_exited(const struct group *group)
{
    const struct observation *service = &group->service;
    bool identified =
        service->state == SERVICE_UP || (service->state == SERVICE_BUSY && service->run_id != 0);
    return service->state == SERVICE_DOWN || (identified && service->run_id != group->record.run_id);
}

static void end_if_unfit(struct group *group)
{
    struct term *term = &group->term;
    const struct observation *service = &group->service;
    instant_ms leased_until = later(term->lease_expiry, term->began_at);
    struct resignation farewell = {.cause = CAUSE_STEPPED_DOWN, .after_pause = term_hands_off(group)};
    /* The operator has moved the primary by hand, so the positions must decide. */
    bool demoted = term->attention == ATTENTION_LOOKED && service->role != ROLE_PRIMARY;
    if (service_exited(group))
        group_journal(group, JOURNAL_SERVICE_EXITED, group_self(group),
                      "the service of %s, primary of %s, has %s", group_member_name(group, group_self(group)),
                      group->name, service->state == SERVICE_DOWN ? "exited" : "restarted");
    if (service_exited(group) || demoted || service->state == SERVICE_UNREACHABLE ||
        group_reached(group, leased_until + group->record.lease_ms))
        term_end(group, &farewell);
    else if (term->attention == ATTENTION_LOOKED)
        term->attention = ATTENTION_FULL;
}

bool term_hands_off(const struct group *group)
{
    return group->term.active ? group->term.attention != ATTENTION_FULL : group_paused(group);
}

void term_observed(struct group *group)
{
    struct term *term = &group->term;
    if (term->attention == ATTENTION_RESUMED) {
        term->attention = ATTENTION_LOOKING;
        group->orders.reissue = true;
    } else if (term->attention == ATTENTION_LOOKING) {
        term->attention = ATTENTION_LOOKED;
    }
}

/* A pause must not leave writes stopped, so it waits for an abandoned switchover to be undone. */
static void note_pause(struct group *group)
{
    struct term *term = &group->term;
    if (group_paused(group) && !term->switchover.quiescing && !term->resuming) {
        term->attention = ATTENTION_PAUSED;
    } else if (term->attention == ATTENTION_PAUSED) {
        term->attention = ATTENTION_RESUMED;
        group->orders.reissue = true;
    }
}

/* The service has taken up its role, or the guard in force has changed: the replicas wait for both. */
static void note_obedience(struct group *group)
{
    struct term *term = &group->term;
    const struct intent *intent = &group->orders.intent;
    if (!orders_obeyed(group, ROLE_PRIMARY) || term->enforced_serial == group->orders.serial)
        return;
    term->enforced_serial = group->orders.serial;
    bool news = !term->serving || !term->guard_known;
    for (size_t i = 0; i < group->peer_count; i++) {
        struct peer *peer = &group->peers[i];
        bool admitted = id_set_has(&intent->admitted, peer->id);
        news = news || admitted != peer->admitted;
        if (admitted && (!peer->admitted || !term->serving))
            peer->current_at = group_now(group);
        peer->admitted = admitted;
    }
    term->serving = term->guard_known = true;
    term->resuming = false;
    group_wake(group, group_now(group));
    summary_promoted(group);
    if (news)
        term_renew_now(group);
}

/* Hands off, after a restart or under `pause`: the service serves if it is seen to. */
static void note_untouched(struct group *group)
{
    const struct observation *service = &group->service;
    bool serving = service->state == SERVICE_UP && service->role == ROLE_PRIMARY &&
                   (term_hands_off(group) || service->run_id == group->record.run_id);
    if (serving != group->term.serving)
        term_renew_now(group);
    group->term.serving = serving;
}

static void lead(struct group *group)
{
    struct term *term = &group->term;
    note_pause(group);
    /* A primary that was stalled past its own promise may have voted for another before it got here. */
    if (!entitled(group))
        term_end(group, &(struct resignation){.cause = CAUSE_STEPPED_DOWN});
    else if (!group_paused(group))
        end_if_unfit(group);
    if (!term->active)
        return;
    lease_count_promises(group);
    if (term_hands_off(group) || lease_in_grace(group))
        note_untouched(group);
    note_obedience(group);
    if (term->serving && !term_hands_off(group) && !lease_in_grace(group) && !lease_held(group)) {
        group_journal(group, JOURNAL_LEASE_LOST, group_self(group),
                      "the lease on %s was not renewed in time, so its service here is being fenced",
                      group->name);
        term->serving = term->guard_known = false;
        term_renew_now(group);
    }
}

static void resign(struct group *group, bool exited)
{
    struct resignation resignation = group->farewell;
    resignation.epoch = group->record.stamp.epoch;
    if (resignation.heir == NOBODY) {
        resignation.cause = exited ? CAUSE_SERVICE_EXITED : CAUSE_STEPPED_DOWN;
        resignation.has_final_position =
            !exited && !resignation.after_pause && group->service.state == SERVICE_UP;
        resignation.final_position = group->service.position;
    }
    if (resignation.has_final_position && orders_history_followed(group) &&
        !position_related(&resignation.final_position, &group->record.position))
        resignation.final_position = record_at(&group->record, resignation.final_position.offset);
    ledger_resignation(group, &resignation);
    group->next_announcement = 0;
    /* The stored record names the heir, and that alone keeps a restarted primary from going on. */
    if (resignation.heir == NOBODY)
        group_store(group);
    else
        group_store_lazily(group);
    group_journal(group, JOURNAL_RESIGNED, group_self(group), "%s gave up epoch %" PRIu64 " of %s (%s)",
                  group_member_name(group, group_self(group)), resignation.epoch, group->name,
                  cause_name(resignation.cause));
}

static void announce_resignation(struct group *group)
{
    election_message message = outbox_header(group);
    outbox_enclose_record(group, &message);
    for (size_t i = 0; i < group->peer_count; i++)
        outbox_send(group, group->peers[i].id, &message);
    group->next_announcement = group_now(group) + group_interval(group);
    group_wake(group, group->next_announcement);
}

static bool may_resign(struct group *group)
{
    /* An heir may be relying on the promises, if the last run of this sidecar handed over. */
    if (group->record.heir != NOBODY && group->farewell.heir == NOBODY &&
        !group_reached(group, group->orders.earlier_lease_expiry))
        return false;
    /* Only a confirmed fence or the service's exit may free the lease. */
    return service_exited(group) || orders_obeyed(group, ROLE_DETACHED);
}

void term_advance(struct group *group)
{
    if (group->term.active)
        lead(group);
    if (group->term.active || group->record.primary != group_self(group) || !group_has_service(group))
        return;
    if (!group_resigned(group) && may_resign(group))
        resign(group, service_exited(group));
    if (group_resigned(group) && group_durable(group) && group_reached(group, group->next_announcement))
        announce_resignation(group);
}
