#include "suite.h"

#include "hub/hub_host.h"
#include "hub/log.h"
#include "hub/net.h"
#include "hub/task.h"

#include <event2/event.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct event_base *loop;
static struct hub *hub;
static char trace[TEXT_SIZE];
static struct subscription *victim;

static void on_update(void *name, const struct update *update)
{
    text_append(trace, sizeof trace, "%s:%s ", (const char *)name,
                update->history ? update->history->entry.text : update->name);
    hub_unsubscribe(victim);
    victim = nullptr;
}

static void answer_at_once(void *, const struct command *command)
{
    hub_answer(hub, &(struct outcome){.id = command->id, .text = command->shard});
    hub_changed(hub, &(struct change){CHANGE_SHARD, command->shard});
}

static void on_done(void *, const struct outcome *outcome)
{
    text_append(trace, sizeof trace, "done:%s ", outcome->text);
}

static const char *turn(void)
{
    trace[0] = '\0';
    event_base_loop(loop, EVLOOP_NONBLOCK);
    return trace;
}

static void set_up(void)
{
    log_configure(SEVERITY_ERROR, false);
    loop = task_loop_new();
    hub = hub_new(&(struct hub_host){.loop = loop, .cluster_name = "shop", .command = answer_at_once});
    hub_subscribe(hub, on_update, "1");
}

static void tear_down(void)
{
    hub_free(hub);
    event_base_free(loop);
}

START_TEST(a_turns_changes_are_told_once_and_a_callback_may_unsubscribe_anyone)
{
    victim = hub_subscribe(hub, on_update, "2");
    hub_subscribe(hub, on_update, "3");
    hub_changed(hub, &(struct change){CHANGE_MEMBER, "a"});
    hub_changed(hub, &(struct change){CHANGE_MEMBER, "b"});
    hub_changed(hub, &(struct change){CHANGE_MEMBER, "a"});
    ck_assert_str_eq(trace, "");
    ck_assert_str_eq(turn(), "1:a 3:a 1:b 3:b ");
    ck_assert_str_eq(turn(), "");
}

START_TEST(an_answer_follows_the_changes_unless_it_is_abandoned)
{
    hub_command(hub, &(struct command){.shard = "x"}, on_done, nullptr);
    hub_abandon(hub_command(hub, &(struct command){.shard = "y"}, on_done, nullptr));
    ck_assert_str_eq(trace, "");
    ck_assert_str_eq(turn(), "1:x 1:y done:x ");
}

START_TEST(the_history_carries_on_and_is_bounded)
{
    struct journal_entry entry = {JOURNAL_STARTED, "", "", 0, "old"};
    hub_restore(hub, &(struct history_entry){41, 0, entry});
    entry.text = "new";
    ck_assert_uint_eq(hub_record(hub, &entry)->sequence, 42);
    ck_assert_str_eq(turn(), "1:new ");
    for (int i = 0; i < HISTORY_MAX; i++)
        hub_record(hub, &entry);
    ck_assert_uint_eq(hub_history_count(hub), HISTORY_MAX);
    ck_assert_uint_eq(hub_history_at(hub, 0)->sequence, 43);
}

START_TEST(problems_are_replaced_by_topic_and_counters_are_sorted)
{
    hub_set_problem(hub, "disk", "full");
    hub_set_problem(hub, "file", "wrong");
    hub_set_problem(hub, "file", "still wrong");
    hub_set_problem(hub, "disk", nullptr);
    ck_assert_uint_eq(hub_problem_count(hub), 1);
    ck_assert_str_eq(hub_problem_at(hub, 0), "still wrong");

    struct counter *last = hub_counter(hub, "z", "", "kind", "2");
    hub_counter(hub, "z", "", "kind", "1");
    hub_counter(hub, "a", "", nullptr, nullptr);
    ck_assert_ptr_eq(hub_counter(hub, "z", "", "kind", "2"), last);
    ck_assert_ptr_eq(hub_counter_at(hub, 2), last);
    ck_assert_str_eq(hub_counter_at(hub, 0)->name, "a");
}

static void on_resolved(void *, const struct resolved *resolved)
{
    if (resolved->count == 0)
        text_append(trace, sizeof trace, "%s", resolved->error.text);
    else
        text_append(trace, sizeof trace, "%s %u, ", resolved->endpoints[0].ip, resolved->endpoints[0].port);
}

START_TEST(numeric_addresses_resolve_within_the_turn)
{
    net_resolve(loop, "[::1]:7400", on_resolved, nullptr);
    net_cancel(net_resolve(loop, "127.0.0.2:1", on_resolved, nullptr));
    net_resolve(loop, "127.0.0.1:2", on_resolved, nullptr);
    net_resolve(loop, "127.0.0.1", on_resolved, nullptr);
    ck_assert_str_eq(trace, "");
    ck_assert_ptr_eq(strstr(turn(), "::1 7400, 127.0.0.1 2, "), trace);
    ck_assert_ptr_nonnull(strstr(trace, "\"127.0.0.1\""));
}

START_TEST(a_socket_file_is_private_and_replaced_only_when_abandoned)
{
    char address[ADDRESS_SIZE];
    text_format(address, sizeof address, "unix:/tmp/hearsay-hub-%d", getpid());
    const char *path = strchr(address, '/');
    struct error error;
    int first = net_listen(address, &error);
    struct stat status;
    ck_assert(stat(path, &status) == 0 && (status.st_mode & 077) == 0);
    ck_assert_int_eq(net_listen(address, &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "already in use"));
    close(first);
    ck_assert_int_ge(net_listen(address, &error), 0);
    unlink(path);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("hub");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_turns_changes_are_told_once_and_a_callback_may_unsubscribe_anyone);
    tcase_add_test(tests, an_answer_follows_the_changes_unless_it_is_abandoned);
    tcase_add_test(tests, the_history_carries_on_and_is_bounded);
    tcase_add_test(tests, problems_are_replaced_by_topic_and_counters_are_sorted);
    tcase_add_test(tests, numeric_addresses_resolve_within_the_turn);
    tcase_add_test(tests, a_socket_file_is_private_and_replaced_only_when_abandoned);
    Suite *suite = suite_create("hub");
    suite_add_tcase(suite, tests);
    return suite;
}
