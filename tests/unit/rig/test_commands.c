/* The operator's commands, each given to a member that must pass it on. */
#include "scene.h"

static enum outcome_code ask(size_t host, enum command_kind kind, const char *member)
{
    return rig_call(rig, host, (struct command){.kind = kind, .shard = "s00", .member = member});
}

static uint64_t config_version(size_t host)
{
    struct cluster_view view;
    view_cluster(world_node(rig->world, host), &view);
    return view.config_version;
}

static void apply_timeout(size_t host, duration_ms timeout_ms, uint64_t base_version)
{
    struct cluster_config config = rig->config;
    config.node_timeout_ms = timeout_ms;
    rig_command(
        rig, host,
        (struct command){.kind = COMMAND_APPLY_CONFIG, .config = &config, .base_version = base_version});
}

START_TEST(switchovers_follow_each_other_at_once)
{
    scene_open(THREE_AND_VOTERS, _i);
    for (size_t round = 1; round <= 6; round++) {
        ck_assert_int_eq(ask(3 + round % 3, COMMAND_SWITCHOVER, rig->hosts[round % 3].name), OUTCOME_DONE);
        ck_assert_uint_eq(rig_primary(rig, 0), round % 3);
    }
    ck_assert_int_eq(ask(1, COMMAND_SWITCHOVER, "a"), OUTCOME_DONE);
    ck_assert_uint_eq(seen_by(1).epoch, 7);
    ck_assert_int_eq(ask(1, COMMAND_SWITCHOVER, "d"), OUTCOME_INVALID);
    ck_assert_int_eq(ask(1, COMMAND_SWITCHOVER, "nobody"), OUTCOME_NOT_FOUND);
}

START_TEST(a_switchover_that_times_out_resumes)
{
    scene_open(THREE, _i);
    rig->hosts[1].server.stalled = true;
    rig_run(rig, 0.1);
    ck_assert_int_eq(ask(2, COMMAND_SWITCHOVER, "b"), OUTCOME_REFUSED);
    ck_assert_ptr_nonnull(strstr(rig->outcome_text, "did not catch up"));
    expect_writes();
    ck_assert_uint_eq(seen_by(2).epoch, 1);
}

START_TEST(a_primary_hands_over_before_it_stops)
{
    scene_open(THREE, _i);
    rig_command(rig, 0, (struct command){.kind = COMMAND_SHUT_DOWN});
    expect_new_primary(0, 0.2);
    rig_run(rig, 0.5);
    ck_assert_int_eq(world_state(rig->world, 0), HOST_DOWN);
    expect_writes();
}

START_TEST(force_does_not_depose_a_working_primary)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(2, COMMAND_FORCE_FAILOVER, "b"), OUTCOME_REFUSED);
    ck_assert_uint_eq(rig_primary(rig, 0), 0);
}

START_TEST(a_paused_shard_does_not_fail_over)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(1, COMMAND_PAUSE, NULL), OUTCOME_DONE);
    rig_run(rig, 0.1);
    server_crash(rig, 0);
    expect_stuck(1, "hearsay resume s00");
    ck_assert_int_eq(rig->hosts[1].server.role, ROLE_REPLICA);
    ck_assert_int_eq(ask(2, COMMAND_RESUME, NULL), OUTCOME_DONE);
    expect_new_primary(0, 0.2);
}

START_TEST(of_two_applies_on_one_version_one_wins)
{
    scene_open(THREE, _i);
    apply_timeout(1, 500, 1);
    apply_timeout(2, 700, 1);
    rig_run(rig, 1);
    duration_ms applied = view_config(world_node(rig->world, 0))->node_timeout_ms;
    ck_assert_uint_eq(config_version(0), 2);
    for (size_t host = 0; host < 3; host++)
        world_crash(rig->world, host);
    for (size_t host = 0; host < 3; host++)
        rig_start_sidecar(rig, host);
    expect_healthy();
    ck_assert_int_eq(view_config(world_node(rig->world, 2))->node_timeout_ms, applied);
    rig_run(rig, 1);
    size_t primary = rig_primary(rig, 0);
    lose_host(primary);
    expect_new_primary(primary, 0.75);
}

START_TEST(a_minority_refuses_an_apply)
{
    scene_open(THREE, _i);
    rig_isolate(rig, 2, 1);
    rig_run(rig, 2);
    apply_timeout(2, 500, 1);
    rig_run(rig, 4);
    ck_assert_int_eq(rig->outcome, OUTCOME_UNAVAILABLE);
    rig_isolate(rig, 2, -1);
    expect_healthy();
    ck_assert_uint_eq(config_version(0), 1);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {switchovers_follow_each_other_at_once,
                            a_switchover_that_times_out_resumes,
                            a_primary_hands_over_before_it_stops,
                            force_does_not_depose_a_working_primary,
                            a_paused_shard_does_not_fail_over,
                            of_two_applies_on_one_version_one_wins,
                            a_minority_refuses_an_apply};
    return scene_suite("commands", tests, COUNT_OF(tests), 4);
}
