/* The peers that this member keeps links to. The members that are not down stand on three rings, in orders
 * hashed from their IDs. Each sends heartbeats and rumours to its successor on every ring and watches its
 * predecessor, so it has three watchers whatever the size of the cluster. */
#include "core/base/memory.h"
#include "core/gossip/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    RINGS = 3,
    /* Up to this size, every member watches every other. */
    MESH_MEMBERS_MAX = 5,
    SETTLE_MS = 2,
};

/* Changes come in bursts, and each pass costs a look at every member and some dials. */
void ring_disturb(struct membership *membership)
{
    size_t count = membership->census.listed_count;
    duration_ms delay_ms = SETTLE_MS + (count > MESH_MEMBERS_MAX ? (duration_ms)count / 2 : 0);
    membership->ring.rewire_at = sooner(membership->ring.rewire_at, membership->step->now + delay_ms);
}

static bool on_rings(const struct membership *membership, const struct entry *entry)
{
    return entry != membership->self && !standing_down(entry);
}

static uint64_t place_on(size_t ring, const struct entry *entry)
{
    return rng_mix(entry->stamp.id + ring);
}

static void tie_neighbours(struct membership *membership)
{
    struct neighbour {
        struct entry *entry;
        uint64_t distance;
    } next[RINGS] = {}, previous[RINGS] = {};
    for (size_t i = 0; i < membership->census.listed_count; i++) {
        struct entry *entry = membership->census.listed[i];
        for (size_t ring = 0; ring < RINGS && on_rings(membership, entry); ring++) {
            struct neighbour seen = {entry, place_on(ring, entry) - place_on(ring, membership->self)};
            if (!next[ring].entry || seen.distance < next[ring].distance)
                next[ring] = seen;
            if (seen.distance > previous[ring].distance)
                previous[ring] = seen;
        }
    }
    for (size_t ring = 0; ring < RINGS; ring++) {
        watch_propose(membership, next[ring].entry, TIE_SUCCESSOR);
        watch_propose(membership, previous[ring].entry, TIE_PREDECESSOR);
    }
}

static void tie_everyone(struct membership *membership)
{
    for (size_t i = 0; i < membership->census.listed_count; i++)
        if (on_rings(membership, membership->census.listed[i]))
            watch_propose(membership, membership->census.listed[i], TIE_RING);
}

static void tie_allies(struct membership *membership)
{
    const char *shard = membership->self->member.profile.shard;
    for (size_t i = 0; i < membership->ring.ally_count; i++) {
        struct entry *ally = census_member(&membership->census, membership->ring.allies[i]);
        bool sibling = ally && shard[0] && strcmp(ally->member.profile.shard, shard) == 0;
        watch_propose(membership, ally, sibling ? TIE_SIBLING : TIE_VOTER);
    }
    const struct name_list *voters = &membership->config->voters;
    if (standing_votes(membership, membership->self))
        for (size_t i = 0; i < voters->count; i++)
            watch_propose(membership, census_named(&membership->census, voters->names[i]), TIE_SIBLING);
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 1;
    for (; *text; text++)
        hash = rng_mix(hash + (unsigned char)*text);
    return hash;
}

/* A member with no ally has no audience: thousands of them must not each hold a link to every voter. */
static void name_audience(struct membership *membership)
{
    const struct detector *detector = &membership->detector;
    const struct name_list *voters = &membership->config->voters;
    const char **addresses =
        arena_new(scratch_of(membership), detector->watch_count + voters->count, sizeof *addresses);
    size_t count = 0;
    for (size_t i = 0; i < detector->watch_count; i++)
        if (watch_tied(detector->watched[i], TIE_ALLY))
            addresses[count++] = detector->watched[i]->member.profile.bus;
    for (size_t i = 0; i < voters->count && membership->self->member.profile.shard[0]; i++) {
        const struct entry *voter = census_named(&membership->census, voters->names[i]);
        if (voter && voter != membership->self && !watch_tied(voter, TIE_ALLY))
            addresses[count++] = voter->member.profile.bus;
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash += hash_text(addresses[i]);
    if (hash != membership->ring.audience_hash)
        step_emit(membership->step,
                  &(struct effect){.kind = EFFECT_AUDIENCE, .audience = {count, addresses}});
    membership->ring.audience_hash = hash;
}

/* A new successor has missed this member's earlier rumours. */
static void meet(struct membership *membership, const struct entry *entry, unsigned new_ties)
{
    struct sender peer = post_address_of(entry);
    if (new_ties & TIE_SUCCESSOR)
        exchange_open(membership, &peer, nullptr, !membership->rounds.caught_up);
    else if (new_ties & TIE_ALLY && !standing_down(entry))
        post(membership, entry, GOSSIP(PING, .ping = SIGNAL));
}

instant_ms ring_tick(struct membership *membership)
{
    if (membership->step->now < membership->ring.rewire_at)
        return membership->ring.rewire_at;
    membership->ring.rewire_at = NEVER;
    if (membership->census.listed_count - membership->down_count <= MESH_MEMBERS_MAX)
        tie_everyone(membership);
    else
        tie_neighbours(membership);
    tie_allies(membership);
    watch_settle(membership, meet);
    name_audience(membership);
    return NEVER;
}

void membership_set_allies(struct membership *membership, const member_id *ids, size_t count)
{
    struct ring *ring = &membership->ring;
    if (count == ring->ally_count && (count == 0 || memcmp(ids, ring->allies, count * sizeof *ids) == 0))
        return;
    free(ring->allies);
    ring->allies = memory_copy(ids, count * sizeof *ids);
    ring->ally_count = count;
    membership->deadline = ring->rewire_at = membership->step->now;
}
