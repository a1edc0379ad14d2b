#include "client/cli/invocation.h"
#include "suite.h"

#include <stdlib.h>
#include <string.h>

static struct invocation invocation;
static char line[TEXT_SIZE];

static int parse(const char *text)
{
    char *words[16] = {"hearsay"};
    int count = 1;
    text_copy(line, sizeof line, text);
    for (char *rest = line; rest;)
        words[count++] = strsep(&rest, " ");
    return invocation_parse(&invocation, count, words);
}

static void tear_down(void)
{
    invocation_fini(&invocation);
}

static const char *const orders[] = {
    "switchover cache --to b --json",    "switchover --to=b --json cache",
    "--json --to b switchover cache",    "--to a switchover cache --json --to b",
    "switchover --to b --json -- cache",
};

START_TEST(options_may_come_anywhere)
{
    setenv("POSIXLY_CORRECT", "1", true);
    ck_assert_int_eq(parse(orders[_i]), EXIT_DONE);
    ck_assert_str_eq(invocation.command->name, "switchover");
    ck_assert_uint_eq(invocation.argument_count, 1);
    ck_assert_str_eq(argument(&invocation, 0), "cache");
    ck_assert_str_eq(option_text(&invocation, "to"), "b");
    ck_assert(invocation.json);
}
END_TEST

static const char *const misuses[] = {
    "statu",
    "config",
    "config put",
    "config check",
    "status now",
    "status --to b",
    "status -x",
    "status --x",
    "pause a b",
    "status --json=yes",
    "switchover",
    "switchover a --to",
    "switchover a --to=",
};

START_TEST(misuse_is_refused)
{
    ck_assert_int_eq(parse(misuses[_i]), EXIT_USAGE);
}
END_TEST

START_TEST(an_option_overrides_its_variable)
{
    setenv("HEARSAY_ADDR", "unix:/from-variable", true);
    setenv("HEARSAY_TIMEOUT", "1.5s", true);
    setenv("HEARSAY_CA_FILE", "", true);
    ck_assert_int_eq(parse("status --addr unix:/from-option"), EXIT_DONE);
    uint32_t timeout_ms = 0;
    ck_assert(option_span(&invocation, "timeout", &timeout_ms));
    ck_assert_uint_eq(timeout_ms, 1500);
    ck_assert_str_eq(option_text(&invocation, "addr"), "unix:/from-option");
    ck_assert_ptr_null(option_text(&invocation, "ca-file"));
}
END_TEST

static void assert_agree(const struct option_spec *these, const struct option_spec *those)
{
    for (const struct option_spec *a = these; a && a->name; a++)
        for (const struct option_spec *b = those; b && b->name; b++)
            if (strcmp(a->name, b->name) == 0)
                ck_assert_msg(!a->value == !b->value && those != common_options, "--%s", a->name);
}

START_TEST(options_of_one_name_agree)
{
    for (const struct command_spec *command = commands; command->name; command++) {
        assert_agree(command->options, common_options);
        for (const struct command_spec *other = commands; other->name; other++)
            assert_agree(command->options, other->options);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("parse");
    TCase *tests = tcase_create("parse");
    tcase_add_checked_fixture(tests, nullptr, tear_down);
    tcase_add_loop_test(tests, options_may_come_anywhere, 0, COUNT_OF(orders));
    tcase_add_loop_test(tests, misuse_is_refused, 0, COUNT_OF(misuses));
    tcase_add_test(tests, an_option_overrides_its_variable);
    tcase_add_test(tests, options_of_one_name_agree);
    suite_add_tcase(suite, tests);
    return suite;
}
