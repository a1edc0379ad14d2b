#include "scene.h"
#include "sim/sizing.h"

#include <stdlib.h>
#include <string.h>

static uint64_t messages_sent(const struct crowd *crowd)
{
    uint64_t count = 0;
    for (size_t host = 0; host < crowd->size; host++)
        count += world_traffic(crowd->world, host)->messages;
    return count;
}

START_TEST(a_rumour_reaches_all_at_once_and_dies_out)
{
    struct crowd *crowd = formed(60, _i);
    uint64_t before = messages_sent(crowd);
    world_run_for(crowd->world, SECONDS(1));
    uint64_t idle = messages_sent(crowd) - before;
    crowd_mark(crowd, 7);
    AWAIT(crowd, crowd_sees_latest, 7, 5 * WORLD_MS);
    world_run_for(crowd->world, SECONDS(1));
    ck_assert_uint_le(messages_sent(crowd) - before, 2 * idle + 4 * crowd->size);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_flood_of_news_shares_its_messages)
{
    struct crowd *crowd = formed(60, _i);
    uint64_t before = messages_sent(crowd);
    world_run_for(crowd->world, SECONDS(1));
    uint64_t idle = messages_sent(crowd) - before;
    const size_t pieces = 30;
    for (size_t host = 0; host < pieces; host++) {
        crowd_mark(crowd, host);
        world_run_for(crowd->world, 3 * WORLD_MS);
    }
    world_run_for(crowd->world, SECONDS(1) - (world_us)pieces * 3 * WORLD_MS);
    for (size_t host = 0; host < pieces; host++)
        AWAIT(crowd, crowd_sees_latest, host, 0);
    /* One by one, each piece would take three messages per member. */
    ck_assert_uint_le(messages_sent(crowd) - before, 2 * idle + pieces * crowd->size);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_change_made_from_afar_waits_for_no_rumour)
{
    struct crowd *crowd = formed(30, _i);
    crowd->rumours_lost = true;
    struct cluster_config config = crowd->config;
    config.gossip_fanout++;
    struct command change = {COMMAND_APPLY_CONFIG, .config = &config, .base_version = 1, .timeout_ms = 100};
    ck_assert_int_eq(ask(crowd, 29, change), OUTCOME_DONE);
    crowd_free(crowd);
}
END_TEST

START_TEST(each_mode_takes_about_the_rounds_of_its_model)
{
    struct sizing_plan plan;
    sizing_plan_init(&plan);
    plan.settings.gossip_mode = (enum gossip_mode)_i;
    plan.settings.node_timeout_ms = 20000;
    plan.idle_ms = 1000;
    plan.trials = 20;
    struct sizing_report report;
    struct error error;
    ck_assert(sizing_run(&plan, &report, &error));
    double tolerance = _i == GOSSIP_SAMPLE ? 0.25 : 0.15;
    ck_assert_double_eq_tol(report.simulated.rounds_to_all / report.predicted.rounds_to_all, 1, tolerance);
    ck_assert_uint_eq(report.false_pfails + report.tag.unfinished + report.freeze.unfinished, 0);
}
END_TEST

START_TEST(an_idle_member_has_few_links_sends_little_and_writes_nothing)
{
    struct crowd *crowd = formed(_i ? 150 : 30, 1);
    world_run_for(crowd->world, SECONDS(32));
    struct traffic before[30];
    for (size_t host = 0; host < COUNT_OF(before); host++)
        before[host] = *world_traffic(crowd->world, host);
    world_run_for(crowd->world, SECONDS(10));
    for (size_t host = 0; host < COUNT_OF(before); host++) {
        const struct traffic *after = world_traffic(crowd->world, host);
        bool voter = host < CROWD_VOTERS;
        ck_assert_uint_le((after->wire_bytes - before[host].wire_bytes) / 10, voter ? 6000 : 2100);
        ck_assert_uint_le(world_link_count(crowd->world, host), voter ? 12 : 9);
        ck_assert_uint_eq(after->writes, before[host].writes);
    }
    crowd_free(crowd);
}
END_TEST

static enum outcome_code set_tag(struct crowd *crowd, size_t host, const char *member, const char *key,
                                 const char *value)
{
    return ask(crowd, host,
               (struct command){COMMAND_SET_TAGS, .member = member, .tag_count = 1,
                                .tags = &(struct tag){key, value}});
}

