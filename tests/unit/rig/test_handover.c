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

static void restart_now(void *, uint64_t host)
{
    world_crash(rig->world, host);
    rig_start_sidecar(rig, host);
}

static void slow_every_disk(size_t)
{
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

static void cut_heir_off(size_t)
{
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

static void restart_heir(size_t)
{
    world_after(rig->world, 0, restart_now, nullptr, HEIR);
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
    world_after(rig->world, 0, restart_now, nullptr, OLD);
}

static void tell_only_the_heir(size_t)
{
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
    restart_now(nullptr, OLD);
    expect_writes();
    rig_run(rig, 2);
    ck_assert_uint_eq(seen_by(THIRD).epoch, 1);
}

static void apply_timeout(duration_ms timeout_ms, uint64_t base_version)
{
    struct cluster_config config = rig->config;
    config.node_timeout_ms = timeout_ms;
    struct command apply = {.kind = COMMAND_APPLY_CONFIG, .config = &config, .base_version = base_version};
    ck_assert_int_eq(rig_call(rig, OLD, apply), OUTCOME_DONE);
    rig_run(rig, 0.5);
}

static void restart_the_first_heir(size_t host)
{
    rig_isolate(rig, host, 1);
    for (size_t other = 0; other < rig->host_count; other++)
        rig_link(rig, HEIR, other)->bus_cut = other == host;
    world_after(rig->world, 0, restart_now, nullptr, HEIR);
}

static void tell_only_the_third(size_t host)
{
    for (size_t other = 0; other < rig->host_count; other++)
        rig_link(rig, host, other)->bus_cut = other != THIRD;
    upon(JOURNAL_ELECTED, restart_the_first_heir);
}

/* b never made the long promises, so after a restart it would not know to wait them out. */
START_TEST(a_lease_from_a_longer_timeout_is_not_passed_on)
{
    scene_open(THREE_AND_VOTERS, _i);
    rig_isolate(rig, HEIR, 1);
    apply_timeout(30000, 1);
    apply_timeout(1000, 2);
    rig_isolate(rig, HEIR, -1);
    expect_healthy();
    struct command switchover = {.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"};
    ck_assert_int_eq(rig_call(rig, OLD, switchover), OUTCOME_DONE);
    upon(JOURNAL_RESIGNED, tell_only_the_third);
    switchover.member = "c";
    rig_command(rig, OLD, switchover);
    ck_assert_uint_eq(expect_new_primary(HEIR, 0.2), THIRD);
    expect_new_primary(THIRD, 40);
}

static bool heir_fenced(const struct rig *cluster)
{
    return cluster->hosts[HEIR].driver.order.role == ROLE_DETACHED;
}

START_TEST(an_heir_is_fenced_in_the_epoch_that_it_led)
{
    begin_switchover(_i, JOURNAL_ELECTED, cut_heir_off);
    ck_assert_uint_eq(expect_new_primary(OLD, 0.1), HEIR);
    uint64_t led = rig->hosts[HEIR].driver.order.epoch;
    ck_assert(rig_run_until(rig, 1, heir_fenced));
    ck_assert_uint_eq(rig->hosts[HEIR].driver.order.epoch, led);
}

START_TEST(writes_go_on_until_a_restarted_heir_has_seen_its_service)
{
    scene_open(THREE, _i);
    rig->writing = false;
    rig_run(rig, 0.5);
    server_freeze(rig, HEIR, true);
    restart_now(nullptr, HEIR);
    rig_run(rig, 0.3);
    rig_command(rig, THIRD, (struct command){.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"});
    rig_run(rig, 0.5);
    ck_assert_uint_eq(rig_primary(rig, 0), OLD);
    server_freeze(rig, HEIR, false);
    ck_assert_uint_eq(expect_new_primary(OLD, 0.5), HEIR);
}

static bool old_quiesced(const struct rig *cluster)
{
    return cluster->hosts[OLD].server.role == ROLE_QUIESCED;
}

/* Leaves the shard paused between the old primary's last write and the heir's first. */
static void pause_in_the_middle(int seed)
{
    scene_open(THREE, seed);
    rig->hosts[HEIR].server.stalled = true;
    rig_run(rig, 0.1);
    rig_command(rig, THIRD, (struct command){.kind = COMMAND_SWITCHOVER, .shard = "s00", .member = "b"});
    ck_assert(rig_run_until(rig, 0.5, old_quiesced));
    rig->writing = rig->hosts[HEIR].server.stalled = false;
    server_freeze(rig, OLD, true);
    rig->hosts[HEIR].server.end = rig->hosts[OLD].server.end;
    rig_run(rig, 0.1);
    ck_assert_int_eq(rig->hosts[OLD].driver.order.role, ROLE_DETACHED);
    ck_assert_int_eq(rig_call(rig, THIRD, (struct command){.kind = COMMAND_PAUSE, .shard = "s00"}),
                     OUTCOME_DONE);
    server_freeze(rig, OLD, false);
    rig_run(rig, 0.2);
}

START_TEST(a_primary_made_by_hand_in_a_paused_handover_keeps_its_writes)
{
    size_t chosen = _i % 2 ? OLD : THIRD;
    pause_in_the_middle(_i);
    rig->hosts[chosen].server.end = rig->hosts[OLD].server.end;
    server_obey(rig, chosen, &(struct order){.role = ROLE_DONOR});
    rig->hosts[chosen].server.end.offset += 10;
    struct write written = rig->hosts[chosen].server.end;
    rig_run(rig, _i < 2 ? 0 : 3); /* the inherited lease is still good, or long over */
    rig_command(rig, THIRD, (struct command){.kind = COMMAND_RESUME, .shard = "s00"});
    expect_healthy();
    ck_assert(server_holds(rig, rig->hosts[rig_primary(rig, 0)].server.end, written));
}

START_TEST(a_resume_does_not_wait_for_a_forgotten_heir)
{
    pause_in_the_middle(_i);
    lose_host(HEIR);
    rig_run(rig, 3);
    ck_assert_int_eq(rig_call(rig, THIRD, (struct command){.kind = COMMAND_FORGET, .member = "b"}),
                     OUTCOME_DONE);
    rig_command(rig, THIRD, (struct command){.kind = COMMAND_RESUME, .shard = "s00"});
    ck_assert(rig_run_until(rig, 3, rig_serving));
}

Suite *test_suite(void)
{
    const TTest *tests[] = {writes_wait_for_no_disk,
                            an_heir_that_is_cut_off_confirms_nothing_and_keeps_its_epoch_to_itself,
                            an_heir_that_never_hears_leaves_every_write_with_the_next_primary,
                            a_restarted_heir_is_elected_or_does_not_lead,
                            a_primary_that_forgets_its_word_waits_out_the_lease,
                            a_primary_resumes_after_a_switchover_that_was_given_up,
                            a_lease_from_a_longer_timeout_is_not_passed_on,
                            an_heir_is_fenced_in_the_epoch_that_it_led,
                            writes_go_on_until_a_restarted_heir_has_seen_its_service,
                            a_primary_made_by_hand_in_a_paused_handover_keeps_its_writes,
                            a_resume_does_not_wait_for_a_forgotten_heir};
    return scene_suite("handover", tests, COUNT_OF(tests), 4);
}
