/* The first choice. Nothing is known yet of where the data is, so every member must speak, and a server is
 * chosen only if no other has data that it lacks. */
#include "core/election/choice.h"

#include "core/election/position.h"
#include "core/election/report.h"

static const struct service_status *status_of(const struct group *group, member_id id)
{
    return &report_of(group, id)->service;
}

static bool follows(const struct service_status *replica, const struct service_status *primary)
{
    return replica->role == ROLE_REPLICA && primary->role == ROLE_PRIMARY &&
           position_same_history(&replica->position, &primary->position) &&
           (replica->linked || position_covers(&primary->position, &replica->position));
}

static bool may_replace(const struct service_status *source, const struct service_status *other)
{
    if (other->stateless || other->position.blank || follows(other, source))
        return true;
    /* Two primaries in one history may have written different things at the same offsets. */
    bool rival = other->role == ROLE_PRIMARY && position_same_history(&source->position, &other->position);
    return !rival && position_covers(&source->position, &other->position);
}

static enum obstacle obstacle_of(const struct group *group, member_id id)
{
    const struct service_status *status = status_of(group, id);
    const struct id_set *members = &group->record.members;
    /* Its primary is a server that Hearsay knows nothing of, or one of the others. */
    if (status->role == ROLE_REPLICA && !status->stateless)
        return OBSTACLE_NOT_IN_SYNC;
    for (size_t i = 0; i < members->count; i++)
        if (members->ids[i] != id && !may_replace(status, status_of(group, members->ids[i])))
            return OBSTACLE_OTHER_HISTORY;
    /* A running primary with data is adopted whatever its priority: the alternative is an outage. */
    bool adopted =
        group->shard && status->role == ROLE_PRIMARY && !status->position.blank && !status->stateless;
    return report_of(group, id)->priority == 0 && !adopted ? OBSTACLE_PRIORITY : OBSTACLE_NONE;
}

/* A primary with followers is worth more than a lone one, and that more than any other server. */
static size_t merit(const struct group *group, member_id id)
{
    const struct service_status *status = status_of(group, id);
    size_t merit = status->role == ROLE_PRIMARY;
    for (size_t i = 0; i < group->record.members.count; i++)
        merit += follows(status_of(group, group->record.members.ids[i]), status);
    return merit;
}

static bool better(const struct group *group, member_id one, member_id other)
{
    uint32_t ones = report_of(group, one)->priority;
    uint32_t others = report_of(group, other)->priority;
    if (merit(group, one) != merit(group, other))
        return merit(group, one) > merit(group, other);
    return ones != others ? ones > others : one < other;
}

static bool everyone_ready(const struct group *group, struct choice *choice)
{
    const struct record *draft = &group->record;
    const char *absent = group->missing[0] ? group->missing : nullptr;
    const char *what = "sidecar";
    for (size_t i = 0; !absent && i < draft->voters.count; i++)
        if (!group_member_available(group, draft->voters.ids[i]))
            absent = group_member_name(group, draft->voters.ids[i]);
    for (size_t i = 0; !absent && i < draft->members.count; i++) {
        member_id id = draft->members.ids[i];
        if (report_live(group, id) && status_of(group, id)->state == SERVICE_UP)
            continue;
        absent = group_member_name(group, id);
        what = report_live(group, id) ? "service" : "sidecar";
    }
    /* Until then, this member's file may be the only one that lists the shard or these voters. */
    if (!absent && group->shard && group->context->config_version == 0) {
        text_format(
            choice->problem, sizeof choice->problem,
            "%s has not started yet: it waits for all the cluster's voters to agree on the configuration",
            group->name);
        return false;
    }
    if (absent)
        text_format(
            choice->problem, sizeof choice->problem,
            "%s has not started yet: its first election needs every member and voter, and waits for the "
            "%s of %s",
            group_title(group), what, absent);
    return !absent && draft->voters.count > 0;
}

static void explain(const struct group *group, struct choice *choice)
{
    struct id_set holders = {};
    for (size_t i = 0; i < group->record.members.count; i++) {
        const struct service_status *status = status_of(group, group->record.members.ids[i]);
        if (!status->position.blank && !status->stateless && status->role != ROLE_REPLICA)
            id_set_add(&holders, group->record.members.ids[i]);
    }
    char *text = choice->problem;
    size_t size = sizeof choice->problem;
    text_format(text, size, "%s has no primary, and its servers are left untouched: ", group->name);
    if (holders.count > 1) {
        group_append_names(group, &holders, text, size);
        text_append(text, size, " hold unrelated data");
    } else {
        text_append(text, size,
                    "each has priority 0, follows another server, or lacks data that another has");
    }
    text_append(text, size, ". To choose: hearsay failover %s --to NAME --force", group->name);
}

void choice_found(const struct group *group, struct choice *choice)
{
    const struct id_set *members = &group->record.members;
    if (!everyone_ready(group, choice))
        return;
    member_id best = NOBODY;
    for (size_t i = 0; i < members->count; i++) {
        struct ranked ranked = {.id = members->ids[i], .obstacle = obstacle_of(group, members->ids[i])};
        ranked.offset = status_of(group, ranked.id)->position.offset;
        for (size_t j = 0; ranked.obstacle == OBSTACLE_NONE && j < members->count; j++)
            ranked.rank += j != i && better(group, members->ids[j], ranked.id) &&
                           obstacle_of(group, members->ids[j]) == OBSTACLE_NONE;
        if (ranked.obstacle == OBSTACLE_NONE && ranked.rank == 0)
            best = ranked.id;
        if (choice->ranking.count < SHARD_MEMBERS_MAX)
            choice->ranking.members[choice->ranking.count++] = ranked;
    }
    if (best == group_self(group))
        choice->action = CHOICE_STAND;
    else if (best == NOBODY && group->shard)
        explain(group, choice);
}
