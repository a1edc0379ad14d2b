/* One node, fed by hand: what no well-behaved crowd would send or store. */
#include "core/gossip/values.h"
#include "scene.h"

#include <string.h>

static const struct sender peer = {77, 5, "peer:7400"};
static struct cluster_config config;
static struct arena arena;
static struct node *node;
static instant_ms now = 1000;
static size_t refusals;
static wire_refusal last_refusal;

static void take(void *, const struct effect *effect)
{
    if (effect->kind == EFFECT_SEND &&
        effect->send.message->body_case == HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP &&
        effect->send.message->gossip->kind_case == WIRE(KIND_REFUSAL)) {
        last_refusal = *effect->send.message->gossip->refusal;
        refusals++;
    }
}

static struct profile profile_of(const char *name, const char *bus)
{
    return (struct profile){name, bus, "", "", "", "", "", "", "", .priority = PRIORITY_DEFAULT};
}

static void set_up(void)
{
    cluster_config_init(&config);
    name_list_add(&config.voters, "own");
    node = node_new(&(struct node_setup){.id = 1,
                                         .generation = 2,
                                         .profile = profile_of("own", "own:7400"),
                                         .config = &config,
                                         .sink.take = take});
}

static void start(void)
{
    node_step(node, now, &(struct node_event){.kind = EVENT_START});
}

static void tear_down(void)
{
    node_free(node);
    cluster_config_fini(&config);
    arena_fini(&arena);
}

static void feed(struct sender from, wire_gossip *gossip)
{
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.body_case = HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP;
    message.gossip = gossip;
    node_step(node, now, &(struct node_event){EVENT_MESSAGE, .message = {from, &message}});
}

static void feed_news(wire_delta *delta)
{
    feed(peer, GOSSIP(NEWS, .news = MESSAGE(news, .n_deltas = 1, .deltas = &delta)));
}

static wire_value *value_of(uint32_t key, struct bytes data)
{
    wire_value *value = arena_message(&arena, WIRE_TYPE(value));
    value->key = key;
    value->version = 1;
    value->data = (ProtobufCBinaryData){data.size, (uint8_t *)data.data};
    return value;
}

static void introduce_peer(uint32_t key, struct bytes data)
{
    struct profile profile = profile_of("peer", peer.address);
    wire_value *values[] = {value_of(KEY_IDENTITY, identity_pack(&profile, &arena)), value_of(key, data)};
    wire_stamp *stamp = MESSAGE(stamp, .id = peer.id, .generation = peer.generation, .version = 1);
    feed_news(MESSAGE(delta, .stamp = stamp, .n_values = COUNT_OF(values), .values = values));
}

START_TEST(a_member_with_too_many_tags_is_refused_whole)
{
    start();
    struct tag tags[TAGS_MAX + 1];
    char keys[TAGS_MAX + 1][8];
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        text_format(keys[i], sizeof keys[i], "%03zu", i);
        tags[i] = (struct tag){keys[i], ""};
    }
    introduce_peer(KEY_TAGS,
                   arena_pack(&arena, &tags_encode((struct tag_list){TAGS_MAX + 1, tags}, &arena)->base));
    ck_assert_uint_eq(refusals, 1);
    ck_assert_int_eq(last_refusal.cause, WIRE(REFUSAL__CAUSE__CAUSE_BAD_TAGS));
    ck_assert_uint_eq(view_member_count(node), 1);
    introduce_peer(KEY_TAGS,
                   arena_pack(&arena, &tags_encode((struct tag_list){TAGS_MAX, tags}, &arena)->base));
    ck_assert_uint_eq(view_member_named(node, "peer")->profile.tag_count, TAGS_MAX);
}
END_TEST

START_TEST(a_key_of_a_later_release_is_passed_over)
{
    start();
    introduce_peer(KEY_COUNT + 9, (struct bytes){(const uint8_t *)"\xff", 1});
    ck_assert_ptr_nonnull(view_member_named(node, "peer"));
}
END_TEST

START_TEST(an_old_generation_is_refused_only_if_it_goes_on_talking)
{
    start();
    introduce_peer(KEY_TAGS, (struct bytes){});
    struct sender old = {peer.id, peer.generation - 1, peer.address};
    for (int second = 0; second < 10; second++, now += 1000) {
        feed(old, GOSSIP(HEARTBEAT, .heartbeat = SIGNAL));
        ck_assert(second > 3 || refusals == 0);
    }
    ck_assert_uint_gt(refusals, 0);
    ck_assert_int_eq(last_refusal.cause, WIRE(REFUSAL__CAUSE__CAUSE_OLD_GENERATION));
}
END_TEST

START_TEST(a_repeated_generation_jumps_past_its_earlier_versions)
{
    start();
    feed_news(MESSAGE(delta, .stamp = MESSAGE(stamp, .id = 1, .generation = 2, .version = 500)));
    ck_assert_uint_gt(view_self(node)->version, 500);
}
END_TEST

START_TEST(messages_with_nothing_in_them_change_nothing)
{
    start();
    for (size_t i = 0; i < hearsay__bus__v1__gossip__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &hearsay__bus__v1__gossip__descriptor.fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        wire_gossip *gossip = GOSSIP(PING, .ping = arena_message(&arena, field->descriptor));
        gossip->kind_case = field->id;
        feed(peer, gossip);
    }
    feed_news(MESSAGE(delta, .since = 0));
    feed_news(MESSAGE(delta, .stamp = MESSAGE(stamp, .id = 9, .version = 1)));
    ck_assert_uint_eq(view_member_count(node), 1);
}
END_TEST

START_TEST(a_damaged_or_later_stored_value_stops_the_start)
{
    struct error error;
    ck_assert(!node_restore(node, "gossip/members", (struct bytes){(const uint8_t *)"\x12\x7f", 2}, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "damaged"));
    ck_assert(!node_restore(node, "gossip/members", (struct bytes){(const uint8_t *)"\x08\x02", 2}, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "later release"));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("input");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_member_with_too_many_tags_is_refused_whole);
    tcase_add_test(tests, a_key_of_a_later_release_is_passed_over);
    tcase_add_test(tests, an_old_generation_is_refused_only_if_it_goes_on_talking);
    tcase_add_test(tests, a_repeated_generation_jumps_past_its_earlier_versions);
    tcase_add_test(tests, messages_with_nothing_in_them_change_nothing);
    tcase_add_test(tests, a_damaged_or_later_stored_value_stops_the_start);
    Suite *suite = suite_create("node input");
    suite_add_tcase(suite, tests);
    return suite;
}
