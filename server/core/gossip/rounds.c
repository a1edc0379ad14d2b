/* Whom this member opens an exchange with. A round takes the next of the peers that it keeps links to, and
 * now and then also a member that is down or an address from its file. */
#include "core/base/memory.h"
#include "core/gossip/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_GREETING_GAP_MS = 25,
    /* With more contacts than this, a member greets one at a time. */
    FEW_CONTACTS = 8,
    WANDERER_TURNS = 64,
    PARTNERS_MAX = 16,
    DRAWS = 8,
};

void rounds_init(struct membership *membership, const struct node_setup *setup)
{
    struct rounds *rounds = &membership->rounds;
    rounds->contacts = memory_new(setup->seed_count + setup->listed_count, sizeof *rounds->contacts);
    for (size_t i = 0; i < setup->seed_count; i++)
        if (strcmp(setup->seeds[i], setup->profile.bus) != 0)
            rounds->contacts[rounds->contact_count++].address = memory_copy_text(setup->seeds[i]);
    for (size_t i = 0; i < setup->listed_count; i++)
        if (strcmp(setup->listed[i].name, setup->profile.name) != 0)
            rounds->contacts[rounds->contact_count++] = (struct contact){
                memory_copy_text(setup->listed[i].name), memory_copy_text(setup->listed[i].bus)};
    rounds->greet_gap_ms = FIRST_GREETING_GAP_MS;
    /* With one turn in common, all members would push along the same ring in the same round. */
    rounds->turn = rng_mix(setup->id) % (1U << 16);
    if (setup->seed_count > 0 && rounds->contact_count > 0 && setup->generation <= 1)
        own_set_status(membership, STATUS_JOINING);
}

void rounds_fini(struct membership *membership)
{
    for (size_t i = 0; i < membership->rounds.contact_count; i++) {
        free(membership->rounds.contacts[i].name);
        free(membership->rounds.contacts[i].address);
    }
    free(membership->rounds.contacts);
}

void rounds_catch_up(struct membership *membership)
{
    if (membership->rounds.caught_up)
        return;
    membership->rounds.caught_up = true;
    refusal_set_problem(membership, "", 0);
    step_journal(membership->step, standing_about(membership->self, JOURNAL_MEMBER_JOINED),
                 "this member is in a cluster of %zu", membership->census.listed_count);
    if (membership->self->declared_status == STATUS_JOINING)
        own_set_status(membership, STATUS_NORMAL);
    /* It has passed on nothing of what it just learnt, so its successors must compare again. */
    for (size_t i = 0; i < membership->detector.watch_count; i++) {
        struct sender peer = post_address_of(membership->detector.watched[i]);
        if (watch_tied(membership->detector.watched[i], TIE_SUCCESSOR))
            exchange_open(membership, &peer, nullptr, false);
    }
}

static bool alive_peer(const struct membership *membership, const struct entry *entry)
{
    return entry && entry != membership->self && entry->member.health == HEALTH_ALIVE;
}

struct entry *rounds_random_peer(struct membership *membership)
{
    const struct census *census = &membership->census;
    for (int i = 0; i < DRAWS; i++) {
        struct entry *entry = census->listed[rng_below(&membership->step->rng, census->listed_count)];
        if (alive_peer(membership, entry))
            return entry;
    }
    return nullptr;
}

static bool met(const struct membership *membership, const struct contact *contact)
{
    const struct census *census = &membership->census;
    if (contact->name)
        return alive_peer(membership, census_named(census, contact->name));
    for (size_t i = 0; i < census->listed_count; i++)
        if (strcmp(census->listed[i]->member.profile.bus, contact->address) == 0 &&
            alive_peer(membership, census->listed[i]))
            return true;
    return false;
}

static void greet(struct membership *membership, const struct contact *contact)
{
    if (!membership->rounds.caught_up || !met(membership, contact))
        exchange_open(membership, &(struct sender){.address = contact->address}, nullptr, true);
}

static const struct contact *random_contact(struct membership *membership)
{
    const struct rounds *rounds = &membership->rounds;
    return &rounds->contacts[rng_below(&membership->step->rng, rounds->contact_count)];
}

static bool central(const struct membership *membership, const struct contact *contact)
{
    return !contact->name || name_list_has(&membership->config->voters, contact->name);
}

/* Members that start together all turn to the seeds and voters, so that they do not form islands. */
static void greet_contacts(struct membership *membership)
{
    struct rounds *rounds = &membership->rounds;
    bool votes = standing_votes(membership, membership->self);
    const struct contact *chosen = nullptr;
    uint64_t seen = 0;
    for (size_t i = 0; i < rounds->contact_count; i++) {
        const struct contact *contact = &rounds->contacts[i];
        if (rounds->contact_count <= FEW_CONTACTS || (votes && central(membership, contact)))
            greet(membership, contact);
        else if (central(membership, contact) && rng_below(&membership->step->rng, ++seen) == 0)
            chosen = contact;
    }
    /* A contact that is slow to answer is busy with a crowd, and greeting another would add to it. */
    if (rounds->caught_up || rounds->contact_count <= FEW_CONTACTS ||
        !pace(membership, &rounds->greeted_at, timeout_part(membership, 2)))
        return;
    if (chosen)
        greet(membership, chosen);
    if (rounds->greet_gap_ms >= membership->config->gossip_interval_ms)
        greet(membership, random_contact(membership));
}

