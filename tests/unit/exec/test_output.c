#include "drivers/exec/output.h"
#include "suite.h"

static struct error error;

static bool observe(const char *output, struct observation *observation)
{
    char text[TEXT_SIZE];
    text_copy(text, sizeof text, output);
    struct report report;
    *observation = (struct observation){};
    return output_parse(text, &report, &error) && report_apply(&report, observation, &error);
}

START_TEST(a_role_alone_is_a_stateless_service)
{
    struct observation seen;
    ck_assert(observe("role=primary\n", &seen));
    ck_assert(seen.state == SERVICE_UP && seen.role == ROLE_PRIMARY && seen.stateless && seen.run_id);
}

START_TEST(spelling_makes_no_difference)
{
    struct observation clean, typed;
    ck_assert(observe("role=replica\nrun_id=r\nhistory=h\noffset=18446744073709551615\nlinked=no", &clean));
    ck_assert(observe("\xEF\xBB\xBFRole = REPLICA\r\n\r\n run_id=r\r\nhistory=h \r\n"
                      "offset=18446744073709551615\r\nlinked=False\r\n",
                      &typed));
    ck_assert(typed.role == ROLE_REPLICA && !typed.linked && !typed.stateless);
    ck_assert_uint_eq(typed.position.offset, UINT64_MAX);
    ck_assert_uint_eq(typed.position.history, clean.position.history);
    ck_assert_uint_eq(typed.run_id, clean.run_id);
}

START_TEST(an_exit_proves_nothing_while_the_role_is_held)
{
    struct observation seen;
    ck_assert(observe("state=down\nrole=primary", &seen));
    ck_assert_int_eq(seen.state, SERVICE_UNREACHABLE);
    ck_assert(observe("state=down", &seen));
    ck_assert_int_eq(seen.state, SERVICE_DOWN);
}

static const char *const mistakes[][2] = {
    {"", "role is missing"},
    {"role=master", "must be one of: primary replica detached"},
    {"role=primary\nrole=replica", "role is given twice"},
    {"role=primary\nofset=1", "unknown key \"ofset\""},
    {"role=primary\nOK\xff", "\"OK?\" is not key=value"},
    {"role=primary\noffset=", "whole number"},
    {"role=primary\noffset=-1", "whole number"},
    {"role=primary\noffset=1k", "whole number"},
    {"role=primary\noffset=18446744073709551616", "whole number"},
    {"role=primary\noffset=1\nhistory=h", "needs a run_id"},
};

START_TEST(a_mistake_is_named)
{
    struct observation seen;
    ck_assert(!observe(mistakes[_i][0], &seen));
    ck_assert_msg(strstr(error.text, mistakes[_i][1]), "%s", error.text);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("output");
    tcase_add_test(tests, a_role_alone_is_a_stateless_service);
    tcase_add_test(tests, spelling_makes_no_difference);
    tcase_add_test(tests, an_exit_proves_nothing_while_the_role_is_held);
    tcase_add_loop_test(tests, a_mistake_is_named, 0, COUNT_OF(mistakes));
    Suite *suite = suite_create("exec");
    suite_add_tcase(suite, tests);
    return suite;
}
