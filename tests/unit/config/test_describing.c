/* Configurations on their way out, and back in. */
#include "config/describe.h"
#include "config/file.h"
#include "core/base/memory.h"
#include "core/base/rng.h"
#include "core/slots.h"
#include "suite.h"
#include "support.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>

static const char *const awkward_names[] = {"0", "1e3", "a.b", "members", "null", "yes"};

static void add_random_shard(struct cluster_config *config, const char *name, struct rng *rng)
{
    struct shard_config *shard = &config->shards[config->shard_count++];
    shard_config_init(shard, name);
    shard->driver = (enum driver_kind)rng_below(rng, DRIVER_APP + 1);
    shard->voter_mode = (enum voter_mode)rng_below(rng, VOTERS_PRIMARIES + 1);
    if (shard->voter_mode == VOTERS_LISTED)
        name_list_add(&shard->voters, name);
    shard->prefer = (enum preference)rng_below(rng, 2);
    shard->min_replicas_to_write = (uint32_t)rng_below(rng, SHARD_MEMBERS_MAX);
    shard->min_replicas_max_lag_ms = rng_between(rng, 0, 3) * 500;
    shard->service_timeout_ms = rng_between(rng, SERVICE_TIMEOUT_MIN_MS, DURATION_MAX_MS);
    shard->slot_range_count = rng_below(rng, 4);
    shard->slot_ranges = memory_new(shard->slot_range_count, sizeof *shard->slot_ranges);
    for (size_t i = 0; i < shard->slot_range_count; i++) {
        size_t first = 1000 * config->shard_count + 10 * i;
        shard->slot_ranges[i] = (struct slot_range){(uint16_t)first, (uint16_t)(first + rng_below(rng, 3))};
    }
}

static void randomize(struct cluster_config *config, struct rng *rng)
{
    *config = (struct cluster_config){
        .node_timeout_ms = rng_between(rng, NODE_TIMEOUT_MIN_MS, 5000),
        .detector = (enum detector_kind)rng_below(rng, 2),
        .phi_threshold = 1 + 20 * rng_unit(rng),
        .gossip_mode = (enum gossip_mode)rng_below(rng, GOSSIP_SAMPLE + 1),
        .gossip_interval_ms = rng_between(rng, GOSSIP_INTERVAL_MIN_MS, 5000),
        .gossip_fanout = (uint32_t)rng_between(rng, 1, GOSSIP_FANOUT_MAX),
        .election_delay_ms = rng_between(rng, 1, 5000),
        .election_rank_delay_ms = rng_between(rng, 1, 5000),
        .require_full_coverage = rng_chance(rng, 0.5),
        .shards = memory_new(COUNT_OF(awkward_names), sizeof *config->shards),
    };
    for (size_t i = 0; i < COUNT_OF(awkward_names); i++) {
        if (i == 0 || rng_chance(rng, 0.5))
            name_list_add(&config->voters, awkward_names[i]);
        if (rng_chance(rng, 0.5))
            add_random_shard(config, awkward_names[i], rng);
    }
}

static void assert_difference(const struct cluster_config *from, const struct cluster_config *to,
                              const char *expected)
{
    char *diff = config_diff(from, to);
    ck_assert_str_eq(diff, expected);
    free(diff);
}

START_TEST(any_configuration_survives_yaml_and_protobuf)
{
    struct rng rng = {1};
    for (int round = 0; round < 200; round++) {
        struct cluster_config config;
        struct cluster_config decoded;
        struct arena arena = {};
        struct error error;
        randomize(&config, &rng);
        ck_assert_msg(cluster_config_decode(&decoded, cluster_config_encode(&config, &arena), &error), "%s",
                      error.text);
        char *yaml = config_to_yaml(&decoded, "null");
        struct settings *settings = load(yaml, nullptr);
        assert_loaded(settings);
        assert_difference(&config, &settings->config, "");
        ck_assert(settings->config.phi_threshold == config.phi_threshold);
        settings_free(settings);
        free(yaml);
        arena_fini(&arena);
        cluster_config_fini(&decoded);
        cluster_config_fini(&config);
    }
}

START_TEST(a_difference_names_each_change_and_ignores_order)
{
    struct settings *from = parse("voters: [a, b, c]\nshards: {old: {driver: app}, s: {driver: redis}}");
    struct settings *to = parse("voters: [c, b, a]\nelection: {delay: 1s}\n"
                                "shards: {s: {driver: redis, slots: 0-16383, voters: [x]}}");
    assert_difference(&from->config, &to->config,
                      "election.delay: 500ms -> 1s\nshards.old: {driver: app} -> (none)\n"
                      "shards.s.slots: (none) -> 0-16383\nshards.s.voters: cluster -> [x]\n");
    settings_free(from);
    settings_free(to);
}