static void greet_again(struct membership *membership)
{
    struct rounds *rounds = &membership->rounds;
    duration_ms interval_ms = membership->config->gossip_interval_ms;
    greet_contacts(membership);
    bool done = rounds->contact_count == 0 || (rounds->caught_up && rounds->greet_gap_ms >= interval_ms);
    rounds->greet_at = done ? NEVER : membership->step->now + rounds->greet_gap_ms;
    rounds->greet_gap_ms = sooner(2 * rounds->greet_gap_ms, interval_ms);
}

static void gossip_with(struct membership *membership, const struct entry *entry)
{
    struct sender peer = post_address_of(entry);
    enum gossip_mode mode = membership->config->gossip_mode;
    if (!membership->rounds.caught_up || mode == GOSSIP_PUSH_PULL)
        exchange_open(membership, &peer, nullptr, !membership->rounds.caught_up);
    else if (mode == GOSSIP_SAMPLE)
        exchange_sample(membership, &peer, false);
    else
        exchange_open(membership, &peer,
                      MESSAGE(scope, .flow = mode == GOSSIP_PUSH ? WIRE(SCOPE__FLOW__FLOW_PUSH)
                                                                 : WIRE(SCOPE__FLOW__FLOW_PULL)),
                      false);
}

static size_t list_partners(struct membership *membership, const struct entry **partners)
{
    const struct detector *detector = &membership->detector;
    struct rounds *rounds = &membership->rounds;
    size_t count = 0;
    for (size_t i = 0; i < detector->watch_count && count < PARTNERS_MAX - 1; i++)
        if (watch_tied(detector->watched[i], TIE_RING) && alive_peer(membership, detector->watched[i]))
            partners[count++] = detector->watched[i];
    const struct entry *wanderer = census_member(&membership->census, rounds->wanderer);
    if (!alive_peer(membership, wanderer) || rounds->turn % WANDERER_TURNS == 0)
        wanderer = rounds_random_peer(membership);
    rounds->wanderer = wanderer ? wanderer->stamp.id : NOBODY;
    if (wanderer && !watch_tied(wanderer, TIE_RING))
        partners[count++] = wanderer;
    return count;
}

/* Taking the few linked peers in turn spreads news about as fast as a fresh random peer would, with no
 * new link each round. */
static void gossip_with_partners(struct membership *membership)
{
    const struct entry *partners[PARTNERS_MAX];
    size_t count = list_partners(membership, partners);
    for (size_t i = 0; i < membership->config->gossip_fanout && i + 1 < membership->census.listed_count;
         i++) {
        const struct entry *peer =
            i < count ? partners[membership->rounds.turn++ % count] : rounds_random_peer(membership);
        if (peer)
            gossip_with(membership, peer);
    }
}

/* So that all members together try each of `count` about once a round, and none opens many links for it. */
static bool my_turn_for(struct membership *membership, size_t count)
{
    double share = (double)count / (double)(membership->census.listed_count - membership->down_count);
    return count > 0 && rng_chance(&membership->step->rng, share < 0.25 ? share : 0.25);
}

static void try_unreachable(struct membership *membership)
{
    const struct census *census = &membership->census;
    uint64_t passed = rng_below(&membership->step->rng, membership->down_count);
    for (size_t i = 0; i < census->listed_count; i++) {
        if (!standing_down(census->listed[i]) || passed-- > 0)
            continue;
        struct sender peer = post_address_of(census->listed[i]);
        post_redial(membership, census->listed[i]);
        exchange_open(membership, &peer, nullptr, false);
        return;
    }
}

static void run_round(struct membership *membership)
{
    struct rounds *rounds = &membership->rounds;
    own_publish_load(membership);
    departure_expire(membership);
    gossip_with_partners(membership);
    if (my_turn_for(membership, membership->down_count))
        try_unreachable(membership);
    if (rounds->caught_up && my_turn_for(membership, rounds->contact_count))
        greet(membership, random_contact(membership));
}

instant_ms rounds_tick(struct membership *membership)
{
    struct rounds *rounds = &membership->rounds;
    instant_ms now = membership->step->now;
    if (now >= rounds->greet_at)
        greet_again(membership);
    if (timer_due(&rounds->round_at, membership->config->gossip_interval_ms, now))
        run_round(membership);
    return sooner(rounds->greet_at, rounds->round_at);
}
