/* A feed of made-up things: whatever happens to them and to the watchers, each watcher's copy ends up equal.
 */
#include "core/base/rng.h"
#include "hub/clock.h"
#include "peer.h"
#include "rpc/services/feed.h"
#include "rpc/services/feed_log.h"
#include "suite.h"

#include <stdlib.h>
#include <string.h>

enum {
    THINGS = 3 * FEED_REMOVALS_KEPT,
    MIRRORS = 4
};

static char names[THINGS][8];
static uint64_t versions[THINGS]; /* 0: there is no such thing */
static size_t padding;
static struct feed *feed;

/* One client's copy. With `odd_only` it asks for the things whose version is odd. */
struct mirror {
    struct peer *peer;
    struct exchange *exchange;
    uint64_t versions[THINGS];
    char *token;
    bool odd_only;
    bool whole; /* its last message had a token */
    int snapshots;
    int messages;
};

static size_t number_of(const char *name)
{
    return strtoul(name, nullptr, 10);
}

static const char *name_at(const struct node *, size_t index)
{
    return index < THINGS ? names[index] : nullptr;
}

static ProtobufCMessage *encode(const struct node *, const char *name, instant_ms now, bool gauges,
                                struct arena *arena)
{
    if (versions[number_of(name)] == 0)
        return nullptr;
    Hearsay__V1__WatchMembersResponse *reply =
        arena_message(arena, &hearsay__v1__watch_members_response__descriptor);
    Hearsay__V1__Member *member = arena_message(arena, &hearsay__v1__member__descriptor);
    member->name = (char *)name;
    member->version = versions[number_of(name)];
    member->zone = memset(arena_new(arena, padding + 1, 1), 'z', padding);
    member->phi = gauges ? (double)now : 0;
    reply->n_members = 1;
    reply->members = memcpy(arena_new(arena, 1, sizeof(void *)), &member, sizeof(void *));
    return &reply->base;
}

static enum feed_verdict judge(const struct node *, const void *request, const char *name)
{
    bool odd_only = ((const Hearsay__V1__WatchMembersRequest *)request)->filter;
    return !odd_only || versions[number_of(name)] % 2 == 1 ? FEED_SHOW : FEED_HIDE;
}

static void watch(void *, struct rpc_call *call, const void *request)
{
    feed_watch(feed, call, request, ((const Hearsay__V1__WatchMembersRequest *)request)->resume_token);
}

static void set_up(void)
{
    static const struct feed_kind kind = {0, name_at, encode, judge};
    static const struct rpc_method method = {"WatchMembers", RPC_SERVER_STREAM, RIGHT_READ, watch};
    struct rpc_limits limits = rig_patient_limits();
    rig_start(&limits, nullptr);
    rpc_register(rig.server, &hearsay__v1__membership_service__descriptor, &method, 1, nullptr);
    feed = feed_new(&(struct service_host){rig.server, rig.loop, rig.hub}, &kind);
    memset(versions, 0, sizeof versions);
    padding = 0;
    for (size_t i = 0; i < THINGS; i++)
        text_format(names[i], sizeof names[i], "%zu", i);
}

static void tear_down(void)
{
    rpc_server_free(rig.server);
    rig.server = nullptr;
    feed_free(feed);
    rig_stop();
}

static void change(size_t thing, uint64_t version)
{
    versions[thing] = version;
    feed_changed(feed, names[thing]);
}

static void read_messages(struct mirror *mirror)
{
    const Hearsay__V1__WatchMembersResponse *reply;
    while ((reply = exchange_read(mirror->exchange, &hearsay__v1__watch_members_response__descriptor))) {
        if (reply->snapshot)
            memset(mirror->versions, 0, sizeof mirror->versions);
        for (size_t i = 0; i < reply->n_members; i++)
            mirror->versions[number_of(reply->members[i]->name)] = reply->members[i]->version;
        for (size_t i = 0; i < reply->n_removed; i++)
            mirror->versions[number_of(reply->removed[i])] = 0;
        mirror->whole = reply->resume_token[0] != '\0';
        mirror->token = reply->resume_token;
        mirror->snapshots += reply->snapshot;
        mirror->messages++;
    }
}

