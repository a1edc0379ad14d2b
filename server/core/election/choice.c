#include "core/election/choice.h"

#include "core/election/evidence.h"
#include "core/election/position.h"
#include "core/election/report.h"

static const struct position *position_of(const struct group *group, member_id id)
{
    return &report_of(group, id)->service.position;
}

static bool ahead(const struct position *one, const struct position *other)
{
    return position_covers(one, other) && !position_covers(other, one);
}

/* Whether its data is this shard's, be it stale. */
static bool holds_some(const struct group *group, member_id id)
{
    const struct report *report = report_of(group, id);
    const struct position *recorded = &group->record.position;
    return report && report->detached && (recorded->blank || !report->service.position.blank) &&
           position_related(&report->service.position, recorded);
}

/* Why it can neither stand nor be caught up from. */
static enum obstacle holder_obstacle(const struct group *group, member_id id)
{
    if (!report_live(group, id) || (id != group_self(group) && !group_member_available(group, id)))
        return OBSTACLE_SILENT;
    if (report_of(group, id)->service.state == SERVICE_UNREACHABLE)
        return OBSTACLE_NO_POSITION;
    if (group->shard->prefer == PREFER_AVAILABILITY && holds_some(group, id))
        return OBSTACLE_NONE;
    return evidence_obstacle(group, id);
}

static enum obstacle obstacle_of(const struct group *group, member_id id)
{
    enum obstacle obstacle = holder_obstacle(group, id);
    return obstacle == OBSTACLE_NONE && report_of(group, id)->priority == 0 ? OBSTACLE_PRIORITY : obstacle;
}

/* The last primary has just shown a weakness, or was meant to give way. */
static bool wins_tie(const struct group *group, member_id one, uint32_t one_priority, member_id other,
                     uint32_t other_priority)
{
    if (one == group->record.primary || other == group->record.primary)
        return other == group->record.primary;
    return one_priority != other_priority ? one_priority > other_priority : one < other;
}

static bool better(const struct group *group, member_id one, member_id other)
{
    const struct position *ones = position_of(group, one);
    const struct position *others = position_of(group, other);
    if (ahead(ones, others) || ahead(others, ones))
        return ahead(ones, others);
    if (evidence_suffices(group, ones) != evidence_suffices(group, others))
        return evidence_suffices(group, ones);
    return wins_tie(group, one, report_of(group, one)->priority, other, report_of(group, other)->priority);
}

static void rank(const struct group *group, struct ranking *ranking)
{
    const struct id_set *members = &group->record.members;
    for (size_t i = 0; i < members->count && i < SHARD_MEMBERS_MAX; i++) {
        member_id id = members->ids[i];
        const struct report *report = report_of(group, id);
        ranking->members[ranking->count++] =
            (struct ranked){.id = id,
                            .offset = report ? report->service.position.offset : 0,
                            .obstacle = obstacle_of(group, id)};
    }
    for (struct ranked *one = ranking->members; one < ranking->members + ranking->count; one++)
        for (const struct ranked *other = ranking->members; other < ranking->members + ranking->count;
             other++)
            if (one != other && one->obstacle == OBSTACLE_NONE && other->obstacle == OBSTACLE_NONE)
                one->rank += better(group, other->id, one->id);
}

/* The live member with the most of this shard's data, starting from `from`. */
static member_id furthest(const struct group *group, member_id from)
{
    const struct id_set *members = &group->record.members;
    for (size_t i = 0; i < members->count; i++) {
        member_id id = members->ids[i];
        if (holder_obstacle(group, id) == OBSTACLE_NONE &&
            ahead(position_of(group, id), position_of(group, from)))
            from = id;
    }
    return from;
}

/* A live member that is proved to hold every confirmed write, or NOBODY. */
static member_id proved_holder(const struct group *group)
{
    for (size_t i = 0; i < group->record.members.count; i++) {
        member_id id = group->record.members.ids[i];
        if (holder_obstacle(group, id) == OBSTACLE_NONE &&
            evidence_suffices(group, position_of(group, furthest(group, id))))
            return furthest(group, id);
    }
    return NOBODY;
}

static bool loses_less(const struct group *group, member_id one, member_id other)
{
    if (holds_some(group, one) != holds_some(group, other))
        return holds_some(group, one);
    return ahead(position_of(group, one), position_of(group, other)) ||
           (one == group->record.primary && !ahead(position_of(group, other), position_of(group, one)));
}

/* Whom the operator would lose least by forcing, or NOBODY. */
static member_id least_loss(const struct group *group)
{
    member_id best = proved_holder(group);
    if (best != NOBODY)
        return best;
    for (size_t i = 0; i < group->record.members.count; i++) {
        member_id id = group->record.members.ids[i];
        if (report_live(group, id) && report_of(group, id)->service.state == SERVICE_UP &&
            (best == NOBODY || loses_less(group, id, best)))
            best = id;
    }
    return best;
}

static void explain(const struct group *group, struct choice *choice)
{
    char *text = choice->problem;
    size_t size = sizeof choice->problem;
    struct id_set missing = evidence_missing(group);
    member_id best = least_loss(group);
    const char *primary = group_member_name(group, group->record.primary);
    text_format(text, size, "%s has no primary: ", group->name);
    if (proved_holder(group) != NOBODY) {
        text_append(text, size, "%s has the data and priority 0, and no other member has copied it yet",
                    group_member_name(group, best));
    } else if (group->record.acks == 0) {
        text_append(text, size, "%s is lost or has lost data, and %s", primary,
                    record_caught_up_count(&group->record) == 0
                        ? "no replica was in sync"
                        : "it may have confirmed writes with no replica");
    } else if (missing.count > 0) {
        text_append(text, size, "confirmed writes may be held only by %s and by ", primary);
        group_append_names(group, &missing, text, size);
        text_append(text, size, ", now silent or restarted");
    } else {
        text_append(text, size, "its members' data has diverged, or the furthest is out of reach");
    }
    if (best != NOBODY)
        text_append(text, size, ". To accept any loss: hearsay failover %s --to %s --force", group->name,
                    group_member_name(group, best));
}

