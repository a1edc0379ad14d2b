#include "core/base/text.h"
#include "drivers/process/process.h"
#include "hub/hub.h"
#include "suite.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define SHELL(script) ((const char *const[]){"sh", "-c", script, nullptr})

static struct event_base *loop;
static struct process *running;
static struct process_result result;
static char output[PROCESS_OUTPUT_SIZE];
static char progress[TEXT_SIZE];
static int calls;

static void set_up(void)
{
    loop = event_base_new();
    event_base_priority_init(loop, PRIORITY_COUNT);
}

static void tear_down(void)
{
    event_base_free(loop);
}

static void on_done(void *, const struct process_result *ended)
{
    result = *ended;
    text_copy(output, sizeof output, ended->output);
    calls++;
}

static void run(struct process_request request)
{
    request.done = on_done;
    running = process_start(loop, &request);
    ck_assert_int_eq(calls, 0);
    event_base_dispatch(loop);
    ck_assert_int_eq(calls, 1);
}

START_TEST(passes_environment_and_directory)
{
    setenv("KEPT", "kept", 1);
    setenv("REPLACED", "old", 1);
    run((struct process_request){.arguments = SHELL("echo \"$KEPT $REPLACED $(pwd)\""),
                                 .environment = (const char *const[]){"REPLACED=$(new); x", nullptr},
                                 .directory = "/"});
    ck_assert(result.succeeded);
    ck_assert_str_eq(output, "kept $(new); x /\n");
}

START_TEST(names_the_cause_of_a_failure)
{
    run((struct process_request){.arguments = SHELL("printf 'first\\nno \\377 disk\\n\\n' >&2; exit 3")});
    ck_assert(!result.succeeded);
    ck_assert_str_eq(result.summary, "exited with status 3: no ? disk");
}

START_TEST(reports_a_missing_program)
{
    run((struct process_request){.arguments = (const char *const[]){"/no/such/program", nullptr}});
    ck_assert_int_eq(result.end, PROCESS_NOT_STARTED);
    ck_assert_int_eq(result.code, ENOENT);
}

START_TEST(keeps_the_end_of_long_output)
{
    run((struct process_request){.arguments = SHELL("seq 100000")});
    ck_assert_str_eq(output + strlen(output) - 13, "99999\n100000\n");
}

START_TEST(passes_on_no_descriptor)
{
    ck_assert_int_eq(dup2(STDERR_FILENO, 77), 77);
    run((struct process_request){.arguments = SHELL("test ! -e /proc/self/fd/77")});
    ck_assert(result.succeeded);
}

static void on_progress(void *, const char *line)
{
    text_copy(progress, sizeof progress, line);
    process_signal(running, SIGKILL);
}

START_TEST(a_signal_reaches_the_whole_group)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run((struct process_request){.arguments = SHELL("sleep 1000 & echo $! >&2; wait"),
                                 .progress = on_progress});
    ck_assert_int_eq(result.end, PROCESS_SIGNALLED);
    int status;
    ck_assert_int_gt(waitpid((pid_t)strtol(progress, nullptr, 10), &status, 0), 0);
    ck_assert_int_eq(WTERMSIG(status), SIGKILL);
}

START_TEST(times_out)
{
    run((struct process_request){.arguments = SHELL("sleep 1000"), .timeout_ms = 20});
    ck_assert_int_eq(result.end, PROCESS_TIMED_OUT);
    ck_assert_str_eq(result.summary, "did not finish in 20 ms and was killed");
}

START_TEST(does_not_wait_for_a_background_child)
{
    run((struct process_request){.arguments = SHELL("sleep 1000 & echo $!")});
    ck_assert(result.succeeded);
    ck_assert_int_eq(kill((pid_t)strtol(output, nullptr, 10), SIGKILL), 0);
}

START_TEST(a_cancelled_process_is_never_reported)
{
    process_cancel(
        process_start(loop, &(struct process_request){.arguments = SHELL("sleep 1000"), .done = on_done}));
    event_base_dispatch(loop);
    ck_assert_int_eq(calls, 0);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("process");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, passes_environment_and_directory);
    tcase_add_test(tests, names_the_cause_of_a_failure);
    tcase_add_test(tests, reports_a_missing_program);
    tcase_add_test(tests, keeps_the_end_of_long_output);
    tcase_add_test(tests, passes_on_no_descriptor);
    tcase_add_test(tests, a_signal_reaches_the_whole_group);
    tcase_add_test(tests, times_out);
    tcase_add_test(tests, does_not_wait_for_a_background_child);
    tcase_add_test(tests, a_cancelled_process_is_never_reported);
    Suite *suite = suite_create("process");
    suite_add_tcase(suite, tests);
    return suite;
}
