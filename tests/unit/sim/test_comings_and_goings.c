#include "scene.h"

#include <stdlib.h>
#include <string.h>

static enum member_status own_status(const struct crowd *crowd, size_t host)
{
    return view_self(world_node(crowd->world, host))->status;
}

START_TEST(a_forgotten_member_stays_forgotten_and_is_told)
{
    struct crowd *crowd = formed(8, _i);
    world_crash(crowd->world, 6);
    crowd->hosts[7].side = 1;
    ck_assert_int_eq(ask(crowd, 3, (struct command){COMMAND_FORGET, .member = "m3"}), OUTCOME_REFUSED);
    ck_assert_int_eq(ask(crowd, 3, (struct command){COMMAND_FORGET, .member = "m7"}), OUTCOME_DONE);
    ck_assert(sees_gone(crowd, 3, 7));
    AWAIT(crowd, sees_gone, 7, 20 * WORLD_MS);
    world_run_for(crowd->world, SECONDS(60));
    /* Only their disks now remember the departure, and m6's remembers the member. */
    for (size_t host = 0; host < 6; host++)
        world_crash(crowd->world, host);
    for (size_t host = 7; host-- > 0;)
        world_start(crowd->world, host);
    crowd->hosts[7].side = 0;
    world_run_for(crowd->world, SECONDS(5));
    AWAIT(crowd, sees_gone, 7, 0);
    for (int run = 0; run < 2; run++) {
        ck_assert_int_eq(own_status(crowd, 7), STATUS_REMOVED);
        ck_assert_ptr_nonnull(strstr(problem_of(crowd, 7), "forgotten"));
        world_crash(crowd->world, 7);
        world_start(crowd->world, 7);
    }
    world_wipe(crowd->world, 7);
    world_start(crowd->world, 7);
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(1));
    crowd_free(crowd);
}
END_TEST

START_TEST(leaving_and_a_planned_stop_raise_no_alarm)
{
    struct crowd *crowd = formed(20, _i);
    ck_assert_int_eq(ask(crowd, 8, (struct command){.kind = COMMAND_LEAVE}), OUTCOME_DONE);
    ck_assert_int_eq(own_status(crowd, 8), STATUS_LEFT);
    ck_assert_int_eq(ask(crowd, 9, (struct command){.kind = COMMAND_SHUT_DOWN}), OUTCOME_DONE);
    world_run_for(crowd->world, 5 * WORLD_MS);
    world_crash(crowd->world, 8);
    world_crash(crowd->world, 9);
    world_run_for(crowd->world, SECONDS(5));
    AWAIT(crowd, sees_gone, 8, 0);
    ck_assert_int_eq(crowd_view(crowd, 15, 9)->status, STATUS_HIBERNATING);
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_PFAIL) + journaled(crowd, JOURNAL_MEMBER_FAIL), 0);
    world_start(crowd->world, 9);
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(1));
    ck_assert_int_eq(crowd_view(crowd, 15, 9)->status, STATUS_NORMAL);
    crowd_free(crowd);
}
END_TEST

static enum outcome_code join(struct crowd *crowd, size_t host, const char *address)
{
    return ask(crowd, host, (struct command){COMMAND_JOIN, .address = address});
}

START_TEST(a_join_says_what_went_wrong_or_shows_the_cluster)
{
    struct crowd *crowd = crowd_new(6, 1);
    crowd->hosts[5].uncharted = true;
    form(crowd, 5);
    world_crash(crowd->world, 4);
    world_start(crowd->world, 5);
    ck_assert_int_eq(join(crowd, 5, "nonsense"), OUTCOME_INVALID);
    ck_assert_int_eq(join(crowd, 5, crowd->hosts[5].address), OUTCOME_INVALID);
    ck_assert_int_eq(join(crowd, 5, crowd->hosts[4].address), OUTCOME_UNAVAILABLE);
    ck_assert_int_eq(join(crowd, 5, "silent:7400"), OUTCOME_TIMED_OUT);
    ck_assert_int_eq(join(crowd, 5, crowd->hosts[3].address), OUTCOME_DONE);
    ck_assert_uint_eq(view_member_count(world_node(crowd->world, 5)), 6);
    AWAIT(crowd, crowd_sees_everyone, 0, 100 * WORLD_MS);
    crowd_free(crowd);
}
END_TEST

