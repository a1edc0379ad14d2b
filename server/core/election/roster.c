#include "core/election/roster.h"

#include "core/election/lease.h"
#include "core/election/ledger.h"
#include "core/election/term.h"

#include <string.h>

/* With fewer, one lost primary would take the majority with it. */
enum {
    PRIMARY_VOTERS_MIN = 3
};
enum {
    UNKNOWN_LEASES = 3
};

static void look_again(struct group *group)
{
    group->roster_current = false;
}

static bool present(const struct group *group, const struct member *member)
{
    return member && !membership_departed(group->context->membership, member->id);
}

/* One that gossip knows nothing of may only be news that has yet to arrive, until it has long been silent. */
static bool gone(const struct group *group, member_id id)
{
    const struct membership *membership = group->context->membership;
    const struct peer *peer = group_peer(group, id);
    return membership_departed(membership, id) ||
           (peer && !membership_find(membership, id) &&
            group_now(group) - peer->heard_at > UNKNOWN_LEASES * group->record.lease_ms);
}

static void want_named(struct group *group, struct id_set *set, const char *name)
{
    const struct member *member = membership_named(group->context->membership, name);
    if (present(group, member))
        id_set_add(set, member->id);
    else if (!group->missing[0])
        text_copy(group->missing, sizeof group->missing, name);
}

static void want_listed(struct group *group, const struct name_list *names, size_t most)
{
    for (size_t i = 0; i < names->count && group->wanted_voters.count < most; i++)
        want_named(group, &group->wanted_voters, names->names[i]);
}

static void want_shard_members(struct group *group)
{
    const struct election_context *context = group->context;
    struct id_set *wanted = &group->wanted_members;
    /* Those who are in already keep their places. */
    for (size_t i = 0; group_founded(group) && i < group->record.members.count; i++) {
        member_id id = group->record.members.ids[i];
        const struct member *member = membership_find(context->membership, id);
        if (gone(group, id) || (member && strcmp(member->profile.shard, group->name) != 0))
            continue;
        id_set_add(wanted, id);
        /* Only time will tell. */
        if (!member)
            look_again(group);
    }
    for (size_t i = 0; i < membership_count(context->membership) && wanted->count < SHARD_MEMBERS_MAX; i++) {
        const struct member *member = membership_at(context->membership, i);
        if (strcmp(member->profile.shard, group->name) == 0 && present(group, member))
            id_set_add(wanted, member->id);
    }
    /* The one that has not started may be the one with the data. */
    struct id_set known = {};
    for (size_t i = 0; !group_founded(group) && i < context->listed_count; i++)
        want_named(group, &known, context->listed[i]);
}

static void want_voters(struct group *group)
{
    const struct election_context *context = group->context;
    enum voter_mode mode = group->shard ? group->shard->voter_mode : VOTERS_CLUSTER;
    switch (mode) {
    case VOTERS_CLUSTER:
        want_listed(group, &context->config->voters, VOTERS_MAX);
        break;
    case VOTERS_LISTED:
        want_listed(group, &group->shard->voters, VOTERS_MAX);
        break;
    case VOTERS_MEMBERS:
        group->wanted_voters = group->wanted_members;
        break;
    case VOTERS_PRIMARIES:
        if (group_founded(group))
            group->wanted_voters = context->shard_primaries;
        want_listed(group, &context->config->voters, group_founded(group) ? PRIMARY_VOTERS_MIN : VOTERS_MAX);
        break;
    }
}

void roster_release(struct group *group, member_id id)
{
    group->term.leaver = id;
    group->term.leaver_until = group_now(group) + 2 * group->record.lease_ms;
    look_again(group);
}

