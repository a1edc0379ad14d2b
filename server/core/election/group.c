#include "core/election/group.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct group *group_new(struct election_context *context, const char *name)
{
    struct group *group = memory_new(1, sizeof *group);
    group->context = context;
    text_copy(group->name, sizeof group->name, name);
    group->record.lease_ms = context->config->node_timeout_ms;
    if (group_is_config(group))
        group->service =
            (struct observation){.state = SERVICE_UP, .run_id = 1, .position.blank = true, .stateless = true};
    return group;
}

void group_free(struct group *group)
{
    free((void *)group->payload.data);
    free((void *)group->committed_payload.data);
    free(group->peers);
    free(group->bulletins);
    free(group);
}

bool group_reached(struct group *group, instant_ms when)
{
    if (group_now(group) >= when)
        return true;
    group_wake(group, when);
    return false;
}

duration_ms group_interval(const struct group *group)
{
    return later(group->record.lease_ms / RENEWALS_PER_LEASE, 1);
}

bool group_is_config(const struct group *group)
{
    return group->name[0] == '\0';
}

bool group_live(const struct group *group)
{
    return group->shard || group_is_config(group);
}

bool group_founded(const struct group *group)
{
    return group->record.stamp.epoch > 0;
}

bool group_paused(const struct group *group)
{
    return group->shard && group->shard->paused;
}

bool group_stateless(const struct group *group)
{
    return group->service.stateless && group->record.position.blank;
}

bool group_has_service(const struct group *group)
{
    return group_is_config(group) ||
           strcmp(membership_self(group->context->membership)->profile.shard, group->name) == 0;
}

bool group_involves_us(const struct group *group)
{
    return record_involves(&group->record, group_self(group));
}

bool group_is_member(const struct group *group)
{
    return id_set_has(&group->record.members, group_self(group)) && group_has_service(group);
}

bool group_resigned(const struct group *group)
{
    return group_founded(group) && group->resignation.epoch == group->record.stamp.epoch;
}

bool group_released(const struct group *group)
{
    return group_resigned(group) && group->resignation.heir == NOBODY;
}

bool group_after_pause(const struct group *group)
{
    return (group_resigned(group) && group->resignation.after_pause) ||
           (group->record.heir != NOBODY &&
            stamp_equal(group->following.paused_handover, group->record.stamp));
}

bool group_abandoned(const struct group *group)
{
    return group->box.abandoned_epoch >= group->record.stamp.epoch;
}

bool group_pending(const struct group *group)
{
    return stamp_newer(group->record.stamp, group->committed.stamp);
}

struct peer *group_peer(const struct group *group, member_id id)
{
    for (size_t i = 0; i < group->peer_count; i++)
        if (group->peers[i].id == id)
            return &group->peers[i];
    return nullptr;
}

static void add_peers(struct group *group, const struct id_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->ids[i] == group_self(group) || group_peer(group, set->ids[i]))
            continue;
        group->peers = memory_resize(group->peers, group->peer_count + 1, sizeof *group->peers);
        group->peers[group->peer_count++] =
            (struct peer){.id = set->ids[i], .heard_at = group_now(group), .vote = REFUSAL_NO_ANSWER};
    }
}

void group_update_peers(struct group *group)
{
    /* Only the primary needs the promises of those whom its pending record drops. */
    const struct record *earlier = group->term.active ? &group->committed : &group->record;
    bool involved = group_involves_us(group);
    size_t kept = 0;
    for (size_t i = 0; involved && i < group->peer_count; i++)
        if (record_involves(&group->record, group->peers[i].id) ||
            record_involves(earlier, group->peers[i].id))
            group->peers[kept++] = group->peers[i];
    group->peer_count = kept;
    if (!involved)
        return;
    add_peers(group, &group->record.members);
    add_peers(group, &group->record.voters);
    add_peers(group, &earlier->members);
    add_peers(group, &earlier->voters);
}

void bytes_replace(struct bytes *owned, struct bytes value)
{
    const uint8_t *copy = value.size ? memory_copy(value.data, value.size) : nullptr;
    free((void *)owned->data);
    *owned = (struct bytes){copy, value.size};
}

const char *group_title(const struct group *group)
{
    return group_is_config(group) ? "the configuration" : group->name;
}

const char *group_member_name(const struct group *group, member_id id)
{
    const struct member *member = membership_find(group->context->membership, id);
    return member ? member->profile.name : "(a former member)";
}

bool group_member_available(const struct group *group, member_id id)
{
    const struct member *member = membership_find(group->context->membership, id);
    return member && member->health == HEALTH_ALIVE &&
           (member->status == STATUS_NORMAL || member->status == STATUS_JOINING);
}

struct id_set group_available_voters(const struct group *group)
{
    struct id_set available = {};
    for (size_t i = 0; i < group->record.voters.count; i++)
        if (group_member_available(group, group->record.voters.ids[i]))
            id_set_add(&available, group->record.voters.ids[i]);
    return available;
}

bool group_majority_available(const struct group *group)
{
    return group_available_voters(group).count >= id_set_majority(&group->record.voters);
}

void group_append_names(const struct group *group, const struct id_set *set, char *out, size_t size)
{
    for (size_t i = 0; i < set->count; i++)
        text_append(out, size, "%s%s", i ? ", " : "", group_member_name(group, set->ids[i]));
}

void group_journal(struct group *group, enum journal_kind kind, member_id about, const char *format, ...)
{
    if (group_is_config(group) && kind != JOURNAL_STORE_FAILED)
        return;
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    bool votes = kind == JOURNAL_STOOD || kind == JOURNAL_VOTED;
    struct journal_entry entry = {.kind = kind,
                                  .shard = group->name,
                                  .member = about == NOBODY ? "" : group_member_name(group, about),
                                  .epoch = votes ? group->box.voted_epoch : group->record.stamp.epoch};
    step_journal(group->context->step, entry, "%s", text);
}
