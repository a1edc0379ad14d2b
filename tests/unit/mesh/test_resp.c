#include "mesh/sentinel/resp.h"
#include "suite.h"

#include <stdlib.h>

static struct resp_request request;
static struct error error;

static enum resp_result parse(const char *text, size_t size)
{
    return resp_parse((struct bytes){(const uint8_t *)text, size}, &request, &error);
}

static const char *const pings[] = {"*2\r\n$4\r\nPiNG\r\n$2\r\nhi\r\n", "ping hi\n", " PING \t hi \r\n"};

START_TEST(a_request_is_complete_at_its_last_byte_and_not_before)
{
    char two[128];
    text_format(two, sizeof two, "%s%s", pings[_i], pings[_i]);
    size_t size = strlen(pings[_i]);
    for (size_t part = 0; part < size; part++)
        ck_assert_int_eq(parse(two, part), RESP_INCOMPLETE);
    ck_assert_int_eq(parse(two, 2 * size), RESP_COMPLETE);
    ck_assert_uint_eq(request.size, size);
    ck_assert(request.count == 2 && resp_word_is(request.words[0], "ping") &&
              resp_word_is(request.words[1], "hi"));
}

static const char *const malformed[] = {
    "*-1\r\n", "*\r\n", "*1\n", "*129", "*1\r\n:1\r\n", "*1\r\n$99999", "*1\r\n$1\r\nab", "*0000000000000",
};

START_TEST(a_malformed_request_is_refused_without_waiting_for_more)
{
    ck_assert_int_eq(parse(malformed[_i], strlen(malformed[_i])), RESP_MALFORMED);
}

START_TEST(a_line_with_no_end_is_refused_at_the_limit)
{
    static char line[RESP_REQUEST_SIZE_MAX];
    memset(line, 'x', sizeof line);
    ck_assert_int_eq(parse(line, sizeof line - 1), RESP_INCOMPLETE);
    ck_assert_int_eq(parse(line, sizeof line), RESP_MALFORMED);
}

START_TEST(quoted_text_cannot_start_another_reply)
{
    static const char expected[] = "-ERR a  +OK\r\n";
    struct resp_output out = {};
    resp_line(&(struct resp_writer){&out, false}, "-ERR %s", "a\r\n+OK");
    ck_assert_uint_eq(out.size, strlen(expected));
    ck_assert_mem_eq(out.data, expected, out.size);
    free(out.data);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("resp");
    TCase *tests = tcase_create("resp");
    tcase_add_loop_test(tests, a_request_is_complete_at_its_last_byte_and_not_before, 0, COUNT_OF(pings));
    tcase_add_loop_test(tests, a_malformed_request_is_refused_without_waiting_for_more, 0,
                        COUNT_OF(malformed));
    tcase_add_test(tests, a_line_with_no_end_is_refused_at_the_limit);
    tcase_add_test(tests, quoted_text_cannot_start_another_reply);
    suite_add_tcase(suite, tests);
    return suite;
}
