/* What the driver reads and writes as text: history files, settings, connection strings and slot names. */
#include "drivers/postgres/conf.h"
#include "drivers/postgres/options.h"
#include "drivers/postgres/timeline.h"
#include "suite.h"

#include <stdlib.h>

#define TO_2 "1\t0/100\tno recovery target specified\n"
#define SIGNED(epoch) "# begun in Hearsay's epoch " #epoch "\n"

struct side {
    uint32_t number;
    const char *history;
    uint64_t offset;
};

static const struct {
    struct side ours, theirs;
    enum kinship kinship;
} KINSHIPS[] = {
    {{1, "", 0x80}, {1, "", 0x80}, KINSHIP_BEHIND},
    {{1, "", 0x81}, {1, "", 0x80}, KINSHIP_AHEAD},
    {{1, "", 0x100}, {2, TO_2, 0x200}, KINSHIP_BEHIND},
    {{1, "", 0x101}, {2, TO_2, 0x200}, KINSHIP_DIVERGED},
    {{2, TO_2, 0x110}, {1, "", 0x200}, KINSHIP_DIVERGED},
    {{2, TO_2, 0x110}, {3, TO_2, 0x200}, KINSHIP_DIVERGED},
    {{2, TO_2 SIGNED(5), 0x110}, {3, TO_2 SIGNED(5) "\n2\t1/0\tx\n" SIGNED(6), 1ULL << 33}, KINSHIP_BEHIND},
    {{2, TO_2, 0x110}, {2, TO_2 SIGNED(5), 0x200}, KINSHIP_BEHIND},
    {{2, TO_2 SIGNED(4), 0x110}, {2, TO_2 SIGNED(5), 0x200}, KINSHIP_CLASH},
    {{2, TO_2 SIGNED(4), 0x110}, {3, TO_2 SIGNED(5) "\n2\t0/180\tx\n", 0x200}, KINSHIP_CLASH},
    {{2, "1\t0/F0\tx\n", 0x110}, {2, TO_2, 0x200}, KINSHIP_CLASH},
};

static struct lineage parsed(uint32_t number, const char *history)
{
    struct lineage lineage = {};
    ck_assert(lineage_parse(&lineage, number, history));
    return lineage;
}

static struct position position_on(uint32_t number, const char *history)
{
    struct lineage lineage = parsed(number, history);
    struct position position = lineage_position(&lineage, 7, 0x200);
    lineage_fini(&lineage);
    return position;
}

START_TEST(kinship_follows_the_history_files)
{
    struct lineage ours = parsed(KINSHIPS[_i].ours.number, KINSHIPS[_i].ours.history);
    struct lineage theirs = parsed(KINSHIPS[_i].theirs.number, KINSHIPS[_i].theirs.history);
    ck_assert_int_eq(lineage_compare(&ours, KINSHIPS[_i].ours.offset, &theirs, KINSHIPS[_i].theirs.offset),
                     KINSHIPS[_i].kinship);
    lineage_fini(&ours);
    lineage_fini(&theirs);
}

START_TEST(a_history_is_a_timeline_and_its_fork)
{
    struct position child = position_on(2, TO_2);
    ck_assert_uint_eq(child.parent, position_on(1, "").history);
    ck_assert_uint_eq(child.fork, 0x100);
    ck_assert_uint_eq(child.history, position_on(2, TO_2 SIGNED(3)).history);
    ck_assert_uint_ne(child.history, position_on(2, "1\t0/108\tx\n").history);
}

START_TEST(a_malformed_history_is_refused)
{
    struct lineage lineage = {};
    ck_assert(!lineage_parse(&lineage, 2, "1 and nothing more\n"));
    lineage_fini(&lineage);
}

START_TEST(an_edit_keeps_every_other_line_and_settles)
{
    const struct parameter parameters[] = {{"port", "1"}, {"name", "it's\\\n"}, {"work_mem", nullptr}};
    char *once = conf_edit("# port = 2\n  PORT=3\r\nport_range = 4\nport 5\nwork_mem = '6MB'", parameters, 3);
    ck_assert_str_eq(once,
                     "# port = 2\nport = '1'\nport_range = 4\nwork_mem = '6MB'\nname = 'it''s\\\\\\n'\n");
    char *twice = conf_edit(once, parameters, 3);
    ck_assert_str_eq(twice, once);
    free(once);
    free(twice);
}

START_TEST(a_connection_string_quotes_its_values_and_holds_no_password)
{
    static const struct options OPTIONS = {.name = "a", .user = "o'neil\\", .password = "secret"};
    const struct target target = {"db.test:5432", {.count = 1, .endpoints = {{.ip = "10.0.0.1"}}}};
    struct conninfo standby = options_conninfo(&OPTIONS, &target, PURPOSE_STANDBY);
    ck_assert_ptr_nonnull(strstr(standby.text, "host='db.test' hostaddr='10.0.0.1' user='o\\'neil\\\\'"));
    ck_assert_ptr_nonnull(strstr(standby.text, "application_name='a'"));
    ck_assert_ptr_null(strstr(standby.text, "secret"));
    /* Or pg_basebackup's stream would count as the standby's confirmation. */
    struct conninfo clone = options_conninfo(&OPTIONS, &target, PURPOSE_REPLICATION);
    ck_assert_ptr_null(strstr(clone.text, "application_name='a'"));
}

START_TEST(members_that_differ_get_slots_that_differ)
{
    struct slot_name plain = slot_name_of("db_1");
    struct slot_name dashed = slot_name_of("DB-1");
    ck_assert_str_eq(plain.text, "hearsay_db_1");
    ck_assert_str_ne(dashed.text, plain.text);
    ck_assert_uint_eq(strspn(dashed.text, "abcdefghijklmnopqrstuvwxyz0123456789_"), strlen(dashed.text));
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("text");
    tcase_add_loop_test(tests, kinship_follows_the_history_files, 0, COUNT_OF(KINSHIPS));
    tcase_add_test(tests, a_history_is_a_timeline_and_its_fork);
    tcase_add_test(tests, a_malformed_history_is_refused);
    tcase_add_test(tests, an_edit_keeps_every_other_line_and_settles);
    tcase_add_test(tests, a_connection_string_quotes_its_values_and_holds_no_password);
    tcase_add_test(tests, members_that_differ_get_slots_that_differ);
    Suite *suite = suite_create("postgres");
    suite_add_tcase(suite, tests);
    return suite;
}
