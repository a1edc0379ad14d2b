/* Failures of the primary, and who may take over. */
#include "scene.h"

START_TEST(an_exit_waits_for_no_timeout)
{
    scene_open(THREE, _i);
    server_crash(rig, 0);
    expect_new_primary(0, 0.1);
    server_start(rig, 0, RESTART_EMPTY);
    expect_healthy();
    struct election_view election;
    ck_assert(view_election(world_node(rig->world, 0), "s00", &election));
    ck_assert(election.won);
    ck_assert_int_eq(election.cause, CAUSE_SERVICE_EXITED);
    ck_assert_uint_eq(election.vote_count, 3);
}

START_TEST(a_lost_host_is_replaced_after_one_timeout)
{
    scene_open(THREE, _i);
    lose_host(0);
    rig_run(rig, 0.7);
    ck_assert_uint_eq(journaled(JOURNAL_PRIMARY_FAILED), 0);
    expect_new_primary(0, 0.35);
    expect_writes();
}

START_TEST(a_tie_is_refused_and_promptly_broken)
{
    scene_set(FIVE, _i);
    rig->hosts[1].priority = rig->hosts[2].priority = PRIORITY_DEFAULT + 1;
    scene_start();
    rig->writing = false;
    rig_run(rig, 0.5);
    cut(1, 2, 1);
    for (size_t voter = 3; voter < 5; voter++)
        rig_link(rig, 1, voter)->delay = rig_link(rig, 2, voter)->delay = 30 * WORLD_MS;
    lose_host(0);
    expect_new_primary(0, 1.3);
    ck_assert_uint_gt(journaled(JOURNAL_VOTE_REFUSED), 0);
    rig_run(rig, 3);
    ck_assert_uint_eq(journaled(JOURNAL_PROMOTED), 2);
}

START_TEST(a_lasting_refusal_is_shown_and_spins_no_epoch)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig->hosts[3].disk_fails = rig->hosts[4].disk_fails = true;
    server_crash(rig, 0);
    rig_run(rig, 30);
    ck_assert_uint_le(journaled(JOURNAL_STOOD), 4);
    ck_assert_uint_eq(rig_primary(rig, 0), NO_HOST);
    ck_assert_ptr_nonnull(strstr(seen_by(1).problem, "cannot write to"));
    rig->hosts[3].disk_fails = false;
    expect_new_primary(0, 2);
}

START_TEST(an_empty_replica_never_wins_by_being_quick)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig->hosts[2].server.stalled = true;
    server_crash(rig, 2);
    server_start(rig, 2, RESTART_EMPTY);
    rig_run(rig, 1);
    for (size_t other = 0; other < rig->host_count; other++)
        rig_link(rig, 1, other)->delay = 400 * WORLD_MS;
    server_crash(rig, 0);
    ck_assert_uint_eq(expect_new_primary(0, 10), 1);
}

START_TEST(a_high_offset_in_another_history_is_not_eligible)
{
    scene_open(FIVE, _i);
    rig->hosts[4].server.stalled = true;
    server_fill(rig, 4, 1000000);
    server_crash(rig, 0);
    ck_assert_uint_ne(expect_new_primary(0, 3), 4);
}

START_TEST(a_primary_that_cannot_receive_is_replaced)
{
    scene_open(THREE, _i);
    rig_link(rig, 1, 0)->bus_cut = rig_link(rig, 2, 0)->bus_cut = 1;
    expect_new_primary(0, 3.5);
    ck_assert_int_eq(rig->hosts[0].server.role, ROLE_DETACHED);
    expect_writes();
}

START_TEST(a_hung_service_is_replaced_and_fenced_when_it_wakes)
{
    scene_open(THREE, _i);
    server_freeze(rig, 0, true);
    rig_run(rig, 1.5);
    ck_assert_uint_eq(journaled(JOURNAL_PRIMARY_FAILED), 0);
    expect_new_primary(0, 2);
    server_freeze(rig, 0, false);
    expect_healthy();
}

/* b reports, then follows the primary again and alone confirms writes. c must not use b's old report. */
START_TEST(an_old_report_is_not_used_after_the_primary_has_come_back)
{
    scene_set(THREE_AND_VOTERS, _i);
    rig->hosts[1].priority = 0;
    scene_start();
    rig->hosts[2].server.stalled = true;
    rig->writing = false;
    for (size_t voter = 3; voter < 6; voter++)
        cut(2, voter, 1);
    rig_link(rig, 1, 2)->delay = 4 * rig_timeout(rig);
    world_pause(rig->world, 0);
    rig_run(rig, 1.3);
    ck_assert_uint_gt(journaled(JOURNAL_DETACHED), 0);
    rig_resume_sidecar(rig, 0);
    rig->writing = true;
    rig_run(rig, 1);
    expect_writes();
    rig->hosts[2].server.stalled = false;
    lose_host(0);
    lose_host(1);
    for (size_t voter = 3; voter < 6; voter++)
        cut(2, voter, -1);
    expect_stuck(2, "--force");
}

START_TEST(a_winner_that_dies_at_once_leaves_no_laggard_in_charge)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig->hosts[2].server.stalled = true;
    rig_run(rig, 0.3);
    upon(JOURNAL_PROMOTED, lose_host);
    lose_host(0);
    expect_stuck(2, "hearsay failover s00 --to c --force");
    ck_assert_uint_eq(journaled(JOURNAL_PROMOTED), 2);
}

START_TEST(a_replica_catches_up_from_a_better_one_that_may_not_stand)
{
    scene_set(THREE, _i);
    rig->hosts[1].priority = 0;
    scene_start();
    rig->hosts[2].server.stalled = true;
    rig_run(rig, 0.3);
    server_crash(rig, 0);
    rig->hosts[2].server.stalled = false;
    ck_assert_uint_eq(expect_new_primary(0, 1), 2);
    expect_writes();
}

START_TEST(availability_stands_without_proof_after_the_delay)
{
    struct rig_plan plan = THREE_AND_VOTERS;
    plan.prefer = PREFER_AVAILABILITY;
    scene_open(plan, _i);
    lose_host(0);
    lose_host(1);
    rig_run(rig, 1.2);
    ck_assert_uint_eq(rig_primary(rig, 0), NO_HOST);
    ck_assert_uint_eq(expect_new_primary(0, 0.4), 2);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {an_exit_waits_for_no_timeout,
                            a_lost_host_is_replaced_after_one_timeout,
                            a_tie_is_refused_and_promptly_broken,
                            a_lasting_refusal_is_shown_and_spins_no_epoch,
                            an_empty_replica_never_wins_by_being_quick,
                            a_high_offset_in_another_history_is_not_eligible,
                            a_primary_that_cannot_receive_is_replaced,
                            a_hung_service_is_replaced_and_fenced_when_it_wakes,
                            an_old_report_is_not_used_after_the_primary_has_come_back,
                            a_winner_that_dies_at_once_leaves_no_laggard_in_charge,
                            a_replica_catches_up_from_a_better_one_that_may_not_stand,
                            availability_stands_without_proof_after_the_delay};
    return scene_suite("failover", tests, COUNT_OF(tests), 4);
}
