#include "core/election/candidate.h"

#include "core/election/choice.h"
#include "core/election/config_group.h"
#include "core/election/durable.h"
#include "core/election/evidence.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/outbox.h"
#include "core/election/position.h"
#include "core/election/promise.h"
#include "core/election/report.h"
#include "core/election/summary.h"
#include "core/election/voter.h"

#include <inttypes.h>

enum {
    FIRST_RETRY_MS = 5,
    TIES_COUNTED_MAX = 8
};

void candidate_receive_vote(struct group *group, struct peer *from, const vote_message *vote)
{
    if (vote->epoch == group->candidacy.epoch && from->vote != REFUSAL_NONE)
        from->vote = enum_decode(vote->refusal, REFUSAL_CANNOT_STORE, REFUSAL_NO_ANSWER);
}

enum refusal candidate_vote_of(const struct group *group, member_id voter)
{
    const struct peer *peer = group_peer(group, voter);
    if (peer)
        return peer->vote;
    return group->disk.error[0] ? REFUSAL_CANNOT_STORE : REFUSAL_NONE;
}

static size_t count_votes(const struct group *group, enum refusal refusal)
{
    size_t count = 0;
    for (size_t i = 0; i < group->record.voters.count; i++)
        count += candidate_vote_of(group, group->record.voters.ids[i]) == refusal;
    return count;
}

/* A wiped majority could otherwise found a second cluster beside the first. */
static size_t votes_needed(const struct group *group)
{
    return group_founded(group) ? id_set_majority(&group->record.voters) : group->record.voters.count;
}

static void stand(struct group *group, bool waived)
{
    const struct ballot_box *box = &group->box;
    struct candidacy *candidacy = &group->candidacy;
    /* An epoch that this member took and nobody has contested is used again, so that epochs do not spin. */
    bool uncontested = box->voted_for == group_self(group) && box->voted_epoch == group->highest_epoch &&
                       box->voted_epoch > group->record.stamp.epoch && !candidacy->tied;
    *candidacy = (struct candidacy){.epoch = group->highest_epoch + !uncontested,
                                    .waived = waived,
                                    .began_at = group_now(group),
                                    .ties = candidacy->ties};
    for (size_t i = 0; i < group->peer_count; i++)
        group->peers[i].vote = REFUSAL_NO_ANSWER;
    voter_cast(group, candidacy->epoch, group_self(group));
    if (!uncontested)
        group_journal(group, JOURNAL_STOOD, group_self(group), "%s stands for %s in epoch %" PRIu64,
                      group_member_name(group, group_self(group)), group->name, candidacy->epoch);
}

/* The survey is the fast way. It is lost without a sign if a pipe is down, so repeats go by pair. */
static void request_votes(struct group *group)
{
    struct candidacy *candidacy = &group->candidacy;
    vote_request_message request = HEARSAY__BUS__V1__VOTE_REQUEST__INIT;
    request.epoch = candidacy->epoch;
    request.waived = candidacy->waived;
    election_message message = outbox_header(group);
    outbox_enclose_record(group, &message);
    message.body_case = HEARSAY__BUS__V1__ELECTION__BODY_VOTE_REQUEST;
    message.vote_request = &request;
    if (candidacy->request_gap_ms == 0 && group_founded(group)) {
        outbox_survey(group, &message);
    } else {
        for (size_t i = 0; i < group->record.voters.count; i++)
            if (candidate_vote_of(group, group->record.voters.ids[i]) != REFUSAL_NONE)
                outbox_send(group, group->record.voters.ids[i], &message);
    }
    duration_ms gap = candidacy->request_gap_ms ? 2 * candidacy->request_gap_ms : FIRST_RETRY_MS;
    candidacy->request_gap_ms = sooner(gap, group_interval(group));
    candidacy->next_request = group_now(group) + candidacy->request_gap_ms;
    group_wake(group, candidacy->next_request);
}

/* It claims only replicas that are detached at the winner's position. Others that it can feed are listed,
 * which weakens the claim and lets them attach at once. */
static void list_replicas(const struct group *group, struct record *record)
{
    for (size_t i = 0; i < group->peer_count; i++) {
        const struct peer *peer = &group->peers[i];
        const struct service_status *status = &peer->report.service;
        if (!report_live(group, peer->id) || !group_member_available(group, peer->id) ||
            status->state != SERVICE_UP || !id_set_has(&record->members, peer->id))
            continue;
        bool adopted = !group_founded(group) && position_same_history(&status->position, &record->position);
        bool fed = (peer->report.detached || !group_founded(group)) &&
                   position_covers(&record->position, &status->position);
        bool level = peer->report.detached && fed && position_covers(&status->position, &record->position);
        if (adopted || fed)
            record_admit(record, peer->id, status->run_id, &status->position,
                         level && !record->position.blank);
    }
    record->acks = record_fitting_acks(record);
}

