/* The replicas that are shown in sync, which operators go by before they stop a server. */
#include "scene.h"

static size_t shown_in_sync(void)
{
    struct shard_view view = seen_by(0);
    size_t count = 0;
    for (size_t i = 0; i < view.member_count; i++)
        count += view.members[i].in_sync;
    return count;
}

static bool one_shown(const struct rig *)
{
    return shown_in_sync() == 1;
}

static bool none_shown(const struct rig *)
{
    return shown_in_sync() == 0;
}

/* Dropping a replica takes a round trip to the other, which is made long enough to strike in. */
static void open_with_a_distant_replica(int seed)
{
    scene_open(THREE_AND_VOTERS, seed);
    rig_link(rig, 1, 0)->delay = 50 * WORLD_MS;
}

static void lose_the_primary_once_one_is_shown(void)
{
    ck_assert(rig_run_until(rig, 3, one_shown));
    lose_host(0);
    ck_assert_uint_eq(expect_new_primary(0, 3), 1);
}

START_TEST(a_lost_replica_that_is_no_longer_shown_is_not_needed)
{
    open_with_a_distant_replica(_i);
    lose_host(2);
    lose_the_primary_once_one_is_shown();
}

START_TEST(nor_is_one_whose_server_has_exited)
{
    open_with_a_distant_replica(_i);
    server_crash(rig, 2);
    lose_the_primary_once_one_is_shown();
}

/* A rolling restart waits for it to be shown again, and must not be answered by its last run. */
START_TEST(a_restarted_replica_is_not_shown_while_it_waits_to_be_dropped)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig->hosts[1].server.stalled = rig->hosts[2].server.stalled = true;
    server_crash(rig, 2);
    server_start(rig, 2, RESTART_EMPTY);
    ck_assert(rig_run_until(rig, 0.5, one_shown));
}

START_TEST(replicas_that_the_floor_keeps_in_the_record_are_not_shown)
{
    struct rig_plan plan = THREE_AND_VOTERS;
    plan.min_replicas = 1;
    scene_open(plan, _i);
    lose_host(1);
    lose_host(2);
    ck_assert(rig_run_until(rig, 3, none_shown));
    ck_assert_ptr_nonnull(strstr(seen_by(0).problem, "refuses writes"));
}

Suite *test_suite(void)
{
    const TTest *tests[] = {a_lost_replica_that_is_no_longer_shown_is_not_needed,
                            nor_is_one_whose_server_has_exited,
                            a_restarted_replica_is_not_shown_while_it_waits_to_be_dropped,
                            replicas_that_the_floor_keeps_in_the_record_are_not_shown};
    return scene_suite("in sync", tests, COUNT_OF(tests), 4);
}
