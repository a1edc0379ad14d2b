#include "core/election/outlook.h"

#include "core/election/lease.h"
#include "core/election/orders.h"

#include <stdlib.h>
#include <string.h>

const struct bulletin *outlook_bulletin(const struct group *group, member_id id)
{
    for (size_t i = 0; i < group->bulletin_count; i++)
        if (group->bulletins[i].id == id)
            return &group->bulletins[i];
    return nullptr;
}

/* Whether it speaks of the present epoch, and its sender is still there to change it. */
static bool current(const struct group *group, const struct bulletin *bulletin)
{
    return bulletin && bulletin->epoch >= group->epoch_in_force &&
           group_member_available(group, bulletin->id);
}

static bool told_serving(const struct group *group, instant_ms now)
{
    const struct membership *membership = group->context->membership;
    const struct bulletin *bulletin = outlook_bulletin(group, group->record.primary);
    const struct member *member = membership_find(membership, group->record.primary);
    return bulletin && bulletin->serving && bulletin->epoch == group->record.stamp.epoch && member &&
           member->health == HEALTH_ALIVE && member->status != STATUS_HIBERNATING &&
           membership_in_touch(membership, now);
}

member_id outlook_primary(const struct group *group, instant_ms now)
{
    bool serving;
    if (!group_founded(group) || group_resigned(group))
        serving = false;
    else if (group->term.active)
        serving = group->term.serving && now < lease_fence_at(group);
    else if (group_involves_us(group))
        serving = now < group->following.serving_until && !(group_is_member(group) && group_abandoned(group));
    else
        serving = told_serving(group, now);
    return serving ? group->record.primary : NOBODY;
}

member_id outlook_settled_primary(const struct group *group, instant_ms now)
{
    return group->committed.primary == group->record.primary ? outlook_primary(group, now) : NOBODY;
}

const struct record *outlook_record(const struct group *group)
{
    return group->committed.stamp.epoch < group->epoch_in_force ? &group->record : &group->committed;
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

size_t outlook_voters(const struct group *group, const char *names[VOTERS_MAX])
{
    const struct record *record = group->committed.stamp.epoch ? outlook_record(group) : &group->record;
    for (size_t i = 0; i < record->voters.count; i++)
        names[i] = group_member_name(group, record->voters.ids[i]);
    qsort(names, record->voters.count, sizeof names[0], by_text);
    return record->voters.count;
}

static enum phase told_phase(const struct group *group)
{
    enum phase phase = PHASE_NO_PRIMARY;
    for (size_t i = 0; i < group->bulletin_count; i++)
        if (current(group, &group->bulletins[i]) && group->bulletins[i].phase > phase)
            phase = group->bulletins[i].phase;
    return phase == PHASE_NO_PRIMARY && !group_founded(group) ? PHASE_FOUNDING : phase;
}

enum phase outlook_phase(const struct group *group, instant_ms now)
{
    if (outlook_primary(group, now) != NOBODY) {
        bool switching = group->term.active ? group->term.switchover.quiescing
                                            : group_involves_us(group) && group->following.switching_over;
        return switching ? PHASE_SWITCHOVER : PHASE_STABLE;
    }
    if (!group_is_member(group))
        return told_phase(group);
    if (group->term.active)
        return group->term.lease_expiry == 0 || now < lease_fence_at(group) ? PHASE_TAKING_OVER
                                                                            : PHASE_NO_PRIMARY;
    if (group->candidacy.epoch)
        return PHASE_VOTING;
    if (group->choosing.stuck)
        return PHASE_STUCK;
    if (!group_founded(group))
        return PHASE_FOUNDING;
    return group_abandoned(group) ? PHASE_CHOOSING : PHASE_NO_PRIMARY;
}

bool outlook_readable(const struct group *group, member_id id)
{
    if (id == group_self(group))
        return group->service.state == SERVICE_UP && orders_service_status(group).linked;
    const struct bulletin *bulletin = outlook_bulletin(group, id);
    return current(group, bulletin) && bulletin->readable;
}

const char *outlook_problem(const struct group *group)
{
    if (group->problem[0])
        return group->problem;
    for (size_t i = 0; i < group->bulletin_count; i++)
        if (group_member_available(group, group->bulletins[i].id) && group->bulletins[i].shard_problem[0])
            return group->bulletins[i].shard_problem;
    return "";
}