START_TEST(tags_are_set_from_afar_deleted_and_kept_across_a_restart)
{
    struct crowd *crowd = formed(8, 1);
    ck_assert_int_eq(set_tag(crowd, 3, "m5", "zone", "a"), OUTCOME_DONE);
    ck_assert_str_eq(crowd_view(crowd, 3, 5)->profile.tags[0].value, "a");
    ck_assert_int_eq(set_tag(crowd, 5, "", "tier", "g\xc3\xb6ld"), OUTCOME_DONE);
    ck_assert_int_eq(set_tag(crowd, 5, "", "zone", nullptr), OUTCOME_DONE);
    ck_assert_int_eq(set_tag(crowd, 5, "nobody", "zone", "a"), OUTCOME_NOT_FOUND);
    world_run_for(crowd->world, 10 * WORLD_MS);
    world_crash(crowd->world, 5);
    world_start(crowd->world, 5);
    AWAIT(crowd, crowd_sees_latest, 5, SECONDS(1));
    ck_assert_uint_eq(crowd_view(crowd, 0, 5)->profile.tag_count, 1);
    ck_assert_str_eq(crowd_view(crowd, 0, 5)->profile.tags[0].value, "g\xc3\xb6ld");
    crowd_free(crowd);
}
END_TEST

START_TEST(bad_tags_are_refused_and_change_nothing)
{
    static const char *const malformed[] = {"\xff",     "\xc0\x80", "\xed\xa0\x80",
                                            "\xe2\x82", "\x80",     "\xf4\x90\x80\x80"};
    struct crowd *crowd = formed(4, 1);
    char big[3000] = {};
    memset(big, 'x', sizeof big - 1);
    ck_assert_int_eq(set_tag(crowd, 3, "", "one", big), OUTCOME_DONE);
    uint64_t version = crowd_view(crowd, 3, 3)->version;
    for (size_t host = 2; host < 4; host++) {
        ck_assert_int_eq(set_tag(crowd, host, "m3", "two", big), OUTCOME_INVALID);
        ck_assert_ptr_nonnull(strstr(crowd->hosts[host].answer_text, "4096 bytes"));
        ck_assert_int_eq(set_tag(crowd, host, "m3", "", "x"), OUTCOME_INVALID);
        for (size_t i = 0; i < COUNT_OF(malformed); i++)
            ck_assert_int_eq(set_tag(crowd, host, "m3", "two", malformed[i]), OUTCOME_INVALID);
    }
    ck_assert_uint_eq(crowd_view(crowd, 3, 3)->version, version);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_large_state_is_paged_to_a_newcomer)
{
    struct crowd *crowd = crowd_new(61, 1);
    form(crowd, 60);
    char big[4000] = {};
    memset(big, 'x', sizeof big - 1);
    for (size_t host = 0; host < 60; host++)
        ck_assert_int_eq(set_tag(crowd, host, "", "big", big), OUTCOME_DONE);
    world_run_for(crowd->world, SECONDS(1));
    world_start(crowd->world, 60);
    AWAIT(crowd, crowd_sees_everyone, 0, 300 * WORLD_MS);
    ck_assert_uint_le(largest_message(crowd), 40 * 1024L);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_restart_wins_with_lower_versions_and_any_clock)
{
    const duration_ms day_ms = 24L * 3600 * 1000;
    struct crowd *crowd = formed(8, _i);
    for (int i = 0; i < 20; i++)
        crowd_mark(crowd, 4);
    AWAIT(crowd, crowd_sees_latest, 4, SECONDS(1));
    uint64_t version = crowd_view(crowd, 0, 4)->version;
    world_crash(crowd->world, 4);
    world_set_clock(crowd->world, 4, 1, _i ? 365 * day_ms : -day_ms);
    world_start(crowd->world, 4);
    AWAIT(crowd, crowd_sees_everyone, 0, 100 * WORLD_MS);
    ck_assert_uint_lt(crowd_view(crowd, 0, 4)->version, version);
    crowd_free(crowd);
}
END_TEST

START_TEST(the_cluster_reforms_when_every_member_moves)
{
    struct crowd *crowd = formed(12, _i);
    for (size_t host = 0; host < crowd->size; host++) {
        world_crash(crowd->world, host);
        text_format(crowd->hosts[host].address, CROWD_ADDRESS_SIZE, "[fd00::%zu]:7400", host);
    }
    for (size_t host = crowd->size; host-- > 0;) {
        world_start(crowd->world, host);
        ck_assert_uint_eq(view_member_count(world_node(crowd->world, host)), crowd->size);
    }
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(2));
    ck_assert_str_eq(crowd_view(crowd, 3, 9)->profile.bus, "[fd00::9]:7400");
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_LEFT), 0);
    crowd_free(crowd);
}
END_TEST

