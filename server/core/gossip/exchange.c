/* Anti-entropy. The opener sends one hash; if it differs, the peer answers with a hash for each page of
 * IDs. Then come the digest of the pages that differ (SYN), deltas and requests (ACK), and deltas (ACK2).
 * When a message fills up, the opener starts again from the first ID that was left out. Neither side keeps
 * any state in between, so any message may be lost. */
#include "core/gossip/state.h"

enum {
    PAGES_MAX = 256,
    IDS_PER_PAGE = 16,
    SAMPLE_MIN = 3,
};

struct digest {
    size_t count;
    wire_stamp **stamps;
};

static struct digest digest_new(struct membership *membership, size_t wanted)
{
    size_t capacity = wanted < DIGEST_STAMPS_MAX ? wanted : DIGEST_STAMPS_MAX;
    return (struct digest){0, arena_new(scratch_of(membership), capacity, sizeof(wire_stamp *))};
}

static void digest_add(struct membership *membership, struct digest *digest, const struct stamp *stamp)
{
    digest->stamps[digest->count++] = stamp_encode(stamp, scratch_of(membership));
}

static wire_scope copy_scope(const wire_scope *scope)
{
    wire_scope copy = *MESSAGE(scope, .from = 0);
    if (scope) {
        copy.flow = scope->flow;
        copy.from = scope->from;
        copy.command = scope->command;
    }
    return copy;
}

static struct stamp held_stamp(const struct membership *membership, member_id id)
{
    const struct entry *entry = census_find(&membership->census, id);
    return entry ? entry->stamp : (struct stamp){.id = id};
}

/* Adds what the holder of `theirs`, which may be NULL, lacks of the entry. False if it does not fit. */
static bool offer(struct membership *membership, struct parcel *parcel, const struct entry *entry,
                  const wire_stamp *theirs)
{
    struct stamp known = {};
    if (!entry || (stamp_decode(&known, theirs) && !stamp_adds(&entry->stamp, &known)))
        return true;
    uint64_t since = known.generation == entry->stamp.generation ? known.version : 0;
    if (since > entry->stamp.version)
        since = entry->stamp.version;
    return parcel_add(parcel, entry_delta(entry, since, scratch_of(membership)));
}

/* Returns the first ID that did not fit, or NOBODY. */
static member_id offer_each(struct membership *membership, struct parcel *parcel, struct digest theirs)
{
    for (size_t i = 0; i < theirs.count && i < DIGEST_STAMPS_MAX; i++)
        if (!offer(membership, parcel, census_find(&membership->census, theirs.stamps[i]->id),
                   theirs.stamps[i]))
            return theirs.stamps[i]->id;
    return NOBODY;
}

static struct digest wanted_from(struct membership *membership, struct digest theirs)
{
    struct digest requests = digest_new(membership, theirs.count);
    for (size_t i = 0; i < theirs.count && i < DIGEST_STAMPS_MAX; i++) {
        struct stamp held = held_stamp(membership, theirs.stamps[i]->id);
        struct stamp stamp;
        if (stamp_decode(&stamp, theirs.stamps[i]) && stamp_adds(&stamp, &held))
            digest_add(membership, &requests, &held);
    }
    return requests;
}

static void send_ack(struct membership *membership, const struct sender *to, const struct parcel *parcel,
                     struct digest requests, wire_scope *scope)
{
    wire_ack *ack = MESSAGE(ack, .n_deltas = parcel->count, .deltas = parcel->deltas,
                            .n_requests = requests.count, .requests = requests.stamps, .scope = scope);
    if (scope || parcel->count > 0 || requests.count > 0)
        post_to(membership, to, GOSSIP(ACK, .ack = ack));
}

static void send_parcel(struct membership *membership, const struct sender *to, const struct parcel *parcel)
{
    if (parcel->count > 0)
        post_to(membership, to,
                GOSSIP(NEWS, .news = MESSAGE(news, .n_deltas = parcel->count, .deltas = parcel->deltas)));
}

void exchange_open(struct membership *membership, const struct sender *to, wire_scope *scope, bool greet)
{
    wire_summary *summary = MESSAGE(summary, .hash = membership->census.hash, .scope = scope);
    if (greet)
        summary->greeting = entry_delta(membership->self, 0, scratch_of(membership));
    post_to(membership, to, GOSSIP(SUMMARY, .summary = summary));
}

