#include "core/election/voter.h"

#include "core/election/durable.h"
#include "core/election/ledger.h"
#include "core/election/outbox.h"
#include "core/election/promise.h"

#include <inttypes.h>

static bool already_voted(const struct group *group, member_id candidate, uint64_t epoch)
{
    const struct ballot_box *box = &group->box;
    return epoch <= record_last_epoch(&group->record) || epoch < box->voted_epoch ||
           (epoch == box->voted_epoch && candidate != box->voted_for);
}

/* Why this voter must refuse, or REFUSAL_NONE. It has already taken the candidate's record, if newer. */
static enum refusal judge(const struct group *group, member_id candidate, const election_message *message)
{
    const struct record *record = &group->record;
    const vote_request_message *request = message->vote_request;
    if (stamp_newer(record->stamp, (struct stamp){message->epoch, message->version}))
        return REFUSAL_STALE_RECORD;
    /* The old primary may serve until our promise ends. */
    if (promise_binds(group, candidate))
        return REFUSAL_LEASE_HELD;
    if (group_founded(group) && !id_set_has(&record->members, candidate))
        return REFUSAL_NOT_A_MEMBER;
    if (group_founded(group) && !request->waived && candidate != record->primary &&
        !record_replica(record, candidate))
        return REFUSAL_NOT_IN_SYNC;
    if (group->disk.error[0])
        return REFUSAL_CANNOT_STORE;
    if (already_voted(group, candidate, request->epoch))
        return REFUSAL_ALREADY_VOTED;
    return REFUSAL_NONE;
}

static void send_vote(const struct group *group, member_id candidate, uint64_t epoch, enum refusal refusal)
{
    vote_message vote = HEARSAY__BUS__V1__VOTE__INIT;
    vote.epoch = epoch;
    vote.refusal = refusal;
    election_message message = outbox_header(group);
    message.body_case = HEARSAY__BUS__V1__ELECTION__BODY_VOTE;
    message.vote = &vote;
    outbox_send(group, candidate, &message);
}

void voter_cast(struct group *group, uint64_t epoch, member_id candidate)
{
    if (epoch == group->box.voted_epoch)
        return;
    group->box.voted_epoch = epoch;
    group->box.voted_for = candidate;
    group->following.vote_due = false;
    ledger_see_epoch(group, epoch);
    group_store(group);
}

static void grant(struct group *group, member_id candidate, uint64_t epoch)
{
    bool repeated = epoch == group->box.voted_epoch;
    voter_cast(group, epoch, candidate);
    group->following.vote_due = true;
    if (repeated)
        return;
    /* Leave the candidate time to win. */
    group->candidacy = (struct candidacy){.stand_after = group_now(group) + 2 * group_interval(group)};
    group_journal(group, JOURNAL_VOTED, candidate, "voted for %s as primary of %s in epoch %" PRIu64,
                  group_member_name(group, candidate), group->name, epoch);
}

static void refuse(struct group *group, member_id candidate, uint64_t epoch, enum refusal refusal)
{
    if (epoch != group->refused_epoch)
        group_journal(group, JOURNAL_VOTE_REFUSED, candidate,
                      "refused %s a vote for %s in epoch %" PRIu64 ": %s",
                      group_member_name(group, candidate), group->name, epoch, refusal_text(refusal));
    group->refused_epoch = epoch;
    if (group_may_show_record(group))
        send_vote(group, candidate, epoch, refusal);
}

void voter_receive_request(struct group *group, member_id candidate, const election_message *message)
{
    /* A survey also reaches members that have no vote here. The first election is asked by pair. */
    if (message->epoch > 0 && !id_set_has(&group->record.voters, group_self(group)))
        return;
    enum refusal refusal = judge(group, candidate, message);
    if (refusal == REFUSAL_NONE)
        grant(group, candidate, message->vote_request->epoch);
    else
        refuse(group, candidate, message->vote_request->epoch, refusal);
}

void voter_advance(struct group *group)
{
    if (!group->following.vote_due || !group_durable(group))
        return;
    group->following.vote_due = false;
    send_vote(group, group->box.voted_for, group->box.voted_epoch, REFUSAL_NONE);
}
