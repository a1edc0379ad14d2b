#include "rpc/transport/transport.h"
#include "suite.h"
#include "toy.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>

static struct rpc_limits limits;

static void set_up(void)
{
    limits = rig_patient_limits();
}

static void tear_down(void)
{
    for (size_t i = 0; i < rig.peer_count; i++)
        bufferevent_flush(rig.peers[i]->stream, EV_WRITE, BEV_FINISHED);
    rig_settle();
    ck_assert_uint_eq(rig.server->connection_count, 0);
    ck_assert_uint_eq(rig.server->call_count, 0);
    ck_assert_uint_eq(rig.server->held, 0);
    rig_stop();
}

static struct peer *stingy_peer(void)
{
    struct peer *peer = peer_new();
    peer->stingy = true;
    return peer;
}

START_TEST(a_stream_is_cut_off_when_its_backlog_is_too_long)
{
    limits.backlog_size = 100000;
    toy_start(&limits, nullptr);
    struct exchange *watch = toy_watch(stingy_peer(), nullptr);
    size_t sent = 0;
    for (; toy_kept[0].call; sent += 10000) {
        toy_send(&toy_kept[0], 10000);
        rig_settle();
    }
    ck_assert_uint_eq(watch->reset_code, NGHTTP2_ENHANCE_YOUR_CALM);
    ck_assert(sent > limits.backlog_size && sent < 2 * limits.backlog_size);
}
END_TEST

START_TEST(a_stream_is_cut_off_when_its_backlog_stands_still)
{
    limits.sweep_ms = 2;
    limits.stall_sweeps = 5;
    toy_start(&limits, nullptr);
    struct peer *peer = stingy_peer();
    struct exchange *quiet = toy_watch(peer, nullptr);
    struct exchange *stalled = toy_watch(peer, nullptr);
    struct exchange *unfinished = exchange_open(peer, MEMBERSHIP "GetMember", nullptr);
    toy_send(&toy_kept[1], 100000);
    rig_run_until(&stalled->closed);
    rig_run_until(&unfinished->closed);
    ck_assert_uint_eq(stalled->reset_code, NGHTTP2_ENHANCE_YOUR_CALM);
    ck_assert_int_eq(unfinished->status, HEARSAY_RESOURCE_EXHAUSTED);
    ck_assert(!quiet->closed);
}
END_TEST

START_TEST(the_client_that_holds_most_memory_pays)
{
    limits.held_size = 1000000;
    toy_start(&limits, nullptr);
    struct exchange *greedy = toy_watch(stingy_peer(), nullptr);
    struct exchange *modest = toy_watch(stingy_peer(), nullptr);
    toy_send(&toy_kept[0], 900000);
    toy_send(&toy_kept[1], 200000);
    rig_settle();
    ck_assert_uint_eq(greedy->reset_code, NGHTTP2_ENHANCE_YOUR_CALM);
    ck_assert(!modest->closed);
}
END_TEST

START_TEST(unfinished_requests_count_as_memory)
{
    limits.held_size = 1000000;
    toy_start(&limits, nullptr);
    struct peer *peer = peer_new();
    for (int i = 0; i < 8; i++) {
        struct exchange *exchange = exchange_open(peer, MEMBERSHIP "GetMember", nullptr);
        exchange_write(exchange, "\0\0\17\0\0", 5);
        exchange_write(exchange, toy_text(300000), 300000);
        rig_settle();
        ck_assert_uint_le(rig.server->held, limits.held_size);
    }
    ck_assert_int_eq(peer->exchanges[0].status, HEARSAY_RESOURCE_EXHAUSTED);
}
END_TEST

START_TEST(a_shared_packet_counts_once)
{
    limits.held_size = 1000000;
    toy_start(&limits, nullptr);
    struct peer *peer = stingy_peer();
    Hearsay__V1__WatchMembersResponse reply = HEARSAY__V1__WATCH_MEMBERS_RESPONSE__INIT;
    reply.resume_token = toy_text(200000);
    struct rpc_packet *packet = rpc_pack(&reply.base);
    for (size_t i = 0; i < 20; i++) {
        toy_watch(peer, nullptr);
        rpc_send_packet(toy_kept[i].call, packet);
    }
    rpc_packet_release(packet);
    peer_relent(peer);
    rig_settle();
    for (size_t i = 0; i < 20; i++)
        ck_assert_ptr_nonnull(exchange_read(&peer->exchanges[i], reply.base.descriptor));
}
END_TEST

