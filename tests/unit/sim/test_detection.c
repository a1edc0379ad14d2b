#include "core/base/memory.h"
#include "scene.h"

#include <stdlib.h>
#include <string.h>

START_TEST(a_kill_is_known_to_all_in_a_few_round_trips)
{
    struct crowd *crowd = formed(_i % 2 ? 40 : 3, _i);
    size_t victim = (size_t)_i % crowd->size;
    world_crash(crowd->world, victim);
    AWAIT(crowd, crowd_sees_failed, victim, 10 * WORLD_MS);
    world_start(crowd->world, victim);
    AWAIT(crowd, crowd_sees_everyone, 0, 200 * WORLD_MS);
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_FAIL), crowd->size - 1);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_freeze_takes_one_timeout_and_its_victim_accuses_nobody)
{
    struct crowd *crowd = crowd_new(30, (uint64_t)_i);
    crowd->config.detector = _i % 2 ? DETECTOR_PHI : DETECTOR_TIMEOUT;
    form(crowd, crowd->size);
    size_t victim = (size_t)_i;
    world_pause(crowd->world, victim);
    world_run_for(crowd->world, 500 * WORLD_MS);
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_PFAIL), 0);
    AWAIT(crowd, crowd_sees_failed, victim, 520 * WORLD_MS);
    world_run_for(crowd->world, SECONDS(30));
    world_resume(crowd->world, victim);
    AWAIT(crowd, crowd_sees_alive, victim, 20 * WORLD_MS);
    world_run_for(crowd->world, SECONDS(3));
    ck_assert_uint_eq(crowd->hosts[victim].journaled[JOURNAL_MEMBER_PFAIL], 0);
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_FAIL), crowd->size - 1);
    crowd_free(crowd);
}
END_TEST

static void forbid_failure_of_the_healthy(struct crowd *, size_t host, const struct effect *effect)
{
    if (effect->kind != EFFECT_JOURNAL || effect->journal->kind != JOURNAL_MEMBER_FAIL)
        return;
    const char *name = effect->journal->member;
    ck_assert_msg(name[strlen(name) - 1] == '0', "m%zu marked the healthy %s", host, name);
}

START_TEST(starved_members_get_no_healthy_one_marked_failed)
{
    struct crowd *crowd = formed(100, _i);
    struct rng *rng = world_rng(crowd->world);
    crowd->observe = forbid_failure_of_the_healthy;
    for (int turn = 0; turn < 200; turn++) {
        size_t host = 10 * rng_below(rng, 10);
        if (world_state(crowd->world, host) == HOST_PAUSED)
            world_resume(crowd->world, host);
        else
            world_pause(crowd->world, host);
        world_run_for(crowd->world, rng_between(rng, 0, 200 * WORLD_MS));
    }
    ck_assert_uint_gt(journaled(crowd, JOURNAL_MEMBER_FAIL), 0);
    crowd_free(crowd);
}
END_TEST

static bool in_touch(const struct crowd *crowd, size_t host)
{
    struct cluster_view view;
    view_cluster(world_node(crowd->world, host), &view);
    return view.in_touch;
}

START_TEST(a_minority_only_suspects_and_knows_that_it_is_cut_off)
{
    struct crowd *crowd = formed(5, _i);
    crowd->hosts[2].side = crowd->hosts[3].side = 1;
    world_run_for(crowd->world, SECONDS(5));
    ck_assert_int_eq(crowd_view(crowd, 2, 0)->health, HEALTH_PFAIL);
    ck_assert_int_eq(crowd_view(crowd, 0, 2)->health, HEALTH_FAIL);
    ck_assert_uint_eq(crowd->hosts[2].journaled[JOURNAL_MEMBER_FAIL], 0);
    ck_assert(in_touch(crowd, 0) && in_touch(crowd, 4) && !in_touch(crowd, 2) && !in_touch(crowd, 3));
    const struct node *node = world_node(crowd->world, 2);
    ck_assert_double_gt(view_member_phi(node, crowd_view(crowd, 2, 0), world_clock(crowd->world, 2)), 8);
    ck_assert_double_lt(view_member_phi(node, crowd_view(crowd, 2, 3), world_clock(crowd->world, 2)), 1);
    crowd->hosts[2].side = crowd->hosts[3].side = 0;
    AWAIT(crowd, crowd_sees_alive, 2, 333 * WORLD_MS);
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(2));
    crowd_free(crowd);
}
END_TEST