static bool anyone_can_stand(const struct group *group, const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->members[i].obstacle == OBSTACLE_NONE &&
            (group->shard->prefer == PREFER_AVAILABILITY ||
             evidence_suffices(group, position_of(group, furthest(group, ranking->members[i].id)))))
            return true;
    return false;
}

/* The last primary needs nobody's report to stand, and would outrun the replicas that win a tie with it. */
static bool awaits_replica(const struct group *group)
{
    for (size_t i = 0; group->record.primary == group_self(group) && i < group->record.replica_count; i++) {
        member_id id = group->record.replicas[i].id;
        const struct report *report = report_of(group, id);
        if (group_member_available(group, id) &&
            (!report || (!report->detached && report->service.state == SERVICE_UP)))
            return true;
    }
    return false;
}

static void decide(const struct group *group, uint32_t rank, struct choice *choice)
{
    const struct cluster_config *config = group->context->config;
    member_id self = group_self(group);
    member_id source = furthest(group, self);
    instant_ms began = group->choosing.catching_up_since;
    /* What only the source has is then unconfirmed, and not worth a longer outage. */
    if (began && group_now(group) - began > group->shard->service_timeout_ms &&
        evidence_suffices(group, position_of(group, self)))
        source = self;
    bool proved = evidence_suffices(group, position_of(group, source));
    if (!proved && group->shard->prefer == PREFER_DURABILITY)
        return;
    /* A late report must not make a candidate give way to an equal, whose vote it may have taken. */
    rank = group->candidacy.epoch ? 0 : rank + awaits_replica(group);
    if (rank > 0 || !proved)
        choice->not_before =
            group->choosing.since + config->election_delay_ms + rank * config->election_rank_delay_ms;
    choice->action = source == self ? CHOICE_STAND : CHOICE_CATCH_UP;
    choice->source = source;
    choice->waived = !proved || evidence_obstacle(group, self) != OBSTACLE_NONE;
}

/* When only members that may not stand hold the data, any other can copy it from them and then stand. */
static bool decide_understudy(const struct group *group, struct choice *choice)
{
    member_id holder = proved_holder(group);
    member_id best = NOBODY;
    for (size_t i = 0; holder != NOBODY && i < choice->ranking.count; i++) {
        member_id id = choice->ranking.members[i].id;
        const struct report *report = report_of(group, id);
        if (choice->ranking.members[i].obstacle != OBSTACLE_SILENT && report->detached &&
            report->priority > 0 &&
            (best == NOBODY || wins_tie(group, id, report->priority, best, report_of(group, best)->priority)))
            best = id;
    }
    if (best == group_self(group)) {
        bool has_all = position_covers(position_of(group, best), position_of(group, holder));
        choice->action = has_all ? CHOICE_STAND : CHOICE_CATCH_UP;
        choice->source = holder;
        choice->waived = true;
    }
    return best != NOBODY;
}

/* With no data to compare, members that have not reported yet are ranked as gossip shows them. */
static uint32_t stateless_priority(const struct group *group, member_id id)
{
    const struct report *report = report_of(group, id);
    if (id != group_self(group) && !group_member_available(group, id))
        return 0;
    if (report)
        return report->service.state == SERVICE_UP && report_live(group, id) ? report->priority : 0;
    if (id == group->record.primary)
        return 0;
    return group->shard ? membership_find(group->context->membership, id)->profile.priority
                        : PRIORITY_DEFAULT;
}

static void decide_stateless(const struct group *group, struct choice *choice)
{
    const struct id_set *members = &group->record.members;
    for (size_t i = 0; i < members->count; i++) {
        struct ranked ranked = {.id = members->ids[i]};
        uint32_t priority = stateless_priority(group, ranked.id);
        if (priority == 0)
            ranked.obstacle = report_live(group, ranked.id) ? OBSTACLE_PRIORITY : OBSTACLE_SILENT;
        for (size_t j = 0; priority > 0 && j < members->count; j++) {
            uint32_t other = stateless_priority(group, members->ids[j]);
            ranked.rank +=
                j != i && other > 0 && wins_tie(group, members->ids[j], other, ranked.id, priority);
        }
        if (choice->ranking.count < SHARD_MEMBERS_MAX)
            choice->ranking.members[choice->ranking.count++] = ranked;
        if (ranked.id == group_self(group) && priority > 0) {
            choice->action = CHOICE_STAND;
            choice->waived = true;
            choice->not_before = group->choosing.since + ranked.rank * group_interval(group);
        }
    }
}

void choice_make(const struct group *group, struct choice *choice)
{
    if (group_stateless(group)) {
        decide_stateless(group, choice);
        return;
    }
    rank(group, &choice->ranking);
    if (!anyone_can_stand(group, &choice->ranking)) {
        if (!decide_understudy(group, choice) ||
            group_now(group) - group->choosing.since > group->shard->service_timeout_ms)
            explain(group, choice);
        return;
    }
    for (size_t i = 0; i < choice->ranking.count; i++) {
        const struct ranked *ranked = &choice->ranking.members[i];
        if (ranked->id == group_self(group) && ranked->obstacle == OBSTACLE_NONE)
            decide(group, ranked->rank, choice);
    }
}
