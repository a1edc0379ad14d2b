/* Buses on real sockets. Each test has loopback addresses of its own, made from its process ID. */
#include "suite.h"

#include "bus/bus.h"
#include "hub/hub_host.h"
#include "hub/log.h"
#include "hub/task.h"

#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct station {
    struct identity self;
    struct hub *hub;
    struct bus *bus;
    bool echoes;
    size_t received;
    uint64_t heard_generation;
    size_t refusals;
    char turned_away[TEXT_SIZE];
};

static struct event_base *loop;
static struct station a, b, c;

#define RUN_UNTIL(condition) \
    while (!(condition))     \
    event_base_loop(loop, EVLOOP_ONCE)

/* The payload is a field that no message defines, so it is carried along unread. */
static void queue(struct station *from, const char *address, member_id to, size_t size)
{
    static uint8_t payload[FRAME_SIZE_MAX];
    size_t at = 0;
    for (size_t rest = size; at == 0 || rest > 0; rest >>= 7)
        payload[at++] = (uint8_t)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.base.n_unknown_fields = 1;
    message.base.unknown_fields =
        &(ProtobufCMessageUnknownField){1000, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, at + size, payload};
    if (address)
        bus_send(from->bus, address, to, &message);
    else
        bus_survey(from->bus, &message);
}

static void say(struct station *from, const struct station *to)
{
    queue(from, to ? to->self.address : nullptr, NOBODY, 1);
    bus_flush(from->bus);
}

static void on_message(void *context, const struct sender *from, const bus_message *message)
{
    struct station *station = context;
    station->received++;
    station->heard_generation = from->generation;
    if (station->echoes) {
        bus_send(station->bus, from->address, from->id, message);
        bus_flush(station->bus);
    }
}

static void on_refused(void *context, const char *)
{
    ((struct station *)context)->refusals++;
}

static void on_turned_away(void *context, const char *address, const char *cause)
{
    text_format(((struct station *)context)->turned_away, TEXT_SIZE, "%s: %s", address, cause);
}

static void start(struct station *station)
{
    loop = loop ? loop : task_loop_new();
    station->hub = hub_new(&(struct hub_host){.loop = loop, .cluster_name = station->self.cluster});
    struct error error;
    station->bus = bus_new(loop, station->hub, &station->self, station->self.address,
                           &(struct bus_handler){on_message, on_refused, on_turned_away, station}, &error);
    ck_assert_msg(station->bus, "%s", error.text);
}

