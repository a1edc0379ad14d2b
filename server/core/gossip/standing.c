/* Turns an entry into the health and status that the rest of the core sees, and tells of each change. */
#include "core/gossip/state.h"

static enum health health_of(const struct entry *entry)
{
    if (stamp_failed(&entry->stamp) || entry->declared_status == STATUS_HIBERNATING)
        return HEALTH_FAIL;
    bool only_remembered = entry->stamp.version == 0 && !entry->heard;
    return entry->suspected || only_remembered ? HEALTH_PFAIL : HEALTH_ALIVE;
}

static enum member_status status_of(const struct entry *entry)
{
    if (stamp_final(&entry->stamp))
        return entry->stamp.departure == DEPARTURE_LEFT ? STATUS_LEFT : STATUS_REMOVED;
    return entry->removing ? STATUS_REMOVING : entry->declared_status;
}

bool standing_down(const struct entry *entry)
{
    return entry->member.health == HEALTH_FAIL;
}

bool standing_votes(const struct membership *membership, const struct entry *entry)
{
    return name_list_has(&membership->config->voters, entry->member.profile.name);
}

struct journal_entry standing_about(const struct entry *entry, enum journal_kind kind)
{
    const struct profile *profile = &entry->member.profile;
    return (struct journal_entry){.kind = kind, .shard = profile->shard, .member = profile->name};
}

static void journal_turn(struct membership *membership, const struct entry *entry)
{
    struct step *step = membership->step;
    const char *name = entry->member.profile.name;
    if (!standing_down(entry))
        step_journal(step, standing_about(entry, JOURNAL_MEMBER_ALIVE), "%s is back", name);
    else if (entry->declared_status == STATUS_HIBERNATING)
        step_journal(step, standing_about(entry, JOURNAL_MEMBER_LEFT), "%s has made a planned stop", name);
    else
        step_journal(step, standing_about(entry, JOURNAL_MEMBER_FAIL),
                     "%s has failed: a majority of the voters cannot reach it", name);
}

/* The member has gone down, or come back. */
static void turn(struct membership *membership, struct entry *entry)
{
    if (standing_down(entry))
        membership->down_count++;
    else
        membership->down_count--;
    entry->down_since = membership->step->now;
    watch_reset(membership, entry);
    ring_disturb(membership);
    if (membership->started)
        journal_turn(membership, entry);
}

void standing_refresh(struct membership *membership, struct entry *entry, bool changed)
{
    struct member *member = &entry->member;
    bool was_down = standing_down(entry);
    enum health health = entry == membership->self ? HEALTH_ALIVE : health_of(entry);
    enum member_status status = status_of(entry);
    changed = changed || health != member->health || status != member->status;
    member->health = health;
    member->status = status;
    if (was_down != standing_down(entry))
        turn(membership, entry);
    if (changed)
        standing_tell(membership, member->id, member->profile.name);
}

void standing_tell(struct membership *membership, member_id id, const char *name)
{
    if (!membership->started)
        return;
    step_change(membership->step, CHANGE_MEMBER, name);
    membership->listener.member_changed(membership->listener.context, id);
}

void standing_tell_notices(struct membership *membership, const struct entry *entry, unsigned changed_keys)
{
    const struct membership_listener *listener = &membership->listener;
    for (enum key key = KEY_NOTICES; membership->started && key < KEY_COUNT; key++)
        if (changed_keys & 1U << key)
            listener->notice_changed(listener->context, entry->stamp.id, (enum notice_key)(key - KEY_NOTICES),
                                     entry_value(entry, key));
}
