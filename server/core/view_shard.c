/* The view of one shard, and of its election. */
#include "core/calls/recover.h"
#include "core/election/lease.h"
#include "core/election/notice.h"
#include "core/election/outlook.h"
#include "core/node_state.h"

#include <stdlib.h>
#include <string.h>

static struct lag lag_of(const struct group *group, member_id id)
{
    const struct peer *peer = group_peer(group, id);
    if (id == group_self(group))
        return group->following.lag;
    return peer ? peer->lag : (struct lag){};
}

/* Only a primary takes a lost replica out of the record, so without one the record says too much. */
static bool known_lost(const struct group *group, member_id id, enum service_state service)
{
    const struct ranking *ranking = &group->summary.ranking;
    for (size_t i = 0; !group->summary.won && i < ranking->count; i++)
        if (ranking->members[i].id == id && ranking->members[i].obstacle == OBSTACLE_RESTARTED)
            return true;
    return service == SERVICE_DOWN || !group_member_available(group, id);
}

static void add_member(const struct group *group, member_id id, struct shard_view *view)
{
    const struct member *member = membership_find(group->context->membership, id);
    if (!member || view->member_count == SHARD_MEMBERS_MAX ||
        strcmp(member->profile.shard, group->name) != 0 ||
        membership_departed(group->context->membership, id))
        return;
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].member == member)
            return;
    struct shard_member_view *entry = &view->members[view->member_count++];
    const struct bulletin *bulletin = outlook_bulletin(group, id);
    *entry = (struct shard_member_view){.member = member, .problem = ""};
    if (id == group_self(group)) {
        entry->service = group->service.state;
        entry->role = group->service.role;
        entry->problem = notice_service_problem(group);
    } else if (bulletin && group_member_available(group, id)) {
        entry->service = bulletin->state;
        entry->role = bulletin->role;
        entry->problem = bulletin->service_problem;
    }
    entry->in_sync = record_in_sync(outlook_record(group), id) &&
                     (view->primary || !known_lost(group, id, entry->service));
    entry->readable = view->primary && view->primary != member && outlook_readable(group, id);
    struct lag lag = lag_of(group, id);
    entry->lag_known = lag.known && entry->readable;
    entry->lag_bytes = entry->lag_known ? lag.bytes : 0;
    entry->lag_ms = entry->lag_known ? lag.ms : 0;
}

static int by_member_name(const void *one, const void *other)
{
    return strcmp(((const struct shard_member_view *)one)->member->profile.name,
                  ((const struct shard_member_view *)other)->member->profile.name);
}

static void list_members(const struct group *group, struct shard_view *view)
{
    add_member(group, group_self(group), view);
    for (size_t i = 0; i < group->record.members.count; i++)
        add_member(group, group->record.members.ids[i], view);
    for (size_t i = 0; i < group->bulletin_count; i++)
        add_member(group, group->bulletins[i].id, view);
    qsort(view->members, view->member_count, sizeof view->members[0], by_member_name);
    view->voter_count = outlook_voters(group, view->voters);
}

/* The worst case: the primary goes first, and each loss takes a voter too. */
static uint32_t failures_tolerated(const struct group *group, const struct shard_view *view)
{
    const struct record *record = outlook_record(group);
    int64_t voters =
        (int64_t)group_available_voters(group).count - (int64_t)id_set_majority(&group->record.voters);
    int64_t replicas = record->acks;
    int64_t candidates = 0;
    for (size_t i = 0; i < record->replica_count; i++) {
        member_id id = record->replicas[i].id;
        const struct member *member = membership_find(group->context->membership, id);
        replicas -= !group_member_available(group, id);
        candidates +=
            record->replicas[i].caught_up && group_member_available(group, id) && member->profile.priority;
    }
    int64_t least = voters < replicas ? voters : replicas;
    least = candidates < least ? candidates : least;
    return view->primary && !group_paused(group) && least > 0 ? (uint32_t)least : 0;
}

