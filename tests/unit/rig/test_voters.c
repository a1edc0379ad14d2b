/* Leases, and voters that are lost or replaced. */
#include "core/node_state.h"
#include "scene.h"

static void expect_undisturbed(double timeouts)
{
    for (int step = 0; step < (int)(timeouts * 50); step++) {
        rig_run(rig, 0.02);
        ck_assert(server_takes_writes(&rig->hosts[0].server));
    }
    ck_assert_uint_eq(seen_by(1).epoch, 1);
    expect_writes();
}

START_TEST(a_restarted_sidecar_causes_no_failover_and_no_outage)
{
    scene_open(THREE, _i);
    world_crash(rig->world, 0);
    rig_run(rig, 0.05);
    rig_start_sidecar(rig, 0);
    expect_undisturbed(3);
    expect_healthy();
}

START_TEST(a_stall_of_half_the_timeout_causes_no_failover)
{
    scene_open(THREE, _i);
    for (size_t host = 0; host < 3; host++) {
        world_pause(rig->world, host);
        rig_run(rig, 0.5);
        rig_resume_sidecar(rig, host);
        expect_undisturbed(0.3);
    }
}

START_TEST(a_healthy_shard_outlives_its_outside_voters)
{
    scene_open(THREE_AND_VOTERS, _i);
    for (size_t voter = 3; voter < 6; voter++)
        world_crash(rig->world, voter);
    expect_undisturbed(4);
    ck_assert_ptr_nonnull(strstr(seen_by(1).problem, "cannot fail over"));
    world_crash(rig->world, 0);
    rig_start_sidecar(rig, 0);
    expect_undisturbed(2);
}

START_TEST(two_partitioned_voters_elect_nobody)
{
    scene_open((struct rig_plan){.members_per_shard = 2, .voters = "vv"}, _i);
    rig_isolate(rig, 0, 1);
    expect_stuck(1, "a majority of its voters cannot be reached");
    ck_assert_uint_eq(journaled(JOURNAL_PROMOTED), 1);
    rig_isolate(rig, 0, -1);
    expect_healthy();
}

START_TEST(each_voter_is_replaced_five_times)
{
    scene_open(THREE_AND_VOTERS, _i);
    for (size_t round = 0; round < 15; round++) {
        world_wipe(rig->world, 3 + round % 3);
        rig_start_sidecar(rig, 3 + round % 3);
        rig_run(rig, 3);
    }
    struct shard_view view = seen_by(1);
    ck_assert_uint_eq(view.voter_count, 3);
    ck_assert_str_eq(view.voters[0], "d");
    ck_assert_str_eq(view.voters[2], "f");
    world_crash(rig->world, 3);
    lose_host(0);
    expect_new_primary(0, 1.1);
}

START_TEST(recover_replaces_a_majority_that_is_gone)
{
    scene_open(THREE, _i);
    ck_assert_int_eq(rig_call(rig, 2, (struct command){.kind = COMMAND_RECOVER}), OUTCOME_REFUSED);
    lose_host(1);
    lose_host(2);
    expect_stuck(0, "hearsay recover");
    ck_assert_int_eq(rig_call(rig, 0, (struct command){.kind = COMMAND_RECOVER}), OUTCOME_DONE);
    ck_assert(rig_run_until(rig, 3, rig_serving));
    rig_run(rig, 2);
    expect_writes();
    ck_assert_uint_gt(seen_by(0).epoch, 1);
    ck_assert_ptr_nonnull(strstr(seen_by(0).problem, "no copy"));
}

/* The survivor admits a successor in a record that it cannot commit, so the caller never hears of it. */
START_TEST(recover_reaches_a_voter_that_its_caller_has_not_seen_admitted)
{
    scene_open(THREE_AND_VOTERS, _i);
    member_id leader = elections_group(&world_node(rig->world, 0)->elections, "")->record.primary;
    for (size_t voter = 3; voter < 6; voter++) {
        if (world_id(rig->world, voter) != leader) {
            world_wipe(rig->world, voter);
            rig_start_sidecar(rig, voter);
        }
    }
    rig_run(rig, 3);
    ck_assert_int_eq(rig_call(rig, 1, (struct command){.kind = COMMAND_RECOVER}), OUTCOME_DONE);
    ck_assert_int_eq(rig_call(rig, 1, (struct command){.kind = COMMAND_PAUSE, .shard = "s00"}), OUTCOME_DONE);
}

/* b and c go through epochs that a never hears of, and then lose their disks. */
START_TEST(recover_reuses_no_epoch_that_only_the_lost_voters_knew)
{
    scene_open(THREE, _i);
    rig->writing = false;
    rig_isolate(rig, 0, 1);
    expect_new_primary(0, 2);
    for (size_t round = 0; round < 3; round++) {
        rig_run(rig, 2);
        struct command switchover = {.kind = COMMAND_SWITCHOVER, .shard = "s00"};
        ck_assert_int_eq(rig_call(rig, rig_primary(rig, 0), switchover), OUTCOME_DONE);
    }
    uint64_t unheard = rig->shards[0].epoch;
    for (size_t lost = 1; lost < 3; lost++) {
        server_crash(rig, lost);
        world_wipe(rig->world, lost);
    }
    rig_isolate(rig, 0, -1);
    rig_run(rig, 3);
    ck_assert_int_eq(rig_call(rig, 0, (struct command){.kind = COMMAND_RECOVER}), OUTCOME_DONE);
    rig_run(rig, 3);
    ck_assert_uint_gt(seen_by(0).epoch, unheard);
}

START_TEST(a_lone_primary_that_lost_its_disk_can_be_brought_back)
{
    scene_open((struct rig_plan){.members_per_shard = 1, .outsider_count = 3, .voters = ".vvv"}, _i);
    struct write confirmed = rig->shards[0].confirmed;
    world_wipe(rig->world, 0);
    rig->writing = false;
    rig_start_sidecar(rig, 0);
    expect_stuck(0, "hearsay recover");
    ck_assert_int_eq(rig_call(rig, 1, (struct command){.kind = COMMAND_RECOVER}), OUTCOME_DONE);
    expect_stuck(0, "--to a --force");
    ck_assert_int_eq(
        rig_call(rig, 1, (struct command){.kind = COMMAND_FORCE_FAILOVER, .shard = "s00", .member = "a"}),
        OUTCOME_DONE);
    ck_assert(server_holds(rig, rig->hosts[0].server.end, confirmed));
}

Suite *test_suite(void)
{
    const TTest *tests[] = {a_restarted_sidecar_causes_no_failover_and_no_outage,
                            a_stall_of_half_the_timeout_causes_no_failover,
                            a_healthy_shard_outlives_its_outside_voters,
                            two_partitioned_voters_elect_nobody,
                            each_voter_is_replaced_five_times,
                            recover_replaces_a_majority_that_is_gone,
                            recover_reaches_a_voter_that_its_caller_has_not_seen_admitted,
                            recover_reuses_no_epoch_that_only_the_lost_voters_knew,
                            a_lone_primary_that_lost_its_disk_can_be_brought_back};
    return scene_suite("voters", tests, COUNT_OF(tests), 16);
}