/* Forks now, as nng cannot be used in a child once it has started. The child starts at SIGCONT. */
static pid_t prepare_echo_process(struct station *station)
{
    pid_t child = fork();
    if (child > 0) {
        waitpid(child, nullptr, WUNTRACED);
        return child;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    raise(SIGSTOP);
    station->echoes = true;
    start(station);
    say(station, &a);
    _exit(event_base_dispatch(loop));
}

static uint64_t counted(struct station *station, const char *name, const char *value)
{
    return hub_counter(station->hub, name, "", "", value)->count;
}

static void set_up(void)
{
    log_configure(SEVERITY_ERROR, false);
    struct station *stations[] = {&a, &b, &c};
    int pid = getpid();
    for (int i = 0; i < 3; i++) {
        struct identity *self = &stations[i]->self;
        *self = (struct identity){.cluster = "shop", .id = (member_id)i + 1, .generation = 1, .key_count = 1};
        text_format(self->address, ADDRESS_SIZE, "127.%d.%d.%d:%d", 128 + (pid >> 16), pid >> 8 & 0xff,
                    pid & 0xff, 17400 + 2 * i);
    }
}

START_TEST(first_messages_wait_for_the_link_and_share_a_frame)
{
    start(&a);
    start(&b);
    b.echoes = true;
    say(&a, &b);
    RUN_UNTIL(a.received == 1);
    uint64_t frames = counted(&a, "hearsay_bus_frames_total", "sent");
    for (int i = 0; i < 50; i++)
        queue(&a, b.self.address, b.self.id, 100);
    bus_flush(a.bus);
    ck_assert_uint_eq(counted(&a, "hearsay_bus_frames_total", "sent"), frames + 1);
    RUN_UNTIL(b.received == 51);
}

START_TEST(large_batches_are_split_and_the_wrong_receiver_gets_nothing)
{
    start(&a);
    start(&b);
    say(&a, &b);
    RUN_UNTIL(b.received == 1);
    queue(&a, b.self.address, c.self.id, 1);
    queue(&a, b.self.address, b.self.id, BATCH_SIZE_MAX);
    for (int i = 0; i < 3; i++)
        queue(&a, b.self.address, b.self.id, BATCH_SIZE_MAX - 16);
    bus_flush(a.bus);
    ck_assert_uint_eq(counted(&a, "hearsay_bus_unsent_messages_total", nullptr), 2);
    RUN_UNTIL(b.received == 4);
}

START_TEST(surveys_arrive_before_and_after_the_survey_socket_connects)
{
    start(&a);
    start(&b);
    start(&c);
    bus_set_audience(a.bus, (const char *[]){b.self.address, c.self.address}, 2);
    bool by_survey = false;
    for (size_t sent = 1; !by_survey; sent++) {
        uint64_t before = counted(&b, "hearsay_bus_bytes_total", "received");
        say(&a, nullptr);
        RUN_UNTIL(b.received >= sent && c.received >= sent);
        /* Only a survey with two slots has this size. */
        by_survey = counted(&b, "hearsay_bus_bytes_total", "received") - before == 145;
    }
    size_t before = c.received;
    bus_set_audience(a.bus, (const char *[]){b.self.address}, 1);
    b.received = 0;
    say(&a, nullptr);
    say(&a, &c);
    RUN_UNTIL(b.received == 1 && c.received > before);
    ck_assert_uint_eq(c.received, before + 1);
}

START_TEST(a_crash_is_a_refusal_and_a_restart_is_answered)
{
    pid_t first = prepare_echo_process(&b);
    b.self.generation++;
    pid_t second = prepare_echo_process(&b);
    start(&a);
    say(&a, &b);
    RUN_UNTIL(a.refusals == 1);
    kill(first, SIGCONT);
    RUN_UNTIL(a.received == 1);
    say(&a, &b);
    RUN_UNTIL(a.received == 2);
    kill(first, SIGKILL);
    RUN_UNTIL(a.refusals == 2);
    waitpid(first, nullptr, 0);
    kill(second, SIGCONT);
    RUN_UNTIL(a.heard_generation == 2);
    say(&a, &b);
    RUN_UNTIL(a.received == 4);
    kill(second, SIGKILL);
}

START_TEST(a_redial_loses_nothing_on_the_way_to_a_frozen_member)
{
    pid_t child = prepare_echo_process(&b);
    start(&a);
    kill(child, SIGCONT);
    RUN_UNTIL(a.received == 1);
    say(&a, &b);
    RUN_UNTIL(a.received == 2);
    kill(child, SIGSTOP);
    waitpid(child, nullptr, WUNTRACED);
    bus_redial(a.bus, b.self.address);
    say(&a, &b);
    kill(child, SIGCONT);
    RUN_UNTIL(a.received >= 3);
    ck_assert_uint_eq(a.refusals, 0);
    kill(child, SIGKILL);
}

START_TEST(both_sides_name_a_stranger)
{
    static const char *const causes[] = {"has a different cluster key", "belongs to the cluster"};
    if (_i == 0)
        b.self.keys[0].bytes[0] = 1;
    else
        text_copy(b.self.cluster, NAME_SIZE, "bank");
    start(&a);
    start(&b);
    say(&a, &b);
    RUN_UNTIL(a.turned_away[0]);
    ck_assert_ptr_eq(strstr(a.turned_away, b.self.address), a.turned_away);
    ck_assert_ptr_nonnull(strstr(a.turned_away, causes[_i]));
    ck_assert_ptr_nonnull(strstr(hub_problem_at(a.hub, 0), causes[_i]));
    ck_assert_ptr_nonnull(strstr(hub_problem_at(b.hub, 0), a.self.address));
    ck_assert_uint_eq(b.received, 0);
}

START_TEST(a_taken_port_is_named)
{
    start(&a);
    struct error error;
    ck_assert_ptr_null(bus_new(loop, a.hub, &b.self, a.self.address, &(struct bus_handler){}, &error));
    ck_assert_ptr_nonnull(strstr(error.text, a.self.address));
    ck_assert_ptr_nonnull(strstr(error.text, "already in use"));
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("links");
    tcase_add_checked_fixture(tests, set_up, nullptr);
    tcase_add_test(tests, first_messages_wait_for_the_link_and_share_a_frame);
    tcase_add_test(tests, large_batches_are_split_and_the_wrong_receiver_gets_nothing);
    tcase_add_test(tests, surveys_arrive_before_and_after_the_survey_socket_connects);
    tcase_add_test(tests, a_crash_is_a_refusal_and_a_restart_is_answered);
    tcase_add_test(tests, a_redial_loses_nothing_on_the_way_to_a_frozen_member);
    tcase_add_loop_test(tests, both_sides_name_a_stranger, 0, 2);
    tcase_add_test(tests, a_taken_port_is_named);
    Suite *suite = suite_create("bus");
    suite_add_tcase(suite, tests);
    return suite;
}
