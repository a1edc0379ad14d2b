/* Fresh news goes at once to this member's successors. A member passes it on when it first hears it, and
 * never again, so it dies out; each ring passes through every member, so it reaches all before it does. */
#include "core/gossip/state.h"

enum {
    GAP_MS = 2,
    FLOOD_GAP_MAX_MS = 200,
    /* So many pieces of news go on at once: enough for one failover. */
    BURST_NEWS = 4,
};

static duration_ms flood_gap(const struct membership *membership)
{
    return sooner((duration_ms)membership->census.listed_count, FLOOD_GAP_MAX_MS);
}

/* Members tend to start in crowds, so news of a start waits a little to share a frame with the next. So does
 * others' news once it keeps coming: a flood of it, as when many shards fail over, must not starve leases. */
static instant_ms due_at(const struct membership *membership, const struct entry *entry, uint64_t since)
{
    const struct rumours *rumours = &membership->rumours;
    bool arrival = since == 0 && entry->listed && entry->values[KEY_NOTICES + NOTICE_SHARD].size == 0;
    instant_ms due = rumours->flushed_at + GAP_MS + (arrival ? flood_gap(membership) / 2 : 0);
    instant_ms calm = rumours->busy_until - BURST_NEWS * flood_gap(membership);
    return entry == membership->self ? due : later(due, calm);
}

void rumour_start(struct membership *membership, struct entry *entry, uint64_t since, member_id source)
{
    struct rumours *rumours = &membership->rumours;
    if (entry->rumoured) {
        entry->rumour_since = since < entry->rumour_since ? since : entry->rumour_since;
        entry->rumour_source = source == entry->rumour_source ? source : NOBODY;
    } else {
        rumours->ids = array_grow(rumours->ids, rumours->count, sizeof *rumours->ids);
        rumours->ids[rumours->count++] = entry->stamp.id;
        entry->rumoured = true;
        entry->rumour_since = since;
        entry->rumour_source = source;
    }
    rumours->flush_at = sooner(rumours->flush_at, due_at(membership, entry, since));
    membership->deadline = sooner(membership->deadline, rumours->flush_at);
}

/* Allies get this member's own news first hand. */
static bool concerns(const struct membership *membership, const struct entry *news, const struct entry *peer)
{
    if (news == membership->self)
        return watch_tied(peer, TIE_SUCCESSOR | TIE_ALLY);
    return watch_tied(peer, TIE_SUCCESSOR) && news->rumour_source != peer->stamp.id &&
           (news != peer || stamp_failed(&news->stamp));
}

static void tell(struct membership *membership, const struct entry *peer, struct entry *const *entries,
                 wire_delta *const *all, size_t count)
{
    wire_delta *deltas[PARCEL_DELTAS_MAX];
    wire_news *news = MESSAGE(news, .deltas = deltas);
    for (size_t i = 0; i < count; i++)
        if (concerns(membership, entries[i], peer))
            deltas[news->n_deltas++] = all[i];
    if (news->n_deltas > 0)
        post(membership, peer, GOSSIP(RUMOUR, .rumour = news));
}

/* Returns how far into the queue one message reached. */
static size_t spread_from(struct membership *membership, size_t next)
{
    const struct rumours *rumours = &membership->rumours;
    const struct detector *detector = &membership->detector;
    struct entry *entries[PARCEL_DELTAS_MAX];
    size_t count = 0;
    struct parcel parcel = parcel_new(membership, rumours->count - next);
    for (; next < rumours->count; next++) {
        struct entry *entry = census_find(&membership->census, rumours->ids[next]);
        if (!entry || !entry->rumoured)
            continue;
        if (!parcel_add(&parcel, entry_delta(entry, entry->rumour_since, scratch_of(membership))))
            break;
        entry->rumoured = false;
        entries[count++] = entry;
    }
    for (size_t i = 0; i < detector->watch_count; i++)
        if (!standing_down(detector->watched[i]))
            tell(membership, detector->watched[i], entries, parcel.deltas, count);
    return next;
}

instant_ms rumour_tick(struct membership *membership)
{
    struct rumours *rumours = &membership->rumours;
    if (membership->step->now < rumours->flush_at)
        return rumours->flush_at;
    for (size_t next = 0; next < rumours->count;)
        next = spread_from(membership, next);
    instant_ms now = rumours->flushed_at = membership->step->now;
    /* Each piece uses up one gap of the allowance, which is never overdrawn by more than one. */
    duration_ms gap_ms = flood_gap(membership);
    rumours->busy_until = sooner(later(rumours->busy_until, now) + (duration_ms)rumours->count * gap_ms,
                                 now + (BURST_NEWS + 1) * gap_ms);
    rumours->count = 0;
    rumours->flush_at = NEVER;
    return NEVER;
}