static void describe_problem(const struct group *group, struct shard_view *view)
{
    char *text = view->problem;
    size_t size = sizeof view->problem;
    if (group_paused(group))
        text_format(text, size, "%s is paused, and will not fail over. To go on: hearsay resume %s",
                    group->name, group->name);
    else if (view->phase != PHASE_CHOOSING && view->phase != PHASE_VOTING && recover_stranded(group))
        text_format(
            text, size,
            "%s has no primary: the last one has left or lost its data directory, and newer members cannot "
            "stand until they are admitted. To admit them: hearsay recover",
            group->name);
    else if (!view->primary && outlook_problem(group)[0])
        text_copy(text, size, outlook_problem(group));
    else if (group_founded(group) && !group_majority_available(group))
        text_format(
            text, size,
            "%s %s: a majority of its voters cannot be reached. If they are gone for good: hearsay recover",
            group->name, view->primary ? "cannot fail over" : "has no primary");
    else if (!view->primary)
        text_format(text, size, "%s has no primary%s", group->name,
                    view->member_count ? "" : ", and no member");
    else if (record_caught_up_count(outlook_record(group)) < group->shard->min_replicas_to_write)
        text_format(text, size, "%s refuses writes: it has fewer replicas than min_replicas_to_write",
                    group->name);
    else if (outlook_record(group)->acks == 0)
        text_format(text, size, "%s runs with no copy: no replica is in sync", group->name);
}

static const struct member *primary_of(const struct group *group, instant_ms now)
{
    member_id primary = outlook_primary(group, now);
    return primary == NOBODY ? nullptr : membership_find(group->context->membership, primary);
}

const struct member *view_primary(const struct node *node, const char *shard, instant_ms now)
{
    const struct group *group = elections_group(&node->elections, shard);
    return group && group->shard ? primary_of(group, now) : nullptr;
}

bool view_shard(const struct node *node, const char *name, instant_ms now, struct shard_view *view)
{
    const struct group *group = elections_group(&node->elections, name);
    if (!group || !group->shard)
        return false;
    const struct record *record = outlook_record(group);
    const struct member *primary = primary_of(group, now);
    uint32_t floor = group->shard->min_replicas_to_write;
    *view = (struct shard_view){
        .config = group->shard,
        .phase = outlook_phase(group, now),
        .epoch = group->epoch_in_force,
        .primary = primary,
        .acks = record->acks > floor ? record->acks : floor,
        .lease_margin_ms = primary && primary->id == group_self(group) ? lease_fence_at(group) - now : 0};
    list_members(group, view);
    view->failures_tolerated = failures_tolerated(group, view);
    describe_problem(group, view);
    return true;
}

static const char *const obstacle_texts[OBSTACLE_COUNT] = {
    [OBSTACLE_NONE] = "",
    [OBSTACLE_SILENT] = "it has not reported",
    [OBSTACLE_NO_POSITION] = "its service has no final position",
    [OBSTACLE_PRIORITY] = "its priority is 0, or it is stopping",
    [OBSTACLE_NOT_IN_SYNC] = "it was not in sync",
    [OBSTACLE_RESTARTED] = "its service has restarted",
    [OBSTACLE_OTHER_HISTORY] = "its data is of another history",
};

static int by_rank(const void *one, const void *other)
{
    const struct ranked *first = one;
    const struct ranked *second = other;
    if (first->obstacle != second->obstacle)
        return (int)first->obstacle - (int)second->obstacle;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

bool view_election(const struct node *node, const char *shard, struct election_view *view)
{
    const struct group *group = elections_group(&node->elections, shard);
    if (!group || !group->shard)
        return false;
    const struct summary *summary = &group->summary;
    struct ranking ranking = summary->ranking;
    qsort(ranking.members, ranking.count, sizeof ranking.members[0], by_rank);
    *view = (struct election_view){.epoch = summary->epoch,
                                   .candidate =
                                       summary->candidate ? group_member_name(group, summary->candidate) : "",
                                   .won = summary->won,
                                   .cause = summary->cause,
                                   .times = summary->times,
                                   .candidate_count = ranking.count,
                                   .vote_count = summary->ballot_count};
    for (size_t i = 0; i < ranking.count; i++) {
        view->candidates[i].name = group_member_name(group, ranking.members[i].id);
        view->candidates[i].rank = ranking.members[i].rank;
        view->candidates[i].offset = ranking.members[i].offset;
        view->candidates[i].ineligible = obstacle_texts[ranking.members[i].obstacle];
    }
    for (size_t i = 0; i < summary->ballot_count; i++) {
        view->votes[i].voter = group_member_name(group, summary->ballots[i].voter);
        view->votes[i].refusal = summary->ballots[i].refusal;
    }
    return true;
}
