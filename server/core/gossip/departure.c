/* IDs that have gone. Each stays in the census as a bare stamp, which overrides any older news of it. */
#include "core/gossip/state.h"

enum {
    EXPIRY_MS = 72 * 3600 * 1000,
    /* So many members may be down before any expires early; in a large cluster, half of all. */
    DOWN_KEPT = 256,
};

static const char *const fates[] = {
    [DEPARTURE_EXPIRED] = "has been down too long to stay listed",
    [DEPARTURE_REPLACED] = "has been replaced by a new member of the same name",
    [DEPARTURE_LEFT] = "has left the cluster",
    [DEPARTURE_FORGOTTEN] = "has been forgotten",
};

struct stamp departure_stamp(const struct membership *membership, const struct entry *entry,
                             enum departure departure)
{
    struct stamp stamp = {
        .id = entry->stamp.id, .departure = departure, .order = membership->last_departure + 1};
    if (!stamp_final(&stamp)) {
        stamp.generation = entry->stamp.generation;
        stamp.verdict = entry->stamp.verdict;
    }
    return stamp;
}

/* The same on every member. A forgotten ID is kept longest, since its daemon may still be running. */
static bool dropped_before(const struct stamp *one, const struct stamp *other)
{
    bool forgotten = one->departure == DEPARTURE_FORGOTTEN;
    if (forgotten != (other->departure == DEPARTURE_FORGOTTEN))
        return !forgotten;
    return one->order != other->order ? one->order < other->order : one->id < other->id;
}

static void drop_oldest(struct membership *membership)
{
    struct census *census = &membership->census;
    struct entry *oldest = nullptr;
    for (size_t i = 0; i < census->count; i++) {
        struct entry *entry = census->rows[i].entry;
        if (!entry->listed && (!oldest || dropped_before(&entry->stamp, &oldest->stamp)))
            oldest = entry;
    }
    census_remove(census, oldest);
}

static void unlist(struct membership *membership, struct entry *entry)
{
    struct arena *scratch = scratch_of(membership);
    const char *name = arena_text(scratch, entry->member.profile.name);
    if (membership->started)
        step_journal(membership->step, standing_about(entry, JOURNAL_MEMBER_LEFT), "%s %s", name,
                     fates[entry->stamp.departure]);
    membership->down_count -= standing_down(entry);
    entry->member.health = HEALTH_ALIVE;
    entry->removing = false;
    watch_drop(membership, entry);
    census_unlist(&membership->census, entry);
    unsigned changed = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        changed |= entry->values[key].size > 0 ? 1U << key : 0;
        entry_set_value(entry, key, 0, (struct bytes){}, scratch);
    }
    ring_disturb(membership);
    standing_tell(membership, entry->stamp.id, name);
    standing_tell_notices(membership, entry, changed);
}

static void retire(struct membership *membership)
{
    char problem[TEXT_SIZE];
    text_format(problem, sizeof problem,
                "this member %s; to join again, stop it, empty its data directory and start it",
                fates[membership->self->stamp.departure]);
    if (membership->self->stamp.departure == DEPARTURE_LEFT && membership->started)
        text_copy(membership->refusals.problem, TEXT_SIZE,
                  problem); /* it asked to, so the log has no warning */
    refusal_set_problem(membership, problem, NEVER);
    standing_refresh(membership, membership->self, true);
}

void departure_apply(struct membership *membership, const struct stamp *stamp, member_id source, bool spread)
{
    struct census *census = &membership->census;
    struct entry *entry = census_find(census, stamp->id);
    if (!entry)
        entry = census_add(census, stamp->id);
    census_restamp(census, entry, stamp);
    if (stamp->order > membership->last_departure)
        membership->last_departure = stamp->order;
    directory_touch(membership, entry == membership->self || stamp->departure == DEPARTURE_FORGOTTEN);
    if (entry == membership->self)
        retire(membership);
    else if (entry->listed)
        unlist(membership, entry);
    if (census->count - census->listed_count > DEPARTURES_MAX)
        drop_oldest(membership);
    entry = census_find(census, stamp->id);
    if (entry && spread)
        rumour_start(membership, entry, 0, source);
}

void departure_declare(struct membership *membership, const struct entry *entry, enum departure departure)
{
    struct stamp stamp = departure_stamp(membership, entry, departure);
    departure_apply(membership, &stamp, NOBODY, true);
}

/* Voters and shard members stay until an operator forgets them. */
static const struct entry *longest_down(const struct membership *membership)
{
    const struct entry *longest = nullptr;
    for (size_t i = 0; i < membership->census.listed_count; i++) {
        const struct entry *entry = membership->census.listed[i];
        if (standing_down(entry) && !entry->member.profile.shard[0] && !standing_votes(membership, entry) &&
            (!longest || entry->down_since < longest->down_since))
            longest = entry;
    }
    return longest;
}

/* Left to the voters, so that one expiry is not announced by everybody. */
void departure_expire(struct membership *membership)
{
    while (membership->down_count > 0 && standing_votes(membership, membership->self)) {
        const struct entry *entry = longest_down(membership);
        size_t down = membership->down_count;
        bool crowded = down > DOWN_KEPT && 2 * down > membership->census.listed_count;
        if (!entry || (!crowded && membership->step->now - entry->down_since < EXPIRY_MS))
            return;
        departure_declare(membership, entry, DEPARTURE_EXPIRED);
    }
}