START_TEST(a_client_that_never_reads_is_not_read_from)
{
    toy_start(&limits, nullptr);
    struct peer *peer = peer_new();
    nghttp2_session_set_local_window_size(peer->session, NGHTTP2_FLAG_NONE, 0, INT32_MAX);
    peer->deaf = true;
    for (int i = 0; i < 500; i++)
        toy_get(peer, toy_text(2000), nullptr);
    ck_assert_uint_lt(evbuffer_get_length(bufferevent_get_output(rig.server->connections->stream)),
                      OUTPUT_SCRATCH_SIZE);
    ck_assert_uint_lt(rig.server->held, 2 * (size_t)OUTPUT_SCRATCH_SIZE);
    ck_assert_uint_gt(evbuffer_get_length(bufferevent_get_output(peer->stream)), 500000);
    ck_assert_int_eq(toy_get(peer_new(), "other", nullptr)->status, HEARSAY_OK);

    peer->deaf = false;
    bufferevent_enable(peer->stream, EV_READ);
    rig_settle();
    ck_assert_int_eq(peer->exchanges[499].status, HEARSAY_OK);
}
END_TEST

START_TEST(calls_that_cannot_send_their_status_count_as_memory)
{
    limits.held_size = 100 * (size_t)CALL_SIZE;
    toy_start(&limits, nullptr);
    struct peer *peer = peer_new();
    nghttp2_submit_settings(peer->session, NGHTTP2_FLAG_NONE,
                            &(nghttp2_settings_entry){NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0}, 1);
    for (int i = 0; i < 100; i++)
        toy_get(peer, "a", nullptr);
    ck_assert(peer->hung_up);
}
END_TEST

START_TEST(calls_past_the_limit_are_refused)
{
    limits.calls = 2;
    toy_start(&limits, nullptr);
    struct peer *peer = peer_new();
    struct exchange *first = toy_watch(peer, nullptr);
    toy_watch(peer, nullptr);
    ck_assert_int_eq(toy_get(peer_new(), "a", nullptr)->status, HEARSAY_RESOURCE_EXHAUSTED);
    exchange_cancel(first);
    ck_assert_int_eq(toy_get(peer, "a", nullptr)->status, HEARSAY_OK);
}
END_TEST

START_TEST(an_idle_connection_makes_room_and_a_busy_one_does_not)
{
    limits.connections = 2;
    toy_start(&limits, nullptr);
    struct peer *busy = peer_new();
    toy_watch(busy, nullptr);
    struct peer *idle = peer_new();
    struct peer *newcomer = peer_new();
    ck_assert(idle->told_to_go && idle->hung_up);
    toy_watch(newcomer, nullptr);
    ck_assert(peer_new()->hung_up);
    ck_assert(!busy->hung_up && !newcomer->hung_up);
}
END_TEST

START_TEST(a_client_that_answers_no_ping_is_dropped)
{
    limits.sweep_ms = 2;
    limits.ping_sweeps = 5;
    limits.silence_sweeps = 50;
    toy_start(&limits, nullptr);
    struct peer *alive = peer_new();
    struct peer *dead = peer_new();
    toy_watch(dead, nullptr);
    dead->deaf = true;
    rig_run_until(&dead->hung_up);
    ck_assert_int_eq(toy_kept[0].closings, 1);
    ck_assert(alive->pinged && !alive->hung_up);
}
END_TEST

START_TEST(a_connection_that_never_speaks_is_dropped)
{
    limits.sweep_ms = 2;
    limits.greeting_sweeps = 5;
    toy_start(&limits, nullptr);
    struct bufferevent *ends[2];
    bufferevent_pair_new(rig.loop, 0, ends);
    rpc_server_serve(rig.server, ends[1], false);
    while (bufferevent_pair_get_partner(ends[0]))
        ck_assert_int_eq(event_base_loop(rig.loop, EVLOOP_ONCE), 0);
    bufferevent_free(ends[0]);
}
END_TEST

START_TEST(shutdown_does_not_wait_for_ever)
{
    limits.shutdown_grace_ms = 10;
    toy_start(&limits, nullptr);
    toy_join(peer_new(), nullptr);
    rig_shut_down();
    rig_run_until(&rig.stopped);
    ck_assert_int_eq(toy_kept[0].closings, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("limits");
    TCase *cases = tcase_create("limits");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, a_stream_is_cut_off_when_its_backlog_is_too_long);
    tcase_add_test(cases, a_stream_is_cut_off_when_its_backlog_stands_still);
    tcase_add_test(cases, the_client_that_holds_most_memory_pays);
    tcase_add_test(cases, unfinished_requests_count_as_memory);
    tcase_add_test(cases, a_shared_packet_counts_once);
    tcase_add_test(cases, a_client_that_never_reads_is_not_read_from);
    tcase_add_test(cases, calls_that_cannot_send_their_status_count_as_memory);
    tcase_add_test(cases, calls_past_the_limit_are_refused);
    tcase_add_test(cases, an_idle_connection_makes_room_and_a_busy_one_does_not);
    tcase_add_test(cases, a_client_that_answers_no_ping_is_dropped);
    tcase_add_test(cases, a_connection_that_never_speaks_is_dropped);
    tcase_add_test(cases, shutdown_does_not_wait_for_ever);
    suite_add_tcase(suite, cases);
    return suite;
}