static const char *spoil(Hearsay__V1__ClusterConfig *message, int how)
{
    switch (how) {
    case 0:
        message->node_timeout_ms = 1;
        return "node_timeout_ms is 1";
    case 1:
        message->phi_threshold = NAN;
        return "phi_threshold";
    case 2:
        // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): as a client may send
        message->shards[0]->driver = (Hearsay__V1__Driver)-1;
        return "shard s: driver";
    case 3:
        message->shards[1]->name = "s";
        return "listed twice";
    case 4:
        message->shards[1]->slots[0]->first = 9;
        return "slot 9 is given to both s and t";
    case 5:
        message->shards[1]->slots[0]->last = 65536 + 10;
        return "not a range";
    default:
        message->voters[0] = "a b";
        return "voters[0]";
    }
}

START_TEST(a_message_out_of_bounds_is_refused)
{
    struct settings *settings =
        parse("voters: a\nshards: {s: {driver: app, slots: 0-9}, t: {driver: app, slots: 10}}");
    Hearsay__V1__ClusterConfig *message = cluster_config_encode(&settings->config, &settings->arena);
    const char *expected = spoil(message, _i);
    struct cluster_config decoded;
    struct error error;
    ck_assert(!cluster_config_decode(&decoded, message, &error));
    ck_assert_msg(strstr(error.text, expected), "%s", error.text);
    settings_free(settings);
}

static uint16_t slot_of(const char *key)
{
    return slot_of_key((struct bytes){(const uint8_t *)key, strlen(key)});
}

START_TEST(keys_hash_and_route_as_in_redis_cluster)
{
    ck_assert_uint_eq(slot_of("123456789"), 0x31c3);
    ck_assert_uint_eq(slot_of("foo"), 12182);
    ck_assert_uint_eq(slot_of("x{foo}{bar}"), slot_of("foo"));
    ck_assert_uint_eq(slot_of("x{{foo}}"), slot_of("{foo"));
    ck_assert_uint_ne(slot_of("{}{foo}"), slot_of("foo"));
    struct settings *lone = parse("voters: a\nshards: {s: {driver: app}}");
    struct settings *two = parse("voters: a\nshards: {s: {driver: app}, t: {driver: app, slots: 5-6}}");
    ck_assert_ptr_eq(slot_owner(&lone->config, 7), &lone->config.shards[0]);
    ck_assert_ptr_eq(slot_owner(&two->config, 6), &two->config.shards[1]);
    ck_assert_ptr_null(slot_owner(&two->config, 7));
    settings_free(lone);
    settings_free(two);
}

static void assert_checked_in(const char *path, char *expected)
{
    size_t size;
    struct error error;
    char *text = file_read(path, SETTINGS_SIZE_MAX, &size, &error);
    ck_assert_msg(text && strcmp(text, expected) == 0, "%s is stale: run ninja -C build config_docs", path);
    free(text);
    free(expected);
}

START_TEST(the_reference_matches_the_table)
{
    assert_checked_in(SOURCE_DIR "/docs/configuration-keys.md", config_reference());
}

START_TEST(the_template_and_the_examples_load)
{
    char *template = config_template();
    char key[CLUSTER_KEY_TEXT_SIZE];
    ck_assert(key_generate(key, &(struct error){}));
    write_file("cluster.key", key);
    settings_free(load(template, "b"));
    ck_assert_str_eq(said, "");
    free(template);

    glob_t examples;
    ck_assert_int_eq(glob(SOURCE_DIR "/config/examples/*.yaml", 0, nullptr, &examples), 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        struct settings *settings = load_path(examples.gl_pathv[i], nullptr);
        assert_loaded(settings);
        settings_free(settings);
    }
    globfree(&examples);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("describing");
    TCase *tests = tcase_create("describing");
    tcase_add_checked_fixture(tests, enter_directory, leave_directory);
    tcase_add_test(tests, any_configuration_survives_yaml_and_protobuf);
    tcase_add_test(tests, a_difference_names_each_change_and_ignores_order);
    tcase_add_loop_test(tests, a_message_out_of_bounds_is_refused, 0, 7);
    tcase_add_test(tests, keys_hash_and_route_as_in_redis_cluster);
    tcase_add_test(tests, the_reference_matches_the_table);
    tcase_add_test(tests, the_template_and_the_examples_load);
    suite_add_tcase(suite, tests);
    return suite;
}
