/* Takes a delta into the census: all of it, or none. */
#include "core/gossip/state.h"

enum {
    /* A member that joins a larger cluster does not log each one that was there before it. */
    INTRODUCTIONS_MAX = 32
};

struct update {
    struct stamp stamp;
    struct entry *entry;           /* NULL for a new ID */
    const struct sender *claimant; /* the member itself, if it sent the delta */
    bool replaces;                 /* nothing that the entry holds carries over */
    const wire_value *values[KEY_COUNT];
    const char *name; /* if it is not listed under this one yet */
};

static struct bytes data_of(const wire_value *value)
{
    return value ? (struct bytes){value->data.data, value->data.len} : (struct bytes){};
}

static bool refuse(struct membership *membership, const struct update *update, wire_cause cause,
                   const struct entry *holder)
{
    if (update->claimant)
        refusal_send(membership, update->claimant, cause, holder);
    return false;
}

/* Keys of a later release are passed over. */
static bool pick_values(struct membership *membership, struct update *update, const wire_delta *delta)
{
    for (size_t i = 0; i < delta->n_values; i++) {
        const wire_value *value = delta->values[i];
        if (value->key < KEY_COUNT &&
            (update->replaces || value->version > update->entry->values[value->key].version))
            update->values[value->key] = value;
    }
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const wire_value *value = update->values[key];
        bool valid = value ? value->version <= update->stamp.version &&
                                 value_valid(key, data_of(value), scratch_of(membership))
                           : key != KEY_IDENTITY || !update->replaces;
        if (!valid)
            return refuse(membership, update,
                          key == KEY_TAGS ? WIRE(REFUSAL__CAUSE__CAUSE_BAD_TAGS)
                                          : WIRE(REFUSAL__CAUSE__CAUSE_BAD_STATE),
                          nullptr);
    }
    return true;
}

/* A name passes to a new ID only from one that is down. Suspicion is enough when the newcomer itself asks,
 * since a cluster of two can never agree on FAIL. */
static bool take_name(struct membership *membership, const struct update *update, struct entry *holder)
{
    bool claimant_alive = update->stamp.version > 0 && !stamp_failed(&update->stamp);
    if (claimant_alive && holder != membership->self) {
        if (standing_down(holder) || (update->claimant && holder->suspected)) {
            departure_declare(membership, holder, DEPARTURE_REPLACED);
            return true;
        }
        watch_check(membership, holder);
    }
    return refuse(membership, update, WIRE(REFUSAL__CAUSE__CAUSE_NAME_TAKEN), holder);
}

static bool find_place(struct membership *membership, struct update *update)
{
    if (!update->values[KEY_IDENTITY])
        return true;
    const char *name = identity_name(data_of(update->values[KEY_IDENTITY]), scratch_of(membership));
    struct entry *holder = census_named(&membership->census, name);
    if (holder && holder == update->entry)
        return true;
    update->name = name;
    if (holder)
        return take_name(membership, update, holder);
    return membership->census.listed_count < MEMBERS_MAX ||
           refuse(membership, update, WIRE(REFUSAL__CAUSE__CAUSE_CLUSTER_FULL), nullptr);
}

/* Returns the keys that changed, a bit each. */
static unsigned write_values(struct membership *membership, struct entry *entry, const struct update *update)
{
    unsigned changed = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const wire_value *value = update->values[key];
        if (!value && !update->replaces)
            continue;
        if (!entry_holds(entry, key, data_of(value)))
            changed |= 1U << key;
        entry_set_value(entry, key, value ? value->version : 0, data_of(value), scratch_of(membership));
    }
    return changed;
}

static struct stamp merged_stamp(const struct entry *entry, const struct update *update)
{
    struct stamp stamp = update->stamp;
    if (!update->replaces && entry->stamp.version > stamp.version)
        stamp.version = entry->stamp.version;
    if (!update->replaces && entry->stamp.verdict > stamp.verdict)
        stamp.verdict = entry->stamp.verdict;
    return stamp;
}

static void introduce(struct membership *membership, const struct entry *entry)
{
    const struct profile *profile = &entry->member.profile;
    if (membership->started &&
        (membership->rounds.caught_up || membership->census.listed_count <= INTRODUCTIONS_MAX))
        step_journal(membership->step, standing_about(entry, JOURNAL_MEMBER_JOINED), "%s has joined, at %s",
                     profile->name, profile->bus);
}

static struct entry *commit(struct membership *membership, const struct update *update)
{
    struct census *census = &membership->census;
    struct entry *entry = census_find(census, update->stamp.id);
    if (!entry)
        entry = census_add(census, update->stamp.id);
    const char *old_name = nullptr;
    if (update->name && entry->listed) {
        old_name = arena_text(scratch_of(membership), entry->member.profile.name);
        census_unlist(census, entry);
    }
    struct stamp stamp = merged_stamp(entry, update);
    unsigned changed = write_values(membership, entry, update);
    census_restamp(census, entry, &stamp);
    if (update->name) {
        census_list(census, entry);
        introduce(membership, entry);
    }
    if (changed & 1U << KEY_IDENTITY) {
        ring_disturb(membership);
        directory_touch(membership, false);
    }
    if (update->replaces) {
        entry->echo_since = 0;
        watch_reset(membership, entry);
    }
    standing_refresh(membership, entry, update->replaces || changed % (1U << KEY_NOTICES) != 0);
    if (old_name)
        standing_tell(membership, stamp.id, old_name);
    standing_tell_notices(membership, entry, changed);
    return entry;
}

enum merge_result merge_delta(struct membership *membership, const struct sender *from,
                              const wire_delta *delta, bool spread)
{
    struct update update = {};
    if (!stamp_decode(&update.stamp, delta->stamp))
        return MERGE_REFUSED;
    member_id source = from ? from->id : NOBODY;
    struct entry *entry = update.entry = census_find(&membership->census, update.stamp.id);
    if (entry == membership->self && !stamp_final(&update.stamp)) {
        own_hear(membership, from, &update.stamp);
        return MERGE_DONE;
    }
    if (entry && !stamp_adds(&update.stamp, &entry->stamp))
        return MERGE_DONE;
    if (update.stamp.departure) {
        departure_apply(membership, &update.stamp, source, spread);
        return MERGE_DONE;
    }
    update.claimant = source == update.stamp.id ? from : nullptr;
    update.replaces = !entry || !entry->listed || entry->stamp.generation != update.stamp.generation;
    uint64_t held = update.replaces ? 0 : entry->stamp.version;
    if (delta->since > held)
        return MERGE_GAP;
    if (!pick_values(membership, &update, delta) || !find_place(membership, &update))
        return MERGE_REFUSED;
    entry = commit(membership, &update);
    if (spread)
        rumour_start(membership, entry, held, source);
    return MERGE_DONE;
}

static bool tells_departure(const wire_delta *delta)
{
    return delta->stamp && delta->stamp->departure;
}

void merge_deltas(struct membership *membership, const struct sender *from, wire_delta *const *deltas,
                  size_t count, bool spread)
{
    /* Departures go first: they free names that the others may need. */
    for (size_t i = 0; i < count; i++)
        if (tells_departure(deltas[i]))
            merge_delta(membership, from, deltas[i], spread);
    member_id gaps[PARCEL_DELTAS_MAX];
    size_t gap_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!tells_departure(deltas[i]) && merge_delta(membership, from, deltas[i], spread) == MERGE_GAP &&
            gap_count < COUNT_OF(gaps))
            gaps[gap_count++] = deltas[i]->stamp->id;
    if (gap_count > 0)
        exchange_request(membership, from, gaps, gap_count);
}
