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

START_TEST(neither_force_nor_forget_deposes_a_working_primary)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(2, COMMAND_FORCE_FAILOVER, "b"), OUTCOME_REFUSED);
    ck_assert_int_eq(ask(2, COMMAND_FORGET, "a"), OUTCOME_REFUSED);
    ck_assert_uint_eq(rig_primary(rig, 0), 0);
}

START_TEST(a_paused_shard_does_not_fail_over)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(1, COMMAND_PAUSE, nullptr), OUTCOME_DONE);
    rig_run(rig, 0.1);
    server_crash(rig, 0);
    expect_stuck(1, "hearsay resume s00");
    ck_assert_int_eq(rig->hosts[1].server.role, ROLE_REPLICA);
    ck_assert_int_eq(ask(2, COMMAND_RESUME, nullptr), OUTCOME_DONE);
    expect_new_primary(0, 0.2);
}

START_TEST(a_primary_moved_by_hand_keeps_its_writes_on_resume)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(1, COMMAND_PAUSE, nullptr), OUTCOME_DONE);
    rig->writing = false;
    rig_run(rig, 0.3);
    server_obey(rig, 0, &(struct order){.role = ROLE_DETACHED});
    server_obey(rig, 1, &(struct order){.role = ROLE_DONOR});
    rig->hosts[1].server.end.offset += 10;
    struct write written = rig->hosts[1].server.end;
    world_pause(rig->world, 1);
    ck_assert_int_eq(ask(2, COMMAND_RESUME, nullptr), OUTCOME_DONE);
    rig_run(rig, 0.4);
    rig_resume_sidecar(rig, 1);
    expect_healthy();
    ck_assert(server_holds(rig, rig->hosts[0].server.end, written));
}

START_TEST(a_pause_undoes_a_switchover_first)
{
    scene_open(THREE, _i);
    rig->hosts[1].server.stalled = true;
    rig_run(rig, 0.1);
    rig_command(rig, 2, (struct command){.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"});
    rig_run(rig, 0.1);
    ck_assert_int_eq(rig->hosts[0].server.role, ROLE_QUIESCED);
    rig_command(rig, 2, (struct command){.kind = COMMAND_PAUSE, .shard = "s00"});
    rig_run(rig, 0.1);
    expect_writes();
    ck_assert_int_eq(rig->hosts[0].driver.order.role, ROLE_UNTOUCHED);
}

START_TEST(a_switchover_can_follow_a_resume_at_once)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(ask(1, COMMAND_PAUSE, nullptr), OUTCOME_DONE);
    ck_assert_int_eq(ask(1, COMMAND_SWITCHOVER, "b"), OUTCOME_REFUSED);
    rig_command(rig, 1, (struct command){.kind = COMMAND_RESUME, .shard = "s00"});
    while (rig->answered_command != rig->last_command)
        world_run_for(rig->world, 10);
    ck_assert_int_eq(ask(1, COMMAND_SWITCHOVER, "b"), OUTCOME_DONE);
}

START_TEST(one_of_two_voters_can_leave)
{
    scene_open((struct rig_plan){.members_per_shard = 2, .voters = "vv"}, _i);
    ck_assert_int_eq(ask(1, COMMAND_LEAVE, nullptr), OUTCOME_DONE);
    lose_host(1);
    rig_run(rig, 4);
    expect_writes();
    ck_assert_uint_eq(seen_by(0).voter_count, 1);
    ck_assert_uint_eq(journaled(JOURNAL_LEASE_LOST), 0);
}

START_TEST(the_last_voter_cannot_leave)
{
    scene_open((struct rig_plan){.members_per_shard = 2, .outsider_count = 1, .voters = "..v"}, _i);
    ck_assert_int_eq(ask(2, COMMAND_LEAVE, nullptr), OUTCOME_REFUSED);
    expect_healthy();
}

START_TEST(a_far_longer_or_shorter_timeout_fences_nobody)
{
    scene_open(THREE, _i);
    apply_timeout(1, 30000, 1);
    rig_run(rig, 2);
    apply_timeout(1, 200, 2);
    rig_run(rig, 2);
    ck_assert_uint_eq(config_version(0), 3);
    ck_assert_uint_eq(journaled(JOURNAL_LEASE_LOST), 0);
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

START_TEST(a_change_that_changes_nothing_keeps_the_version)
{
    scene_open(THREE_AND_VOTERS, _i);
    struct command same = {.kind = COMMAND_APPLY_CONFIG, .config = &rig->config, .base_version = 1};
    for (size_t host = 0; host < 6; host++) {
        ck_assert_int_eq(rig_call(rig, host, same), OUTCOME_DONE);
        ck_assert_str_eq(rig->outcome_text, "nothing changed: the configuration stays at version 1");
        ck_assert_int_eq(ask(host, COMMAND_RESUME, nullptr), OUTCOME_DONE);
    }
    for (size_t host = 0; host < 6; host++)
        ck_assert_int_eq(ask(host, COMMAND_PAUSE, nullptr), OUTCOME_DONE);
    ck_assert_str_eq(rig->outcome_text, "nothing changed: s00 is already paused");
    ck_assert_int_eq(rig_call(rig, 0, same), OUTCOME_CONFLICT);
    ck_assert_int_eq(ask(0, COMMAND_RESUME, nullptr), OUTCOME_DONE);
    rig_run(rig, 1);
    ck_assert_uint_eq(config_version(0), 3);
}

START_TEST(a_member_that_is_behind_does_not_take_a_change_for_none)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig_isolate(rig, 2, 1);
    ck_assert_int_eq(ask(1, COMMAND_PAUSE, nullptr), OUTCOME_DONE);
    rig_isolate(rig, 2, -1);
    ck_assert_uint_eq(config_version(2), 1);
    ck_assert_int_eq(ask(2, COMMAND_RESUME, nullptr), OUTCOME_DONE);
    ck_assert_str_eq(rig->outcome_text, "s00 is resumed");
    ck_assert_uint_eq(config_version(2), 3);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {switchovers_follow_each_other_at_once,
                            a_switchover_that_times_out_resumes,
                            a_primary_hands_over_before_it_stops,
                            neither_force_nor_forget_deposes_a_working_primary,
                            a_paused_shard_does_not_fail_over,
                            of_two_applies_on_one_version_one_wins,
                            a_minority_refuses_an_apply,
                            a_change_that_changes_nothing_keeps_the_version,
                            a_member_that_is_behind_does_not_take_a_change_for_none,
                            a_primary_moved_by_hand_keeps_its_writes_on_resume,
                            a_pause_undoes_a_switchover_first,
                            a_switchover_can_follow_a_resume_at_once,
                            one_of_two_voters_can_leave,
                            the_last_voter_cannot_leave,
                            a_far_longer_or_shorter_timeout_fences_nobody};
    return scene_suite("commands", tests, COUNT_OF(tests), 4);
}
