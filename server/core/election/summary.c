#include "core/election/summary.h"

#include "core/election/candidate.h"
#include "core/election/promise.h"

#include <inttypes.h>
#include <string.h>

static enum cause cause_of(const struct group *group)
{
    if (!group_founded(group))
        return CAUSE_FOUNDING;
    if (group->term.active)
        return CAUSE_REELECTION;
    if (group_now(group) < group->choosing.forced_until)
        return CAUSE_FORCED;
    return group_released(group) ? group->resignation.cause : CAUSE_PRIMARY_SILENT;
}

static void start(const struct group *group, struct summary *summary)
{
    memset(summary, 0, sizeof *summary);
    summary->after_epoch = group->record.stamp.epoch;
    summary->cause = cause_of(group);
    summary->times.detect_ms = group->choosing.detect_ms;
    if (!group->candidacy.epoch)
        return;
    summary->epoch = group->candidacy.epoch;
    summary->candidate = group_self(group);
    summary->ballot_count = group->record.voters.count;
    for (size_t i = 0; i < summary->ballot_count; i++) {
        summary->ballots[i].voter = group->record.voters.ids[i];
        summary->ballots[i].refusal = candidate_vote_of(group, group->record.voters.ids[i]);
    }
}

static void set_problem(struct group *group, const char *problem)
{
    if (strcmp(problem, group->problem) == 0)
        return;
    text_copy(group->problem, sizeof group->problem, problem);
    group->news_revision++;
    if (problem[0])
        group_journal(group, JOURNAL_STUCK, NOBODY, "%s", problem);
}

static void explain_votes(const struct group *group, char *text, size_t size)
{
    const char *office = group->shard ? "primary" : "leader";
    if (group_founded(group) && !promise_majority_lapsed(group))
        text_format(
            text, size, "%s has no %s: %s", group_title(group), office,
            group_majority_available(group)
                ? "most of its voters still hear the last one, or cannot write to their disks"
                : "a majority of its voters cannot be reached. If they are gone for good: hearsay recover");
    bool overdue = group_now(group) - group->candidacy.began_at >= group_interval(group);
    for (size_t i = 0; group->candidacy.epoch && overdue && i < group->record.voters.count; i++) {
        member_id voter = group->record.voters.ids[i];
        enum refusal refusal = candidate_vote_of(group, voter);
        if (refusal != REFUSAL_NONE && (refusal != REFUSAL_NO_ANSWER || !text[0]))
            text_format(text, size, "%s has no %s: %s gives no vote, as %s", group_title(group), office,
                        group_member_name(group, voter), refusal_text(refusal));
    }
}

void summary_choosing(struct group *group, const struct choice *choice)
{
    struct summary *summary = &group->summary;
    group->choosing.ranking = choice->ranking;
    /* A quick election is told once, when it is over, so that the telling does not slow it. */
    if (!group_reached(group, group->choosing.since + 2 * group_interval(group)))
        return;
    char problem[TEXT_SIZE];
    text_copy(problem, sizeof problem, choice->problem);
    if (!problem[0])
        explain_votes(group, problem, sizeof problem);
    set_problem(group, problem);
    group->choosing.stuck = problem[0] && (group_founded(group) || choice->ranking.count > 0);

    struct summary current;
    start(group, &current);
    memcpy(&current.ranking, &choice->ranking, sizeof current.ranking);
    bool others_further = summary->after_epoch == current.after_epoch && summary->epoch > current.epoch;
    for (size_t i = 0; !group_founded(group) && i < current.ranking.count; i++)
        current.ranking.members[i].offset = 0; /* these still move with every write */
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): both were zeroed whole
    if (!others_further && memcmp(summary, &current, sizeof current) != 0) {
        memcpy(summary, &current, sizeof current);
        group->tells_summary = true;
        group->news_revision++;
    }
}

void summary_won(struct group *group)
{
    struct summary *summary = &group->summary;
    start(group, summary);
    summary->won = true;
    summary->ranking = group->choosing.ranking;
    summary->times.choose_ms = group->choosing.since ? group->candidacy.began_at - group->choosing.since : 0;
    summary->times.vote_ms = group_now(group) - group->candidacy.began_at;
    group->tells_summary = true;
}

void summary_inherited(struct group *group, uint64_t epoch)
{
    group->summary = (struct summary){.after_epoch = group->record.stamp.epoch,
                                      .epoch = epoch,
                                      .candidate = group_self(group),
                                      .won = true,
                                      .cause = CAUSE_SWITCHOVER};
    group->tells_summary = true;
}

static bool own_win(const struct group *group)
{
    const struct summary *summary = &group->summary;
    return summary->won && summary->candidate == group_self(group) &&
           summary->epoch == group->record.stamp.epoch;
}

static bool taking_over(const struct group *group)
{
    return own_win(group) && !group->summary.promoted;
}

void summary_committed(struct group *group)
{
    if (!own_win(group) || group->record.stamp.version != 1)
        return;
    /* An heir may be serving already, and then the commit has delayed nothing. */
    if (taking_over(group))
        group->summary.times.commit_ms = group_now(group) - group->phase_began_at;
    group_journal(group, JOURNAL_COMMITTED, group_self(group),
                  "a majority has stored epoch %" PRIu64 " of %s", group->summary.epoch, group->name);
}

static void journal_outcome(struct group *group)
{
    const struct summary *summary = &group->summary;
    const struct election_times *times = &summary->times;
    /* An election from before this member started is no news. */
    bool witnessed = group->journaled_epoch > 0 || summary->cause == CAUSE_FOUNDING;
    if (summary->epoch <= group->journaled_epoch)
        return;
    group->journaled_epoch = summary->epoch;
    if (witnessed)
        group_journal(group, JOURNAL_PRIMARY_CHANGED, summary->candidate,
                      "%s is primary of %s in epoch %" PRIu64 " (%s): detect %" PRId64 " ms, choose %" PRId64
                      " ms, vote %" PRId64 " ms, commit %" PRId64 " ms, promote %" PRId64 " ms",
                      group_member_name(group, summary->candidate), group->name, summary->epoch,
                      cause_name(summary->cause), times->detect_ms, times->choose_ms, times->vote_ms,
                      times->commit_ms, times->promote_ms);
}

void summary_promoted(struct group *group)
{
    struct summary *summary = &group->summary;
    if (!taking_over(group) || group->orders.intent.epoch != summary->epoch)
        return;
    summary->promoted = true;
    summary->times.promote_ms = group_now(group) - group->phase_began_at - summary->times.commit_ms;
    group->news_revision++;
    group_journal(group, JOURNAL_PROMOTED, group_self(group), "the service of %s is the primary of %s",
                  group_member_name(group, group_self(group)), group->name);
    journal_outcome(group);
}

static bool tells_more(const struct summary *one, const struct summary *other)
{
    if (one->after_epoch != other->after_epoch)
        return one->after_epoch > other->after_epoch;
    if (one->won != other->won)
        return one->won;
    return one->epoch != other->epoch ? one->epoch > other->epoch : one->promoted >= other->promoted;
}

void summary_merge(struct group *group, const struct summary *other)
{
    const struct summary *known = &group->summary;
    bool ours_is_as_good = group->tells_summary && known->after_epoch == other->after_epoch && !other->won &&
                           known->epoch >= other->epoch;
    if (ours_is_as_good || taking_over(group) || !tells_more(other, known))
        return;
    group->summary = *other;
    group->tells_summary = false;
    if (other->promoted)
        journal_outcome(group);
}
