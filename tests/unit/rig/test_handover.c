/* A switchover from a to b that is interrupted at its worst moments. */
#include "scene.h"

enum {
    OLD,
    HEIR,
    THIRD
};

static void begin_switchover(int seed, enum journal_kind moment, void (*interrupt)(size_t host))
{
    scene_open(THREE, seed);
    upon(moment, interrupt);
    rig_command(rig, THIRD, (struct command){.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"});
}

static void restart_now(void *context, uint64_t host)
{
    (void)context;
    world_crash(rig->world, host);
    rig_start_sidecar(rig, host);
}

static void slow_every_disk(size_t host)
{
    (void)host;
    for (size_t i = 0; i < rig->host_count; i++)
        rig->hosts[i].disk_delay = rig_timeout(rig) / 4;
}

START_TEST(writes_wait_for_no_disk)
{
    begin_switchover(_i, JOURNAL_SWITCHOVER_STARTED, slow_every_disk);
    while (rig->hosts[OLD].server.role == ROLE_PRIMARY && rig->answered_command != rig->last_command)
        world_run_for(rig->world, 10);
    ck_assert_uint_eq(expect_new_primary(OLD, 0.03), HEIR);
    expect_healthy();
    ck_assert_uint_eq(seen_by(THIRD).epoch, 2);
}

static void cut_heir_off(size_t host)
{
    (void)host;
    rig_isolate(rig, HEIR, 1);
}

START_TEST(an_heir_that_is_cut_off_confirms_nothing_and_keeps_its_epoch_to_itself)
{
    begin_switchover(_i, JOURNAL_ELECTED, cut_heir_off);
    ck_assert_uint_eq(expect_new_primary(OLD, 0.1), HEIR);
    uint64_t confirmed = rig->shards[0].confirmed_count;
    rig_run(rig, 0.5);
    ck_assert_uint_eq(rig->shards[0].confirmed_count, confirmed);
    ck_assert_uint_ge(seen_by(expect_new_primary(HEIR, 1)).epoch, 3);
    expect_writes();
}

START_TEST(an_heir_that_never_hears_leaves_every_write_with_the_next_primary)
{
    begin_switchover(_i, JOURNAL_RESIGNED, cut_heir_off);
    rig_run(rig, 0.5);
    ck_assert_uint_eq(rig_primary(rig, 0), NO_HOST);
    ck_assert(rig_run_until(rig, 1, rig_serving));
    ck_assert(server_holds(rig, rig->hosts[rig_primary(rig, 0)].server.end, rig->shards[0].handed_over));
}

static void restart_heir(size_t host)
{
    (void)host;
    world_after(rig->world, 0, restart_now, NULL, HEIR);
}

START_TEST(a_restarted_heir_is_elected_or_does_not_lead)
{
    begin_switchover(_i, JOURNAL_RESIGNED, restart_heir);
    rig_run(rig, 0.5);
    ck_assert_uint_eq(rig_primary(rig, 0), NO_HOST);
    expect_healthy();
    ck_assert_uint_ne(rig_primary(rig, 0), OLD);
    ck_assert_uint_ge(seen_by(THIRD).epoch, 3);
}

static void forget_the_word(size_t host)
{
    rig_link(rig, OLD, THIRD)->bus_cut = 0;
    cut_heir_off(host);
    world_after(rig->world, 0, restart_now, NULL, OLD);
}

static void tell_only_the_heir(size_t host)
{
    (void)host;
    rig_link(rig, OLD, THIRD)->bus_cut = 1;
    upon(JOURNAL_ELECTED, forget_the_word);
}

START_TEST(a_primary_that_forgets_its_word_waits_out_the_lease)
{
    begin_switchover(_i, JOURNAL_RESIGNED, tell_only_the_heir);
    ck_assert_uint_eq(expect_new_primary(OLD, 0.1), HEIR);
    rig_run(rig, 0.5);
    ck_assert_int_eq(rig->hosts[OLD].server.role, ROLE_DETACHED);
    expect_new_primary(HEIR, 2);
    expect_writes();
}

START_TEST(a_primary_resumes_after_a_switchover_that_was_given_up)
{
    scene_open(THREE, _i);
    rig->hosts[HEIR].server.stalled = true;
    rig_run(rig, 0.1);
    struct command switchover = {.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"};
    ck_assert_int_eq(rig_call(rig, THIRD, switchover), OUTCOME_REFUSED);
    rig_run(rig, 0.5);
    restart_now(NULL, OLD);
    expect_writes();
    rig_run(rig, 2);
    ck_assert_uint_eq(seen_by(THIRD).epoch, 1);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {writes_wait_for_no_disk,
                            an_heir_that_is_cut_off_confirms_nothing_and_keeps_its_epoch_to_itself,
                            an_heir_that_never_hears_leaves_every_write_with_the_next_primary,
                            a_restarted_heir_is_elected_or_does_not_lead,
                            a_primary_that_forgets_its_word_waits_out_the_lease,
                            a_primary_resumes_after_a_switchover_that_was_given_up};
    return scene_suite("handover", tests, COUNT_OF(tests), 4);
}