void membership_consult(struct membership *membership, member_id id)
{
    const struct entry *entry = census_member(&membership->census, id);
    if (!entry || entry == membership->self || standing_down(entry))
        return;
    struct sender peer = post_address_of(entry);
    exchange_open(membership, &peer, nullptr, false);
}

void exchange_request(struct membership *membership, const struct sender *to, const member_id *ids,
                      size_t count)
{
    struct digest requests = digest_new(membership, count);
    for (size_t i = 0; i < count; i++) {
        struct stamp held = held_stamp(membership, ids[i]);
        digest_add(membership, &requests, &held);
    }
    send_ack(membership, to, &(struct parcel){}, requests, nullptr);
}

static void go_on(struct membership *membership, const struct sender *peer, wire_scope *scope)
{
    if (scope->from != NOBODY) {
        exchange_open(membership, peer, scope, false);
        return;
    }
    rounds_catch_up(membership);
    errands_joined(membership, scope->command);
}

static void hash_pages(const struct census *census, uint64_t *hashes, size_t count)
{
    for (size_t i = 0; i < census->count; i++)
        hashes[(census->rows[i].id >> 56) * count / PAGES_MAX] ^= stamp_hash(&census->rows[i].entry->stamp);
}

void exchange_on_summary(struct membership *membership, const struct sender *from,
                         const wire_summary *summary)
{
    if (summary->greeting && merge_delta(membership, from, summary->greeting, true) != MERGE_DONE)
        return;
    wire_scope scope = copy_scope(summary->scope);
    if (summary->hash == membership->census.hash && !summary->greeting && scope.from == NOBODY)
        return;
    size_t count = 1;
    while (count < PAGES_MAX && count * IDS_PER_PAGE < membership->census.count)
        count *= 2;
    uint64_t hashes[PAGES_MAX] = {};
    hash_pages(&membership->census, hashes, count);
    post_to(membership, from,
            GOSSIP(PAGES, .pages = MESSAGE(pages, .n_hashes = count, .hashes = hashes, .scope = &scope)));
}

/* Returns the first ID that did not fit, and ends the range before it; or NOBODY. */
static member_id digest_range(struct membership *membership, struct digest *digest, wire_range *range)
{
    const struct census *census = &membership->census;
    for (size_t i = census_seek(census, range->first); i < census->count && census->rows[i].id <= range->last;
         i++) {
        if (digest->count == DIGEST_STAMPS_MAX) {
            range->last = census->rows[i].id - 1;
            return census->rows[i].id;
        }
        digest_add(membership, digest, &census->rows[i].entry->stamp);
    }
    return NOBODY;
}

void exchange_on_pages(struct membership *membership, const struct sender *from, const wire_pages *pages)
{
    size_t count = pages->n_hashes;
    if (count == 0 || PAGES_MAX % count != 0)
        return;
    uint64_t hashes[PAGES_MAX] = {};
    hash_pages(&membership->census, hashes, count);
    wire_scope scope = copy_scope(pages->scope);
    member_id lowest = scope.from;
    scope.from = NOBODY;
    wire_range *ranges[PAGES_MAX];
    wire_syn *syn = MESSAGE(syn, .ranges = ranges, .scope = &scope);
    struct digest digest = digest_new(membership, membership->census.count);
    for (size_t page = 0; page < count && scope.from == NOBODY; page++) {
        member_id first = (member_id)(page * PAGES_MAX / count) << 56;
        member_id last = first + UINT64_MAX / count;
        if (hashes[page] == pages->hashes[page] || last < lowest)
            continue;
        wire_range *range = ranges[syn->n_ranges++] = arena_message(scratch_of(membership), WIRE_TYPE(range));
        range->first = first > lowest ? first : lowest;
        range->last = last;
        scope.from = digest_range(membership, &digest, range);
    }
    syn->n_digest = digest.count;
    syn->digest = digest.stamps;
    if (syn->n_ranges > 0)
        post_to(membership, from, GOSSIP(SYN, .syn = syn));
    else
        go_on(membership, from, &scope);
}