START_TEST(halves_merge_after_a_partition_longer_than_every_expiry)
{
    struct crowd *crowd = crowd_new(10, (uint64_t)_i);
    crowd->config.node_timeout_ms = crowd->config.gossip_interval_ms = 600 * 1000L;
    form(crowd, crowd->size);
    for (size_t host = 5; host < crowd->size; host++)
        crowd->hosts[host].side = 1;
    world_run_for(crowd->world, SECONDS(80 * 3600));
    ck_assert_uint_eq(view_member_count(world_node(crowd->world, 3)), 5);
    for (size_t host = 5; host < crowd->size; host++)
        crowd->hosts[host].side = 0;
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(10 * 600));
    crowd_free(crowd);
}
END_TEST

START_TEST(views_converge_after_random_faults)
{
    struct crowd *crowd = crowd_new(12, (uint64_t)_i);
    struct world *world = crowd->world;
    crowd->config.gossip_mode = (enum gossip_mode)(_i % 4);
    form(crowd, crowd->size);
    /* So early in its cycle, the drift reaches a few hundred milliseconds. */
    crowd->weather = (struct weather){.loss = 0.2, .latency = WORLD_MS, .drift = 20000 * WORLD_MS};
    void (*const faults[])(struct world *, size_t) = {world_crash, world_pause, world_resume, world_resume,
                                                      world_wipe};
    for (int turn = 0; turn < 60; turn++) {
        size_t host = rng_below(world_rng(world), crowd->size);
        size_t fault = rng_below(world_rng(world), COUNT_OF(faults) + 2);
        if (world_state(world, host) == HOST_DOWN)
            world_start(world, host);
        else if (fault >= COUNT_OF(faults))
            crowd->hosts[host].side ^= 1;
        else if (host >= CROWD_VOTERS || faults[fault] != world_wipe)
            faults[fault](world, host);
        crowd_mark(crowd, host);
        world_run_for(world, rng_between(world_rng(world), 0, 600 * WORLD_MS));
    }
    crowd->weather = (struct weather){.latency = WORLD_MS};
    for (size_t host = 0; host < crowd->size; host++) {
        crowd->hosts[host].side = 0;
        world_resume(world, host);
        if (world_state(world, host) == HOST_DOWN)
            world_start(world, host);
    }
    world_run_for(world, SECONDS(crowd->config.gossip_mode == GOSSIP_SAMPLE ? 60 : 15));
    AWAIT(crowd, crowd_sees_everyone, 0, 0);
    crowd_free(crowd);
}
END_TEST

Suite *test_suite(void)
{
    const char *seeds = getenv("HEARSAY_SEEDS");
    TCase *tests = tcase_create("spreading");
    tcase_add_loop_test(tests, a_rumour_reaches_all_at_once_and_dies_out, 0, 3);
    tcase_add_loop_test(tests, a_flood_of_news_shares_its_messages, 0, 3);
    tcase_add_loop_test(tests, a_change_made_from_afar_waits_for_no_rumour, 0, 3);
    tcase_add_loop_test(tests, each_mode_takes_about_the_rounds_of_its_model, 0, 4);
    tcase_add_loop_test(tests, an_idle_member_has_few_links_sends_little_and_writes_nothing, 0, 2);
    tcase_add_test(tests, tags_are_set_from_afar_deleted_and_kept_across_a_restart);
    tcase_add_test(tests, bad_tags_are_refused_and_change_nothing);
    tcase_add_test(tests, a_large_state_is_paged_to_a_newcomer);
    tcase_add_loop_test(tests, a_restart_wins_with_lower_versions_and_any_clock, 0, 2);
    tcase_add_loop_test(tests, the_cluster_reforms_when_every_member_moves, 0, 3);
    tcase_add_loop_test(tests, halves_merge_after_a_partition_longer_than_every_expiry, 0, 3);
    tcase_add_loop_test(tests, views_converge_after_random_faults, 0,
                        seeds ? (int)strtol(seeds, nullptr, 10) : 40);
    Suite *suite = suite_create("spreading");
    suite_add_tcase(suite, tests);
    return suite;
}
