#include "core/election/rules.h"

#include "core/election/candidate.h"
#include "core/election/durable.h"
#include "core/election/heir.h"
#include "core/election/in_sync.h"
#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/notice.h"
#include "core/election/orders.h"
#include "core/election/outbox.h"
#include "core/election/outlook.h"
#include "core/election/promise.h"
#include "core/election/report.h"
#include "core/election/roster.h"
#include "core/election/switchover.h"
#include "core/election/term.h"
#include "core/election/voter.h"

void group_start(struct group *group)
{
    ledger_see_epoch(group, record_last_epoch(&group->record));
    ledger_see_epoch(group, group->box.voted_epoch);
    group->epoch_in_force = group->journaled_epoch = group->committed.stamp.epoch;
    group_update_peers(group);
    promise_assume_longest(group);
    term_resume(group);
    group_wake(group, group_now(group));
}

static void read_header(struct group *group, const election_message *message)
{
    ledger_see_epoch(group, message->highest_epoch);
    /* The commit that a renewal tells of may be of the very record that it replaces. */
    if (message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_RENEWAL)
        ledger_commit(group,
                      (struct stamp){message->renewal->committed_epoch, message->renewal->committed_version});
    if (message->record)
        ledger_learn(group, message->record);
    if (message->resignation) {
        struct resignation resignation = resignation_decode(message->resignation);
        ledger_resignation(group, &resignation);
    }
}

/* Whoever acts on an older record is sent ours. The primary's renewals do that for those who answer them. */
static void correct(const struct group *group, member_id to, const election_message *message)
{
    struct stamp theirs = {message->epoch, message->version};
    bool routine = message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_ACKNOWLEDGEMENT ||
                   message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_RENEWAL ||
                   message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE;
    if (!stamp_newer(group->record.stamp, theirs) || (routine && theirs.epoch == group->record.stamp.epoch) ||
        (message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE) || !group_may_show_record(group))
        return;
    election_message correction = outbox_header(group);
    outbox_enclose_record(group, &correction);
    outbox_send(group, to, &correction);
}

/* News that has been overtaken would be safe to act on, but would undo later news until its next repeat. */
static bool overtaken(struct peer *peer, const struct sender *from, const election_message *message)
{
    if (message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_LAPSE ||
        message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE ||
        message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE_REQUEST ||
        message->body_case == HEARSAY__BUS__V1__ELECTION__BODY__NOT_SET)
        return false;
    if (from->generation == peer->generation && message->sequence <= peer->newest)
        return true;
    peer->generation = from->generation;
    peer->newest = message->sequence;
    return false;
}

static void dispatch(struct group *group, const struct sender *from, struct peer *peer,
                     const election_message *message)
{
    switch (message->body_case) {
    case HEARSAY__BUS__V1__ELECTION__BODY_RENEWAL:
        promise_receive_renewal(group, from, message);
        break;
    case HEARSAY__BUS__V1__ELECTION__BODY_ACKNOWLEDGEMENT:
        lease_receive_acknowledgement(group, peer, message);
        break;
    case HEARSAY__BUS__V1__ELECTION__BODY_LAPSE:
        promise_receive_lapse(group, peer, message);
        break;
    case HEARSAY__BUS__V1__ELECTION__BODY_REPORT:
        report_receive(group, peer, message);
        break;
    case HEARSAY__BUS__V1__ELECTION__BODY_VOTE:
        candidate_receive_vote(group, peer, message->vote);
        break;
    default:
        break;
    }
}

void group_receive(struct group *group, const struct sender *from, const election_message *message)
{
    read_header(group, message);
    correct(group, from->id, message);
    group_wake(group, group_now(group));
    /* Before the first record a voter has no peers, and is asked all the same. */
    if (message->body_case == HEARSAY__BUS__V1__ELECTION__BODY_VOTE_REQUEST)
        voter_receive_request(group, from->id, message);
    struct peer *peer = group_peer(group, from->id);
    if (!peer)
        return;
    peer->heard_at = group_now(group);
    if (!overtaken(peer, from, message))
        dispatch(group, from, peer, message);
}

void group_member_changed(struct group *group, member_id id)
{
    if (!group_peer(group, id) && !record_involves(&group->record, id) && !outlook_bulletin(group, id))
        return;
    /* One that has just come back should not wait out an interval to hear from us. */
    if (group_member_available(group, id))
        group->term.next_renewal = group->choosing.next_report = group->next_announcement = 0;
    group->view_revision++;
    group_wake(group, group_now(group));
}

/* A member that is in no record yet is told nothing unasked while the shard has no primary. */
static void watch_from_outside(struct group *group)
{
    instant_ms again = group_now(group) + group->record.lease_ms / 2;
    /* Nothing announces that this member has been cut off. */
    if (outlook_primary(group, group_now(group)) != NOBODY) {
        group_wake(group, again);
    } else if (group->shard && group_has_service(group) && group_reached(group, group->next_announcement)) {
        election_message question = outbox_header(group);
        outbox_send_all(group, &group->record.members, &question);
        outbox_send_all(group, &group->record.voters, &question);
        group->next_announcement = again;
        group_wake(group, again);
    }
}

void group_advance(struct group *group)
{
    group->due = NEVER;
    if (group_live(group)) {
        roster_refresh(group);
        if (group_involves_us(group)) {
            heir_advance(group);
            term_advance(group);
            promise_advance(group);
            report_advance(group);
            candidate_advance(group);
            roster_refresh(group);
            switchover_advance(group);
            in_sync_advance(group);
            roster_advance(group);
            report_send(group);
            lease_advance(group);
        } else {
            watch_from_outside(group);
        }
        voter_advance(group);
    }
    orders_advance(group);
    durable_advance(group);
    if (group_live(group))
        notice_advance(group);
}