/* Walks the census and the digest side by side. Returns the first ID that did not fit, or NOBODY. */
static member_id offer_ranges(struct membership *membership, struct parcel *parcel, const wire_syn *syn)
{
    const struct census *census = &membership->census;
    size_t row = 0;
    size_t told = 0;
    for (size_t i = 0; i < syn->n_ranges; i++) {
        size_t first = census_seek(census, syn->ranges[i]->first);
        for (row = first > row ? first : row;
             row < census->count && census->rows[row].id <= syn->ranges[i]->last; row++) {
            member_id id = census->rows[row].id;
            while (told < syn->n_digest && syn->digest[told]->id < id)
                told++;
            bool known = told < syn->n_digest && syn->digest[told]->id == id;
            if (!offer(membership, parcel, census->rows[row].entry, known ? syn->digest[told] : nullptr))
                return id;
        }
    }
    return NOBODY;
}

static void resume_by(wire_scope *scope, member_id left_out)
{
    if (left_out != NOBODY && (scope->from == NOBODY || left_out < scope->from))
        scope->from = left_out;
}

void exchange_on_syn(struct membership *membership, const struct sender *from, const wire_syn *syn)
{
    wire_scope scope = copy_scope(syn->scope);
    struct parcel parcel = parcel_new(membership, membership->census.count);
    struct digest requests = {};
    if (scope.flow != WIRE(SCOPE__FLOW__FLOW_PUSH))
        resume_by(&scope, offer_ranges(membership, &parcel, syn));
    if (scope.flow != WIRE(SCOPE__FLOW__FLOW_PULL))
        requests = wanted_from(membership, (struct digest){syn->n_digest, syn->digest});
    send_ack(membership, from, &parcel, requests, &scope);
}

void exchange_on_ack(struct membership *membership, const struct sender *from, const wire_ack *ack)
{
    /* What a newcomer learns in its first exchange is news to nobody else. */
    merge_deltas(membership, from, ack->deltas, ack->n_deltas, membership->rounds.caught_up || !ack->scope);
    struct parcel parcel = parcel_new(membership, ack->n_requests);
    member_id left_out = offer_each(membership, &parcel, (struct digest){ack->n_requests, ack->requests});
    send_parcel(membership, from, &parcel);
    if (!ack->scope || membership->self->stamp.departure)
        return;
    wire_scope scope = copy_scope(ack->scope);
    resume_by(&scope, left_out);
    go_on(membership, from, &scope);
}

void exchange_on_news(struct membership *membership, const struct sender *from, const wire_news *news)
{
    merge_deltas(membership, from, news->deltas, news->n_deltas, true);
    if (!news->confirm)
        return;
    struct parcel receipts = parcel_new(membership, news->n_deltas);
    for (size_t i = 0; i < receipts.capacity; i++) {
        const wire_stamp *stamp = news->deltas[i]->stamp;
        const struct entry *entry = stamp ? census_find(&membership->census, stamp->id) : nullptr;
        if (entry)
            parcel_add(&receipts, entry_receipt(entry, scratch_of(membership)));
    }
    send_parcel(membership, from, &receipts);
}

static bool suspect(const struct entry *entry)
{
    return entry->listed && entry->member.health != HEALTH_ALIVE;
}

/* IDs are random, so neighbours in the census are a fair sample. Suspects take at most half of it. */
void exchange_sample(struct membership *membership, const struct sender *to, bool answer)
{
    const struct census *census = &membership->census;
    const size_t count = census->count;
    size_t size = (size_t)sooner(later((int64_t)count / 10, SAMPLE_MIN), DIGEST_STAMPS_MAX);
    size_t row = rng_below(&membership->step->rng, count);
    struct digest digest = digest_new(membership, size);
    for (size_t i = 0; i < 2 * count && digest.count < size; i++) {
        const struct entry *entry = census->rows[row].entry;
        row = row + 1 < count ? row + 1 : 0;
        if (i < count ? suspect(entry) && digest.count <= size / 2 : !suspect(entry))
            digest_add(membership, &digest, &entry->stamp);
    }
    wire_sample *sample =
        MESSAGE(sample, .n_digest = digest.count, .digest = digest.stamps, .answer = answer);
    post_to(membership, to, GOSSIP(SAMPLE, .sample = sample));
}

void exchange_on_sample(struct membership *membership, const struct sender *from, const wire_sample *sample)
{
    struct digest theirs = {sample->n_digest, sample->digest};
    struct parcel parcel = parcel_new(membership, theirs.count);
    offer_each(membership, &parcel, theirs);
    send_ack(membership, from, &parcel, wanted_from(membership, theirs), nullptr);
    if (!sample->answer)
        exchange_sample(membership, from, true);
}
