#include "drivers/app/app.h"
#include "hub/clock.h"
#include "hub/task.h"
#include "suite.h"

#include <event2/event.h>

enum {
    LONG_MS = 3600 * 1000,
    SHORT_MS = 1000,
    OWN_START_MS = 5000
};

struct application {
    struct app_stream stream;
    struct app_report report;
    struct assignment assignment;
    bool dismissed;
};

static struct event_base *loop;
static struct driver *driver;
static struct observation seen;
static struct order order;
static struct error error;

static void on_observed(void *, const struct observation *observation)
{
    seen = *observation;
}

static void on_assigned(struct app_stream *stream, const struct assignment *assignment)
{
    ((struct application *)stream)->assignment = *assignment;
}

static void on_dismissed(struct app_stream *stream)
{
    ((struct application *)stream)->dismissed = true;
}

static struct application application(const char *run_id)
{
    return (struct application){
        .stream = {on_assigned, on_dismissed},
        .report = {.service = {.state = SERVICE_UP, .run_id = run_id}, .own_now_ms = OWN_START_MS}};
}

static void start(duration_ms node_timeout_ms)
{
    loop = task_loop_new();
    driver = app_driver_new(&(struct driver_host){.loop = loop, .observed = on_observed}, nullptr, &error);
    driver->operations->configure(
        driver, nullptr,
        &(struct driver_limits){.node_timeout_ms = node_timeout_ms, .service_timeout_ms = LONG_MS});
}

static void stop(void)
{
    driver->operations->free(driver);
    event_base_free(loop);
}

static enum app_verdict report(struct application *from)
{
    enum app_verdict verdict = app_report(app_of(driver), &from->stream, &from->report, &error);
    event_base_loop(loop, EVLOOP_NONBLOCK);
    return verdict;
}

static void carry_out(struct application *from)
{
    from->report.obeyed = from->assignment.serial;
    if (from->assignment.role != ROLE_UNTOUCHED)
        from->report.own_lease_end_ms = from->assignment.own_lease_end_ms;
    ck_assert_int_eq(report(from), APP_ACCEPTED);
}

static void close_stream(struct application *from)
{
    app_stream_closed(app_of(driver), &from->stream);
    event_base_loop(loop, EVLOOP_NONBLOCK);
}

static void give(enum role role, duration_ms lease_ms)
{
    order = (struct order){.serial = order.serial + 1,
                           .role = role,
                           .run_id = seen.run_id,
                           .lease_expiry = clock_now() + lease_ms};
    driver->operations->obey(driver, &order);
    event_base_loop(loop, EVLOOP_NONBLOCK);
}

/* One that still holds an earlier sidecar's lease need not wait for that to run out. */
static void resume_leading(struct application *leader, duration_ms lease_ms)
{
    leader->report.own_lease_end_ms = OWN_START_MS + 1;
    report(leader);
    give(ROLE_PRIMARY, lease_ms);
    carry_out(leader);
    ck_assert_int_eq(seen.role, ROLE_PRIMARY);
    ck_assert_uint_eq(seen.obeyed, order.serial);
}

START_TEST(a_lease_counts_from_the_applications_reading_and_allows_for_drift)
{
    start(LONG_MS);
    struct application one = application("one");
    resume_leading(&one, LONG_MS / 2);
    ck_assert(seen.stateless);
    ck_assert_int_le(one.assignment.own_lease_end_ms, OWN_START_MS + LONG_MS / 2 * 99 / 100);
    ck_assert_int_gt(one.assignment.own_lease_end_ms, OWN_START_MS + LONG_MS / 4);
    stop();
}

START_TEST(a_lapsed_order_grants_nothing)
{
    start(LONG_MS);
    struct application one = application("one");
    resume_leading(&one, LONG_MS);
    give(ROLE_PRIMARY, -1);
    ck_assert_int_eq(one.assignment.role, ROLE_UNTOUCHED);
    ck_assert_int_eq(one.assignment.own_lease_end_ms, 0);
    stop();
}

START_TEST(only_the_holders_word_fences_early)
{
    start(LONG_MS);
    struct application one = application("one");
    resume_leading(&one, LONG_MS);
    give(ROLE_DETACHED, 0);
    report(&one);
    ck_assert_uint_eq(seen.obeyed, 0);
    one.report.obeyed = one.assignment.serial; /* but it keeps its lease */
    report(&one);
    ck_assert_uint_eq(seen.obeyed, 0);
    carry_out(&one);
    ck_assert_uint_eq(seen.obeyed, order.serial);
    ck_assert_int_eq(seen.role, ROLE_DETACHED);
    stop();
}