void roster_refresh(struct group *group)
{
    if (group->term.leaver != NOBODY && group_reached(group, group->term.leaver_until)) {
        group->term.leaver = NOBODY;
        look_again(group);
    }
    bool needed = group_founded(group) ? group->term.active : group_has_service(group);
    if (!needed) {
        look_again(group);
        return;
    }
    if (group->roster_current && group->roster_revision == group->context->roster_revision)
        return;
    group->roster_current = true;
    group->roster_revision = group->context->roster_revision;
    group->wanted_members.count = group->wanted_voters.count = 0;
    group->missing[0] = '\0';
    if (group->shard)
        want_shard_members(group);
    want_voters(group);
    id_set_remove(&group->wanted_members, group->term.leaver);
    id_set_remove(&group->wanted_voters, group->term.leaver);
    if (!group->shard)
        group->wanted_members = group->wanted_voters;
    if (!group_founded(group)) {
        group->record.members = group->wanted_members;
        group->record.voters = group->wanted_voters;
        group->record.lease_ms = group->context->config->node_timeout_ms;
        group->choosing.next_report = 0;
        group_update_peers(group);
    }
}

static bool step_members(const struct group *group, struct record *next)
{
    const struct record *record = &group->record;
    for (size_t i = 0; i < record->members.count; i++) {
        member_id id = record->members.ids[i];
        if (!id_set_has(&group->wanted_members, id) && id != record->primary && !record_replica(record, id))
            id_set_remove(&next->members, id);
    }
    for (size_t i = 0; i < group->wanted_members.count && next->members.count < SHARD_MEMBERS_MAX; i++)
        id_set_add(&next->members, group->wanted_members.ids[i]);
    return !id_set_equal(&next->members, &record->members);
}

static bool add_voter(const struct group *group, struct id_set *voters)
{
    for (size_t i = 0; i < group->wanted_voters.count && voters->count < VOTERS_MAX; i++) {
        member_id id = group->wanted_voters.ids[i];
        if (!id_set_has(voters, id) && group_member_available(group, id)) {
            id_set_add(voters, id);
            return true;
        }
    }
    return false;
}

static bool may_remove_voter(const struct group *group, member_id id)
{
    const struct membership *membership = group->context->membership;
    bool departed = gone(group, id) || id == group->term.leaver;
    if (id_set_has(&group->wanted_voters, id) || (!departed && !membership_find(membership, id)))
        return false;
    struct id_set rest = group->record.voters;
    id_set_remove(&rest, id);
    /* A voter that still works stays until its replacement is in. */
    bool replaced = rest.count >= group->wanted_voters.count && !group->missing[0];
    return (departed || replaced) && lease_promises_among(group, &rest) >= id_set_majority(&rest);
}

/* One at a time, so that any majority before the step meets any majority after it. */
static bool step_voters(const struct group *group, struct record *next)
{
    if (add_voter(group, &next->voters))
        return true;
    for (size_t i = 0; i < next->voters.count; i++) {
        if (may_remove_voter(group, next->voters.ids[i])) {
            id_set_remove(&next->voters, next->voters.ids[i]);
            return true;
        }
    }
    return false;
}

static bool settled(const struct group *group)
{
    const struct record *record = &group->record;
    return id_set_equal(&record->voters, &group->wanted_voters) &&
           id_set_equal(&record->members, &group->wanted_members) &&
           record->lease_ms == group->context->config->node_timeout_ms;
}

void roster_advance(struct group *group)
{
    /* Whoever stands with the next record must meet a promise that backs the lease already given. */
    if (!term_may_propose(group) || settled(group) || !lease_backed_by_voters(group))
        return;
    struct record next = group->record;
    next.lease_ms = group->context->config->node_timeout_ms;
    bool changed = (group->shard && step_members(group, &next)) || step_voters(group, &next);
    if (!group->shard) {
        next.members = next.voters;
        id_set_add(&next.members, next.primary);
        if (!id_set_has(&next.members, next.primary))
            return;
        changed = changed || !id_set_equal(&next.members, &group->record.members);
    }
    if (changed || next.lease_ms != group->record.lease_ms) {
        group->term.tightening.active = false;
        ledger_propose(group, &next);
    }
}