static void take_over(struct group *group)
{
    struct record record = group->record;
    record_begin_epoch(&record, group->candidacy.epoch);
    if (!group->term.active) {
        record.primary = group_self(group);
        record.run_id = group->service.run_id;
        record_move(&record, &group->choosing.report.service.position, false);
        if (group->service.position.offset == record.position.offset)
            record_alias(&record, group->service.position.history);
        record.replica_count = record.acks = 0;
        if (group->shard)
            list_replicas(group, &record);
    }
    if (group_is_config(group))
        config_group_take_over(group);
    summary_won(group);
    bool risky = group->shard && group_founded(group) && !group->term.active && !group_stateless(group) &&
                 !evidence_suffices(group, &record.position);
    ledger_accept(group, &record);
    group_journal(group, JOURNAL_ELECTED, group_self(group), "%s won epoch %" PRIu64 " of %s%s",
                  group_member_name(group, group_self(group)), record.stamp.epoch, group->name,
                  risky ? ", with no proof that it has every confirmed write" : "");
}

/* Another candidate has taken votes that this one needs. A pause lets that one's record arrive, if it won. */
static void break_tie(struct group *group)
{
    struct candidacy *candidacy = &group->candidacy;
    uint32_t ties = candidacy->ties < TIES_COUNTED_MAX ? candidacy->ties + 1 : TIES_COUNTED_MAX;
    duration_ms pause = sooner((duration_ms)FIRST_RETRY_MS << ties, group->record.lease_ms);
    instant_ms again = group_now(group) + rng_between(&group->context->step->rng, pause / 2, pause);
    candidacy->ties = ties;
    candidacy->tied = true;
    candidacy->stand_after = again;
}

static void campaign(struct group *group)
{
    struct candidacy *candidacy = &group->candidacy;
    size_t granted = count_votes(group, REFUSAL_NONE);
    if (!group_durable(group))
        return;
    if (granted >= votes_needed(group)) {
        take_over(group);
        return;
    }
    if (!candidacy->tied && granted + count_votes(group, REFUSAL_ALREADY_VOTED) >= votes_needed(group))
        break_tie(group);
    if (group_reached(group, candidacy->next_request))
        request_votes(group);
}

static void run(struct group *group, bool waived)
{
    struct candidacy *candidacy = &group->candidacy;
    /* A new epoch unsettles the voters, so it is taken only when a majority is known to be free to vote.
     * A resignation frees them all, so the first try after one need not wait to hear it. */
    bool first_try = group_released(group) && group->box.voted_epoch <= group->record.stamp.epoch;
    bool could_win =
        group->term.active || !group_founded(group) || first_try || promise_majority_lapsed(group);
    if ((!candidacy->epoch || candidacy->tied) && could_win && group_reached(group, candidacy->stand_after))
        stand(group, waived);
    candidacy->waived = waived;
    if (candidacy->epoch)
        campaign(group);
}

static bool service_ready(const struct group *group)
{
    if (group->service.state != SERVICE_UP)
        return false;
    return !group_founded(group) ||
           (promise_lapsed(group) && group->choosing.report.detached && orders_obeyed(group, ROLE_DETACHED));
}

static void act_on(struct group *group, const struct choice *choice)
{
    struct choosing *choosing = &group->choosing;
    bool due = choice->action != CHOICE_WAIT && group_reached(group, choice->not_before);
    bool catching_up = due && choice->action == CHOICE_CATCH_UP;
    report_set_source(group, catching_up ? choice->source : NOBODY);
    if (catching_up && !choosing->catching_up_since)
        choosing->catching_up_since = group_now(group);
    if (due && choice->action == CHOICE_STAND && service_ready(group))
        run(group, choice->waived);
    else
        group->candidacy.epoch = 0;
}

static void choose(struct group *group)
{
    struct choice choice = {.action = CHOICE_WAIT};
    if (group_founded(group))
        choice_make(group, &choice);
    else
        choice_found(group, &choice);
    if (!group_reached(group, group->choosing.forced_until) && group->record.voters.count > 0) {
        choice.action = CHOICE_STAND;
        choice.not_before = 0;
        choice.waived = true;
    }
    summary_choosing(group, &choice);
    act_on(group, &choice);
}

void candidate_advance(struct group *group)
{
    struct term *term = &group->term;
    if (term->active) {
        /* The incumbent may always stand again, and does not touch its service to do so. */
        if (term->challenged || group->box.voted_epoch > group->record.stamp.epoch)
            run(group, false);
    } else if (group->choosing.since && group_is_member(group) && !group_paused(group)) {
        choose(group);
    }
}