static void connect_mirror(struct mirror *mirror)
{
    Hearsay__V1__WatchMembersRequest request = HEARSAY__V1__WATCH_MEMBERS_REQUEST__INIT;
    request.resume_token = mirror->token;
    if (mirror->odd_only)
        request.filter = arena_message(&rig.arena, &hearsay__v1__member_filter__descriptor);
    if (!mirror->peer)
        mirror->peer = peer_new();
    mirror->exchange = exchange_call(mirror->peer, MEMBERSHIP "WatchMembers", &request.base, nullptr);
}

static void assert_catches_up(struct mirror *mirror)
{
    if (mirror->exchange->closed)
        connect_mirror(mirror);
    peer_relent(mirror->peer);
    rig_settle();
    read_messages(mirror);
    ck_assert(mirror->whole);
    for (size_t i = 0; i < THINGS; i++)
        if (mirror->versions[i] != (mirror->odd_only && versions[i] % 2 == 0 ? 0 : versions[i]))
            ck_abort_msg("thing %zu is wrong", i);
}

static void disturb(struct mirror *mirror, struct rng *rng)
{
    read_messages(mirror);
    if (rng_chance(rng, 0.1))
        mirror->peer->stingy = true;
    else if (rng_chance(rng, 0.1))
        assert_catches_up(mirror);
    else if (!mirror->exchange->closed && rng_chance(rng, 0.1))
        exchange_cancel(mirror->exchange);
}

START_TEST(every_copy_ends_up_equal)
{
    static struct mirror mirrors[MIRRORS];
    struct rng rng = {(uint64_t)_i};
    padding = (size_t)_i * 100;
    for (size_t i = 0; i < MIRRORS; i++) {
        mirrors[i] = (struct mirror){.odd_only = i % 2};
        connect_mirror(&mirrors[i]);
    }
    for (size_t round = 0; round < 150; round++) {
        /* Things come and go in a window that moves, so that removals pile up and are forgotten. */
        for (uint64_t left = rng_below(&rng, 100); left > 0; left--)
            change((round * 40 + rng_below(&rng, 400)) % THINGS, rng_chance(&rng, 0.2) ? 0 : rng_next(&rng));
        for (size_t i = 0; round > 0 && i < 40; i++)
            change((round * 40 - 40 + i) % THINGS, 0);
        rig_settle();
        for (size_t i = 0; i < MIRRORS; i++)
            disturb(&mirrors[i], &rng);
    }
    for (size_t i = 0; i < MIRRORS; i++)
        assert_catches_up(&mirrors[i]);
}
END_TEST

START_TEST(a_token_resumes_until_a_removal_is_forgotten)
{
    static struct mirror away, present;
    change(0, 1);
    connect_mirror(&away);
    connect_mirror(&present);
    assert_catches_up(&away);
    exchange_cancel(away.exchange);
    change(1, 1);
    assert_catches_up(&away);
    ck_assert_int_eq(away.snapshots, 1);

    exchange_cancel(away.exchange);
    for (size_t i = 2; i < THINGS; i++) {
        change(i, 1);
        change(i - 2, 0);
        rig_settle();
    }
    assert_catches_up(&away);
    assert_catches_up(&present);
    ck_assert_int_eq(away.snapshots, 2);
    ck_assert_int_eq(present.snapshots, 1);
}
END_TEST

static void let_the_clock_tick(void)
{
    for (instant_ms start = clock_now(); clock_now() == start;)
        rig_settle();
}

START_TEST(what_is_no_news_is_not_sent)
{
    static struct mirror mirror = {.odd_only = true};
    change(0, 1);
    change(1, 2);
    connect_mirror(&mirror);
    let_the_clock_tick();
    change(0, 1);
    change(1, 4);
    change(2, 2);
    assert_catches_up(&mirror);
    ck_assert_int_eq(mirror.messages, 1);
}
END_TEST

START_TEST(what_time_alone_changed_is_not_sent_stale)
{
    static struct mirror early, late;
    change(0, 1);
    change(1, 1);
    connect_mirror(&early);
    let_the_clock_tick();
    versions[0] = versions[1] = 2;
    connect_mirror(&late);
    assert_catches_up(&late);
    ck_assert_int_eq(late.messages, 1);
    assert_catches_up(&early);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("feed");
    TCase *cases = tcase_create("feed");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_loop_test(cases, every_copy_ends_up_equal, 0, 5);
    tcase_add_test(cases, a_token_resumes_until_a_removal_is_forgotten);
    tcase_add_test(cases, what_is_no_news_is_not_sent);
    tcase_add_test(cases, what_time_alone_changed_is_not_sent_stale);
    suite_add_tcase(suite, cases);
    return suite;
}