START_TEST(a_closed_stream_is_fenced_when_its_lease_has_run_out)
{
    start(SHORT_MS);
    struct application one = application("one");
    resume_leading(&one, LONG_MS);
    instant_ms granted_after = clock_now();
    report(&one);
    close_stream(&one);
    ck_assert_int_eq(seen.state, SERVICE_UNREACHABLE);
    give(ROLE_DETACHED, 0);
    while (seen.obeyed != order.serial)
        event_base_loop(loop, EVLOOP_ONCE);
    ck_assert_int_ge(clock_now() - granted_after, one.assignment.own_lease_end_ms - OWN_START_MS);
    stop();
}

/* Once with a lease from this sidecar outstanding, and once just after a restart. */
START_TEST(a_new_run_counts_for_nothing_while_an_old_one_may_lead)
{
    start(LONG_MS);
    struct application one = application("one"), two = application("two");
    if (_i == 0) {
        resume_leading(&one, LONG_MS);
        ck_assert_int_eq(report(&two), APP_OCCUPIED);
        close_stream(&one);
    }
    uint64_t old_run = seen.run_id;
    ck_assert_int_eq(report(&two), APP_ACCEPTED);
    ck_assert_uint_eq(seen.run_id, old_run);
    ck_assert_int_ne(seen.state, SERVICE_UP);
    give(ROLE_DETACHED, 0);
    carry_out(&two);
    ck_assert_uint_eq(seen.obeyed, 0);
    give(ROLE_PRIMARY, LONG_MS);
    ck_assert_int_eq(two.assignment.own_lease_end_ms, 0);
    two.report.service.state = SERVICE_DOWN;
    report(&two);
    ck_assert_int_ne(seen.state, SERVICE_DOWN);
    stop();
}

START_TEST(a_leaders_last_word_frees_its_successor)
{
    start(LONG_MS);
    struct application one = application("one"), two = application("two");
    resume_leading(&one, LONG_MS);
    one.report.service.state = SERVICE_DOWN;
    report(&one);
    ck_assert(one.dismissed);
    ck_assert_int_eq(seen.state, SERVICE_DOWN);
    report(&two);
    ck_assert_int_eq(two.assignment.role, ROLE_UNTOUCHED);
    give(ROLE_PRIMARY, LONG_MS);
    ck_assert_int_eq(two.assignment.role, ROLE_PRIMARY);
    stop();
}

START_TEST(a_lease_from_before_the_timeout_was_lowered_is_waited_out)
{
    start(0);
    order = (struct order){.serial = 1, .earlier_lease_expiry = clock_now() + LONG_MS};
    driver->operations->obey(driver, &order);
    struct application stranger = application("new");
    report(&stranger);
    ck_assert_int_eq(seen.state, SERVICE_UNKNOWN);
    stop();
}
END_TEST

START_TEST(a_report_that_cannot_be_trusted_is_refused)
{
    start(LONG_MS);
    struct application one = application("one");
    report(&one);
    struct app_report good = one.report, bad[] = {good, good, good, good, good};
    bad[0].service.run_id = "";
    bad[1].service.run_id = "two";
    bad[2].own_now_ms--;
    bad[3].own_now_ms = INT64_MAX;
    bad[4].service.has_position = true;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        one.report = bad[i];
        ck_assert_int_eq(report(&one), APP_INVALID);
    }
    stop();
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("leases");
    tcase_add_test(tests, a_lease_counts_from_the_applications_reading_and_allows_for_drift);
    tcase_add_test(tests, a_lapsed_order_grants_nothing);
    tcase_add_test(tests, only_the_holders_word_fences_early);
    tcase_add_test(tests, a_closed_stream_is_fenced_when_its_lease_has_run_out);
    tcase_add_loop_test(tests, a_new_run_counts_for_nothing_while_an_old_one_may_lead, 0, 2);
    tcase_add_test(tests, a_leaders_last_word_frees_its_successor);
    tcase_add_test(tests, a_lease_from_before_the_timeout_was_lowered_is_waited_out);
    tcase_add_test(tests, a_report_that_cannot_be_trusted_is_refused);
    Suite *suite = suite_create("app");
    suite_add_tcase(suite, tests);
    return suite;
}
