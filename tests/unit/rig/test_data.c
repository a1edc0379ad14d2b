/* First starts and restarts: no empty, stale or foreign server replaces data. */
#include "scene.h"

static void restart_servers(enum restart first, enum restart others)
{
    rig->writing = false;
    rig_run(rig, 0.3);
    for (size_t host = 0; host < 3; host++)
        server_crash(rig, host);
    for (size_t host = 0; host < 3; host++)
        server_start(rig, host, host == 0 ? first : others);
}

START_TEST(the_one_server_with_data_is_adopted)
{
    scene_set(THREE, _i);
    server_fill(rig, 2, 500);
    struct write data = rig->hosts[2].server.end;
    scene_start();
    ck_assert_uint_eq(rig_primary(rig, 0), 2);
    ck_assert(server_holds(rig, rig->hosts[0].server.end, data));
}

START_TEST(the_first_election_waits_for_every_member)
{
    scene_set(THREE_AND_VOTERS, _i);
    server_fill(rig, 2, 500);
    rig_start(rig);
    world_crash(rig->world, 2);
    expect_stuck(0, "waits for the sidecar of c");
    rig_start_sidecar(rig, 2);
    ck_assert_uint_eq(expect_new_primary(NO_HOST, 3), 2);
}

START_TEST(two_data_sets_are_left_untouched)
{
    scene_set(THREE, _i);
    server_fill(rig, 1, 500);
    server_fill(rig, 2, 900);
    rig->hosts[2].server.foreign = true;
    rig_start(rig);
    expect_stuck(0, "hold unrelated data");
    ck_assert_int_eq(
        rig_call(rig, 0, (struct command){.kind = COMMAND_FORCE_FAILOVER, .shard = "s00", .member = "b"}),
        OUTCOME_DONE);
    rig_run(rig, 3);
    ck_assert_int_eq(rig->hosts[2].server.role, ROLE_PRIMARY);
    ck_assert_ptr_nonnull(strstr(seen_by(0).members[2].problem, "left untouched"));
}

START_TEST(a_foreign_server_at_the_primarys_address_is_left_untouched)
{
    scene_open(THREE, _i);
    server_crash(rig, 0);
    server_start(rig, 0, RESTART_EMPTY);
    server_fill(rig, 0, 1000000);
    rig->hosts[0].server.foreign = true;
    expect_new_primary(0, 0.2);
    rig_run(rig, 3);
    ck_assert(!rig->hosts[0].server.guarded);
}

START_TEST(a_primary_that_restarts_stale_follows_a_replica)
{
    scene_open(THREE, _i);
    server_crash(rig, 0);
    server_start(rig, 0, _i % 2 ? RESTART_EMPTY : RESTART_FROM_SNAPSHOT);
    expect_new_primary(0, 0.2);
    expect_healthy();
}

static bool third_holds_all(const struct rig *cluster)
{
    return server_holds(cluster, cluster->hosts[2].server.end, cluster->shards[0].confirmed);
}

/* a hears that c is empty. c then copies from b, which restarts empty. a has seen no data but its own. */
START_TEST(a_restarted_primary_does_not_overlook_data_that_has_moved)
{
    scene_set(THREE_AND_VOTERS, _i);
    rig->hosts[1].priority = 0;
    scene_start();
    server_crash(rig, 2);
    rig_run(rig, 0.5);
    rig->hosts[2].server.stalled = true;
    server_crash(rig, 0);
    server_start(rig, 2, RESTART_EMPTY);
    rig_run(rig, 0.1);
    cut(0, 2, 1);
    for (size_t voter = 3; voter < 6; voter++)
        rig_link(rig, 2, voter)->bus_cut = 1;
    rig->hosts[2].server.stalled = false;
    ck_assert(rig_run_until(rig, 1, third_holds_all));
    server_crash(rig, 1);
    if (_i % 2) {
        world_crash(rig->world, 1);
        rig_start_sidecar(rig, 1);
    }
    server_start(rig, 1, RESTART_EMPTY);
    server_start(rig, 0, RESTART_EMPTY);
    expect_stuck(0, "--force");
    cut(0, 2, -1);
    expect_stuck(0, "--to c --force");
}

START_TEST(after_a_cold_restart_the_recorded_primary_goes_on)
{
    scene_open(THREE, _i);
    enum restart restart = _i % 2 ? RESTART_EMPTY : RESTART_INTACT;
    restart_servers(restart, restart);
    expect_healthy();
    ck_assert_uint_eq(rig_primary(rig, 0), 0);
}

START_TEST(after_a_cold_restart_an_empty_primary_does_not)
{
    scene_open(THREE, _i);
    restart_servers(RESTART_EMPTY, RESTART_INTACT);
    expect_stuck(0, "--force");
    ck_assert_int_eq(
        rig_call(rig, 0, (struct command){.kind = COMMAND_FORCE_FAILOVER, .shard = "s00", .member = "c"}),
        OUTCOME_DONE);
    expect_healthy();
    ck_assert_uint_gt(rig->hosts[0].server.end.offset, 0);
}

START_TEST(a_shard_shrinks_to_its_primary_and_then_nobody_is_eligible)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig->hosts[1].server.stalled = rig->hosts[2].server.stalled = true;
    rig_run(rig, 3);
    expect_writes();
    ck_assert_ptr_nonnull(strstr(seen_by(4).problem, "no copy"));
    lose_host(0);
    expect_stuck(4, "no replica was in sync");
}

START_TEST(the_floor_refuses_writes_instead_of_shrinking)
{
    struct rig_plan plan = {.members_per_shard = 2, .outsider_count = 1, .voters = "vvv", .min_replicas = 1};
    struct command check = {.kind = COMMAND_CHECK_WRITE, .shard = "s00"};
    scene_open(plan, _i);
    ck_assert_int_eq(rig_call(rig, 2, check), OUTCOME_DONE);
    ck_assert_int_eq(rig->verdict, WRITE_SAFE);
    rig_isolate(rig, 1, 1);
    rig_run(rig, 0.1);
    uint64_t confirmed = rig->shards[0].confirmed_count;
    rig_run(rig, 4);
    ck_assert_uint_eq(rig->shards[0].confirmed_count, confirmed);
    ck_assert_int_eq(rig_call(rig, 2, check), OUTCOME_DONE);
    ck_assert_int_eq(rig->verdict, WRITE_TOO_FEW_REPLICAS);
    lose_host(0);
    rig_isolate(rig, 1, -1);
    ck_assert_uint_eq(expect_new_primary(0, 2), 1);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {the_one_server_with_data_is_adopted,
                            the_first_election_waits_for_every_member,
                            two_data_sets_are_left_untouched,
                            a_foreign_server_at_the_primarys_address_is_left_untouched,
                            a_primary_that_restarts_stale_follows_a_replica,
                            a_restarted_primary_does_not_overlook_data_that_has_moved,
                            after_a_cold_restart_the_recorded_primary_goes_on,
                            after_a_cold_restart_an_empty_primary_does_not,
                            a_shard_shrinks_to_its_primary_and_then_nobody_is_eligible,
                            the_floor_refuses_writes_instead_of_shrinking};
    return scene_suite("data", tests, COUNT_OF(tests), 4);
}
