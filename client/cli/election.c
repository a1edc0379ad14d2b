#include "client/cli/commands.h"
#include "client/cli/events.h"
#include "client/cli/remote.h"
#include "client/cli/table.h"

#include <inttypes.h>

typedef Hearsay__V1__GetElectionStatusResponse election;

static void print_candidates(const election *status)
{
    struct table table = {};
    table_add(&table, STYLE_HEADING, "CANDIDATE", "RANK", "OFFSET", "MAY STAND", nullptr);
    for (size_t i = 0; i < status->n_candidates; i++) {
        const Hearsay__V1__Candidate *candidate = status->candidates[i];
        /* A member that told no position has zeros, and would look like the best and emptiest. */
        bool placed = !*candidate->ineligible || candidate->offset > 0;
        table_add(&table, STYLE_PLAIN, candidate->name,
                  *candidate->ineligible ? "" : format_text(&table.arena, "%u", candidate->rank),
                  placed ? format_text(&table.arena, "%" PRIu64, candidate->offset) : "",
                  *candidate->ineligible ? format_text(&table.arena, "no: %s", candidate->ineligible) : "yes",
                  nullptr);
    }
    if (status->n_candidates)
        print_gap();
    table_print(&table);
}

static void print_votes(const election *status)
{
    struct table table = {};
    table_add(&table, STYLE_HEADING, "VOTER", "GRANTED", "REASON", nullptr);
    for (size_t i = 0; i < status->n_votes; i++) {
        const Hearsay__V1__Vote *vote = status->votes[i];
        if (status->won && vote->refusal == HEARSAY__V1__REFUSAL__REFUSAL_NO_ANSWER)
            table_add(&table, STYLE_PLAIN, vote->voter, "", "the election was won before it answered",
                      nullptr);
        else
            table_add(&table, STYLE_PLAIN, vote->voter, vote->granted ? "yes" : "no", vote->reason, nullptr);
    }
    if (status->n_votes)
        print_gap();
    table_print(&table);
}

static void print_outcome(struct arena *arena, const election *status)
{
    const Hearsay__V1__ElectionTimes *times = status->times;
    if (status->epoch == 0)
        print_line("%s",
                   status->n_candidates ? "Nobody has stood yet." : "No election is known to this member.");
    else if (status->cause == HEARSAY__V1__CAUSE__CAUSE_SWITCHOVER)
        print_line("%s was handed epoch %" PRIu64 ", which needs no vote.", status->candidate, status->epoch);
    else
        print_line("%s %s epoch %" PRIu64 ".", status->candidate, status->won ? "won" : "stood for",
                   status->epoch);
    if (status->outcome)
        print_line("When:  %s.", describe_when(arena, status->outcome));
    if (status->cause)
        print_line("Cause: %s.", enum_words(arena, &hearsay__v1__cause__descriptor, (int)status->cause));
    if (times)
        print_line("Times: detect %u ms, choose %u ms, vote %u ms, commit %u ms, promote %u ms.",
                   times->detect_ms, times->choose_ms, times->vote_ms, times->commit_ms, times->promote_ms);
}

static void show_election(struct invocation *invocation, const void *reply)
{
    const election *status = reply;
    print_styled(STYLE_HEADING, "Shard %s: %s, primary %s", status->shard,
                 enum_words(&invocation->arena, &hearsay__v1__phase__descriptor, (int)status->phase),
                 *status->primary ? status->primary : "none");
    if (*status->problem)
        print_styled(STYLE_WARNING, "%s", status->problem);
    print_outcome(&invocation->arena, status);
    print_candidates(status);
    print_votes(status);
}

int command_election(struct invocation *invocation)
{
    Hearsay__V1__GetElectionStatusRequest request = HEARSAY__V1__GET_ELECTION_STATUS_REQUEST__INIT;
    request.shard = argument(invocation, 0);
    return remote_show(invocation, &request.base, show_election);
}

int command_switchover(struct invocation *invocation)
{
    Hearsay__V1__SwitchoverRequest request = HEARSAY__V1__SWITCHOVER_REQUEST__INIT;
    request.shard = argument(invocation, 0);
    request.to = option_field(invocation, "to");
    if (!option_span(invocation, "catch-up", &request.timeout_ms))
        return EXIT_USAGE;
    return remote_show(invocation, &request.base, show_message);
}

int command_failover(struct invocation *invocation)
{
    Hearsay__V1__ForceFailoverRequest request = HEARSAY__V1__FORCE_FAILOVER_REQUEST__INIT;
    request.shard = argument(invocation, 0);
    request.to = option_field(invocation, "to");
    if (!*request.to || !option_text(invocation, "force"))
        return usage_error(invocation,
                           "failover can lose confirmed writes, so it needs both --to NAME and --force. "
                           "To lose none: hearsay switchover %s",
                           request.shard);
    return remote_show(invocation, &request.base, show_message);
}

int command_pause(struct invocation *invocation)
{
    Hearsay__V1__PauseRequest request = HEARSAY__V1__PAUSE_REQUEST__INIT;
    request.shard = argument(invocation, 0);
    return remote_show(invocation, &request.base, show_message);
}

int command_resume(struct invocation *invocation)
{
    Hearsay__V1__ResumeRequest request = HEARSAY__V1__RESUME_REQUEST__INIT;
    request.shard = argument(invocation, 0);
    return remote_show(invocation, &request.base, show_message);
}

int command_recover(struct invocation *invocation)
{
    Hearsay__V1__RecoverRequest request = HEARSAY__V1__RECOVER_REQUEST__INIT;
    return remote_show(invocation, &request.base, show_message);
}
