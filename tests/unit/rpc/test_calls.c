#include "grpc/reflection/v1/reflection.pb-c.h"
#include "suite.h"
#include "toy.h"

#include <string.h>

static struct peer *peer;

static void set_up(void)
{
    struct rpc_limits limits = rig_patient_limits();
    toy_start(&limits, nullptr);
    peer = peer_new();
}

static void assert_serves(const char *name)
{
    struct exchange *exchange = toy_get(peer, name, nullptr);
    const Hearsay__V1__GetMemberResponse *reply =
        exchange_read(exchange, &hearsay__v1__get_member_response__descriptor);
    ck_assert_int_eq(exchange->status, HEARSAY_OK);
    ck_assert(strcmp(reply->member->name, name) == 0);
}

START_TEST(a_call_is_answered_whatever_its_size)
{
    static const size_t sizes[] = {0, 1, 16370, 16384, 65535, 1000000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_serves(toy_text(sizes[i]));
}
END_TEST

START_TEST(a_request_may_arrive_a_byte_at_a_time)
{
    static const char bytes[] = "\0\0\0\0\4\12\2ab";
    struct exchange *exchange = exchange_open(peer, MEMBERSHIP "GetMember", nullptr);
    for (size_t i = 0; i < sizeof bytes - 1; i++) {
        exchange_write(exchange, bytes + i, 1);
        rig_settle();
    }
    exchange_half_close(exchange);
    const Hearsay__V1__GetMemberResponse *reply =
        exchange_read(exchange, &hearsay__v1__get_member_response__descriptor);
    ck_assert_str_eq(reply->member->name, "ab");
}
END_TEST

START_TEST(an_error_keeps_its_text_as_text)
{
    struct exchange *exchange = toy_get(peer, "!50% é\r\nx: y ", nullptr);
    ck_assert_int_eq(exchange->status, HEARSAY_NOT_FOUND);
    ck_assert_str_eq(exchange->message, "!50%25 %C3%A9%0D%0Ax: y%20");
}
END_TEST

#define BODY(text) text, sizeof(text) - 1

static const struct {
    const char *body;
    size_t size;
    int status;
} bad_bodies[] = {
    {BODY(""), HEARSAY_UNIMPLEMENTED},
    {BODY("\0\0\0\0\0\0\0\0\0\0"), HEARSAY_UNIMPLEMENTED},
    {BODY("\1\0\0\0\0"), HEARSAY_UNIMPLEMENTED},
    {BODY("\0\0\0"), HEARSAY_INTERNAL},
    {BODY("\0\0\0\0\4\12"), HEARSAY_INTERNAL},
    {BODY("\0\0\0\0\2\12\7"), HEARSAY_INTERNAL},
    {BODY("\0\0\20\0\1"), HEARSAY_RESOURCE_EXHAUSTED},
    {BODY("\0\377\377\377\377"), HEARSAY_RESOURCE_EXHAUSTED},
    {BODY("\0\0\0\0\4\12\2a\377"), HEARSAY_INVALID_ARGUMENT},
    {BODY("\0\0\0\0\4\12\2a\0"), HEARSAY_INVALID_ARGUMENT},
};

START_TEST(a_bad_body_fails_its_call_alone)
{
    struct exchange *exchange = exchange_open(peer, MEMBERSHIP "GetMember", nullptr);
    exchange_write(exchange, bad_bodies[_i].body, bad_bodies[_i].size);
    exchange_half_close(exchange);
    ck_assert_int_eq(exchange->status, bad_bodies[_i].status);
    ck_assert(exchange->closed);
    assert_serves("next");
}
END_TEST

START_TEST(bad_headers_fail_their_call_alone)
{
    ck_assert_int_eq(toy_get(peer, "a", HEADERS(":method", "PUT"))->http_status, 405);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("content-type", "application/grpc+json"))->http_status, 415);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("content-type", "application/grpc+proto"))->status,
                     HEARSAY_OK);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS(":path", MEMBERSHIP "Forget"))->status,
                     HEARSAY_UNIMPLEMENTED);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("grpc-timeout", "soon"))->status, HEARSAY_INTERNAL);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("grpc-timeout", "0m"))->status, HEARSAY_DEADLINE_EXCEEDED);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("x-big", toy_text(20000)))->status,
                     HEARSAY_RESOURCE_EXHAUSTED);
    assert_serves("next");
}
END_TEST

START_TEST(a_refused_call_frees_its_stream_though_the_client_sends_on)
{
    struct exchange *exchange = exchange_open(peer, "/no/Such", nullptr);
    rig_settle();
    ck_assert_int_eq(exchange->status, HEARSAY_UNIMPLEMENTED);
    ck_assert(exchange->closed);
}
END_TEST

