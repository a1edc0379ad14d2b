/* Turning a member away, and being turned away: both sides say why. */
#include "core/gossip/state.h"

#include <string.h>

enum {
    JOURNAL_GAP_MS = 60 * 1000,
    /* A refused member tries again each round, so a refusal that is not repeated is over. */
    PROBLEM_ROUNDS = 5,
};

static const struct {
    const char *cause;
    const char *remedy;
} causes[] = {
    [WIRE(REFUSAL__CAUSE__CAUSE_BAD_STATE)] =
        {"its name, addresses or other settings are too long or not UTF-8", "correct its entry in the file"},
    [WIRE(REFUSAL__CAUSE__CAUSE_NAME_TAKEN)] = {"its name is a duplicate, in use by the live member at",
                                                "give it another name, or stop that member"},
    [WIRE(REFUSAL__CAUSE__CAUSE_OLD_GENERATION)] =
        {"its data directory is an old copy of one that has run since",
         "empty that directory, and it joins as a new member"},
    [WIRE(REFUSAL__CAUSE__CAUSE_BAD_TAGS)] = {"its tags are over the limits or not UTF-8",
                                              "give it fewer or shorter tags"},
    [WIRE(REFUSAL__CAUSE__CAUSE_CLUSTER_FULL)] = {"the cluster has as many members as it can hold",
                                                  "forget the members that are gone"},
};

static void explain(char text[TEXT_SIZE], const wire_refusal *refusal)
{
    size_t known = (size_t)refusal->cause < COUNT_OF(causes) ? refusal->cause : 0;
    text_append(text, TEXT_SIZE, ": %s", causes[known].cause);
    if (refusal->holder && refusal->holder[0] && text_valid(refusal->holder, ADDRESS_SIZE))
        text_append(text, TEXT_SIZE, " %s", refusal->holder);
    text_append(text, TEXT_SIZE, "; %s", causes[known].remedy);
}

static bool worth_a_line(struct membership *membership, member_id id)
{
    struct refusals *refusals = &membership->refusals;
    for (size_t i = 0; i < COUNT_OF(refusals->recent); i++)
        if (refusals->recent[i].id == id)
            return pace(membership, &refusals->recent[i].at, JOURNAL_GAP_MS);
    size_t oldest = refusals->next % COUNT_OF(refusals->recent);
    if (!pace(membership, &refusals->recent[oldest].at, JOURNAL_GAP_MS))
        return false;
    refusals->recent[oldest].id = id;
    refusals->next++;
    return true;
}

static const char *shown_address(const struct sender *peer)
{
    return text_valid(peer->address, ADDRESS_SIZE) ? peer->address : "an unreadable address";
}

void refusal_send(struct membership *membership, const struct sender *to, wire_cause cause,
                  const struct entry *holder)
{
    wire_refusal *refusal = MESSAGE(refusal, .cause = cause, .generation = to->generation,
                                    .holder = holder ? (char *)holder->member.profile.bus : nullptr);
    post_to(membership, to, GOSSIP(REFUSAL, .refusal = refusal));
    if (!worth_a_line(membership, to->id))
        return;
    char text[TEXT_SIZE];
    text_format(text, sizeof text, "the member at %s is refused", shown_address(to));
    explain(text, refusal);
    struct journal_entry about = {.kind = JOURNAL_MEMBER_REFUSED,
                                  .member = holder ? holder->member.profile.name : nullptr};
    step_journal(membership->step, about, "%s", text);
}

void refusal_set_problem(struct membership *membership, const char *problem, instant_ms until)
{
    struct refusals *refusals = &membership->refusals;
    refusals->problem_until = until;
    if (strcmp(refusals->problem, problem) == 0)
        return;
    text_copy(refusals->problem, sizeof refusals->problem, problem);
    if (problem[0] && membership->started)
        step_journal(membership->step, standing_about(membership->self, JOURNAL_MEMBER_REFUSED), "%s",
                     problem);
    standing_refresh(membership, membership->self, true);
}

void refusal_receive(struct membership *membership, const wire_refusal *refusal)
{
    if (refusal->generation != membership->self->stamp.generation)
        return;
    char text[TEXT_SIZE] = "the cluster refuses this member";
    explain(text, refusal);
    refusal_set_problem(membership, text,
                        membership->step->now + PROBLEM_ROUNDS * membership->config->gossip_interval_ms);
    errands_fail_joins(membership, nullptr, OUTCOME_REFUSED, text);
}

instant_ms refusal_tick(struct membership *membership)
{
    const struct refusals *refusals = &membership->refusals;
    if (refusals->problem[0] && membership->step->now >= refusals->problem_until)
        refusal_set_problem(membership, "", 0);
    return refusals->problem[0] ? refusals->problem_until : NEVER;
}