START_TEST(loss_marks_nobody_failed)
{
    struct crowd *crowd = formed(20, _i);
    crowd->weather.loss = 0.15;
    world_run_for(crowd->world, SECONDS(120));
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_FAIL), 0);
    crowd_free(crowd);
}
END_TEST

static void forbid_seeing_the_dead_alive(struct crowd *crowd, size_t host, const struct effect *effect)
{
    if (effect->kind == EFFECT_CHANGE)
        ck_assert(!crowd_sees_alive(crowd, host, 5));
}

START_TEST(a_newcomer_never_shows_a_dead_member_alive)
{
    struct crowd *crowd = crowd_new(10, (uint64_t)_i);
    form(crowd, 9);
    world_crash(crowd->world, 5);
    AWAIT(crowd, crowd_sees_failed, 5, SECONDS(1));
    crowd->observe = forbid_seeing_the_dead_alive;
    world_start(crowd->world, 9);
    AWAIT(crowd, crowd_sees_failed, 5, SECONDS(1));
    /* Nor does one that remembers it from before a restart. */
    world_run_for(crowd->world, SECONDS(1));
    world_crash(crowd->world, 9);
    world_start(crowd->world, 9);
    ck_assert_int_eq(crowd_view(crowd, 9, 5)->health, HEALTH_PFAIL);
    AWAIT(crowd, crowd_sees_failed, 5, SECONDS(1));
    crowd_free(crowd);
}
END_TEST

static void count_redials(struct crowd *crowd, size_t host, const struct effect *effect)
{
    size_t *redials = crowd->context;
    redials[host] += effect->kind == EFFECT_REDIAL;
}

/* HEARSAY_CROWD=2000 runs it at full size. */
START_TEST(a_quarter_dying_at_once_leaves_frames_and_redials_capped)
{
    const char *wanted = getenv("HEARSAY_CROWD");
    struct crowd *crowd = crowd_new(wanted ? strtoul(wanted, nullptr, 10) : 300, 1);
    for (size_t host = 0; host < crowd->size; host++)
        world_start(crowd->world, host);
    world_run_for(crowd->world, SECONDS(4));
    size_t *redials = crowd->context = memory_new(crowd->size, sizeof *redials);
    crowd->observe = count_redials;
    for (size_t host = 3; host < crowd->size; host += 4)
        world_pause(crowd->world, host);
    world_run_for(crowd->world, SECONDS(10));
    for (size_t host = 3; host < crowd->size; host += 4)
        AWAIT(crowd, crowd_sees_failed, host, 0);
    for (size_t host = 0; host < crowd->size; host++)
        ck_assert_uint_le(redials[host], host < CROWD_VOTERS ? 10 * 128 : 40);
    ck_assert_uint_le(largest_message(crowd), 64 * 1024L);
    ck_assert_uint_eq(crowd->hosts[0].journaled[JOURNAL_MEMBER_FAIL], crowd->size / 4);
    free(redials);
    crowd_free(crowd);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("detection");
    tcase_add_loop_test(tests, a_kill_is_known_to_all_in_a_few_round_trips, 0, 8);
    tcase_add_loop_test(tests, a_freeze_takes_one_timeout_and_its_victim_accuses_nobody, 0, 6);
    tcase_add_loop_test(tests, starved_members_get_no_healthy_one_marked_failed, 0, 2);
    tcase_add_loop_test(tests, a_minority_only_suspects_and_knows_that_it_is_cut_off, 0, 4);
    tcase_add_test(tests, loss_marks_nobody_failed);
    tcase_add_loop_test(tests, a_newcomer_never_shows_a_dead_member_alive, 0, 4);
    tcase_add_test(tests, a_quarter_dying_at_once_leaves_frames_and_redials_capped);
    Suite *suite = suite_create("detection");
    suite_add_tcase(suite, tests);
    return suite;
}