START_TEST(a_kept_call_is_closed_once_however_it_ends)
{
    struct exchange *finished = toy_watch(peer, nullptr);
    struct exchange *cancelled = toy_watch(peer, nullptr);
    toy_watch(peer, nullptr);
    toy_send(&toy_kept[0], 10);
    rpc_finish(toy_kept[0].call);
    toy_send(&toy_kept[0], 10);
    ck_assert_int_eq(toy_kept[0].closings, 0);
    exchange_cancel(cancelled);
    ck_assert_int_eq(finished->status, HEARSAY_OK);
    ck_assert_ptr_nonnull(exchange_read(finished, &hearsay__v1__watch_members_response__descriptor));
    ck_assert_ptr_null(exchange_read(finished, &hearsay__v1__watch_members_response__descriptor));
    ck_assert_int_eq(toy_kept[1].closings, 1);
    ck_assert_int_eq(toy_kept[2].closings, 0);
    rpc_server_free(rig.server);
    rig.server = nullptr;
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(toy_kept[i].closings, 1);
}
END_TEST

START_TEST(the_server_ends_a_call_at_its_deadline)
{
    struct exchange *exchange = toy_join(peer, HEADERS("grpc-timeout", "20m"));
    rig_run_until(&exchange->closed);
    ck_assert_int_eq(exchange->status, HEARSAY_DEADLINE_EXCEEDED);
    ck_assert(toy_kept_count == 0 || toy_kept[0].closings == 1);
}
END_TEST

START_TEST(a_stream_gets_each_message_in_order_then_ends)
{
    enum {
        COUNT = 5000
    };
    Grpc__Reflection__V1__ServerReflectionRequest request =
        GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__INIT;
    struct exchange *exchange = exchange_open(peer, ECHO, nullptr);
    for (size_t i = 0; i < COUNT; i++) {
        request.host = toy_text(i % 50);
        exchange_send(exchange, &request.base);
    }
    rig_settle();
    for (size_t i = 0; i < COUNT; i++) {
        const Grpc__Reflection__V1__ServerReflectionResponse *reply =
            exchange_read(exchange, &grpc__reflection__v1__server_reflection_response__descriptor);
        if (!reply || strlen(reply->valid_host) != i % 50)
            ck_abort_msg("reply %zu is wrong", i);
    }
    ck_assert(!exchange->closed);
    exchange_half_close(exchange);
    ck_assert_int_eq(exchange->status, HEARSAY_OK);
}
END_TEST

START_TEST(a_service_hears_when_its_backlog_has_left)
{
    peer->stingy = true;
    toy_watch(peer, nullptr);
    toy_send(&toy_kept[0], 200000);
    rig_settle();
    ck_assert_uint_gt(rpc_backlog(toy_kept[0].call), 100000);
    ck_assert_int_eq(toy_kept[0].drainings, 0);
    peer_relent(peer);
    rig_settle();
    ck_assert_uint_eq(rpc_backlog(toy_kept[0].call), 0);
    ck_assert_int_eq(toy_kept[0].drainings, 1);
}
END_TEST

START_TEST(shutdown_ends_streams_and_lets_calls_finish)
{
    struct exchange *watch = toy_watch(peer, nullptr);
    struct exchange *join = toy_join(peer, nullptr);
    rig_shut_down();
    rig_settle();
    ck_assert_int_eq(watch->status, HEARSAY_UNAVAILABLE);
    ck_assert(peer->told_to_go && !join->closed && !rig.stopped);
    rpc_reply(toy_kept[1].call, arena_message(&rig.arena, &hearsay__v1__join_response__descriptor));
    rig_settle();
    ck_assert_int_eq(join->status, HEARSAY_OK);
    ck_assert(peer->hung_up && rig.stopped);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("calls");
    TCase *cases = tcase_create("calls");
    tcase_add_checked_fixture(cases, set_up, rig_stop);
    tcase_add_test(cases, a_call_is_answered_whatever_its_size);
    tcase_add_test(cases, a_request_may_arrive_a_byte_at_a_time);
    tcase_add_test(cases, an_error_keeps_its_text_as_text);
    tcase_add_loop_test(cases, a_bad_body_fails_its_call_alone, 0, COUNT_OF(bad_bodies));
    tcase_add_test(cases, bad_headers_fail_their_call_alone);
    tcase_add_test(cases, a_refused_call_frees_its_stream_though_the_client_sends_on);
    tcase_add_test(cases, a_kept_call_is_closed_once_however_it_ends);
    tcase_add_test(cases, the_server_ends_a_call_at_its_deadline);
    tcase_add_test(cases, a_stream_gets_each_message_in_order_then_ends);
    tcase_add_test(cases, a_service_hears_when_its_backlog_has_left);
    tcase_add_test(cases, shutdown_ends_streams_and_lets_calls_finish);
    suite_add_tcase(suite, cases);
    return suite;
}