START_TEST(a_duplicate_name_is_refused_until_its_holder_dies)
{
    struct crowd *crowd = crowd_new(7, (uint64_t)_i);
    form(crowd, 6);
    text_copy(crowd->hosts[6].name, NAME_SIZE, "m4");
    world_start(crowd->world, 6);
    world_run_for(crowd->world, SECONDS(20));
    ck_assert_ptr_nonnull(strstr(problem_of(crowd, 6), crowd->hosts[4].address));
    ck_assert_int_eq(join(crowd, 6, crowd->hosts[4].address), OUTCOME_REFUSED);
    ck_assert_uint_eq(crowd->hosts[0].journaled[JOURNAL_MEMBER_REFUSED], 1);
    ck_assert_uint_eq(crowd->hosts[6].journaled[JOURNAL_MEMBER_REFUSED], 1);
    ck_assert_uint_eq(crowd_count(crowd, crowd_sees_alive, 4), 6);
    ck_assert_uint_eq(journaled(crowd, JOURNAL_MEMBER_PFAIL), 0);
    world_crash(crowd->world, 4);
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(2));
    ck_assert_ptr_null(strstr(problem_of(crowd, 6), "refuses"));
    crowd_free(crowd);
}
END_TEST

START_TEST(a_member_with_unreadable_settings_is_refused_on_both_sides)
{
    struct crowd *crowd = crowd_new(5, 1);
    form(crowd, 4);
    text_copy(crowd->hosts[4].name, NAME_SIZE, "m\xff");
    world_start(crowd->world, 4);
    world_run_for(crowd->world, SECONDS(3));
    ck_assert_ptr_nonnull(strstr(problem_of(crowd, 4), "UTF-8"));
    ck_assert_uint_eq(crowd->hosts[0].journaled[JOURNAL_MEMBER_REFUSED], 1);
    ck_assert_uint_eq(view_member_count(world_node(crowd->world, 0)), 4);
    crowd_free(crowd);
}
END_TEST

/* They come fifty at a time, under new names; every other one leaves, and the rest just die. */
START_TEST(thousands_of_short_lived_ids_leave_frames_and_state_bounded)
{
    enum {
        STAYING = 20,
        PASSING = 50,
        VISITS = 5000
    };
    const char *full = getenv("HEARSAY_CROWD");
    struct crowd *crowd = crowd_new(STAYING + PASSING, 1);
    form(crowd, STAYING);
    for (int visit = 0; visit < (full ? VISITS : VISITS / 8); visit += PASSING) {
        for (size_t host = STAYING; host < crowd->size; host++) {
            text_format(crowd->hosts[host].name, NAME_SIZE, "v%d.%zu", visit, host);
            world_start(crowd->world, host);
        }
        world_run_for(crowd->world, 600 * WORLD_MS);
        for (size_t host = STAYING; host < crowd->size; host += 2)
            crowd_command(crowd, host, (struct command){.kind = COMMAND_LEAVE});
        world_run_for(crowd->world, 20 * WORLD_MS);
        for (size_t host = STAYING; host < crowd->size; host++)
            world_wipe(crowd->world, host);
        world_run_for(crowd->world, SECONDS(3));
    }
    world_run_for(crowd->world, SECONDS(30));
    uint64_t sent = world_traffic(crowd->world, 5)->wire_bytes;
    world_run_for(crowd->world, SECONDS(10));
    ck_assert_uint_le((world_traffic(crowd->world, 5)->wire_bytes - sent) / 10, 3000);
    ck_assert_uint_le(view_member_count(world_node(crowd->world, 5)), STAYING + 256);
    ck_assert_uint_le(world_stored_bytes(crowd->world, 5), 110 * 1024L);
    ck_assert_uint_le(largest_message(crowd), 64 * 1024L);
    AWAIT(crowd, crowd_sees_everyone, 0, 0);
    crowd_free(crowd);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("comings and goings");
    tcase_add_loop_test(tests, a_forgotten_member_stays_forgotten_and_is_told, 0, 3);
    tcase_add_loop_test(tests, leaving_and_a_planned_stop_raise_no_alarm, 0, 3);
    tcase_add_test(tests, a_join_says_what_went_wrong_or_shows_the_cluster);
    tcase_add_loop_test(tests, a_duplicate_name_is_refused_until_its_holder_dies, 0, 3);
    tcase_add_test(tests, a_member_with_unreadable_settings_is_refused_on_both_sides);
    tcase_add_test(tests, thousands_of_short_lived_ids_leave_frames_and_state_bounded);
    Suite *suite = suite_create("comings and goings");
    suite_add_tcase(suite, tests);
    return suite;
}
