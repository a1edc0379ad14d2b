#include "client/lib/exchange.h"
#include "core/base/rng.h"
#include "suite.h"

#include <nghttp2/nghttp2.h>
#include <string.h>

static const ProtobufCMessageDescriptor *const TYPE = &hearsay__v1__forget_request__descriptor;

static struct exchange exchange;

static void tear_down(void)
{
    exchange_fini(&exchange);
}

static void queue_name(struct exchange *sender, size_t length)
{
    char name[300] = "";
    memset(name, 'n', length);
    Hearsay__V1__ForgetRequest message = HEARSAY__V1__FORGET_REQUEST__INIT;
    message.name = name;
    exchange_queue(sender, &message.base, false);
}

START_TEST(messages_survive_any_split)
{
    struct rng rng = {(uint64_t)_i};
    struct exchange sender = {};
    for (size_t length = 0; length < 300; length++)
        queue_name(&sender, length);
    size_t taken = 0;
    for (struct bytes left; (left = queue_peek(&sender.requests)).size > 0;) {
        size_t size = 1 + rng_below(&rng, (uint64_t)1 << _i);
        left.size = size < left.size ? size : left.size;
        queue_add(&exchange.replies, left);
        queue_drop(&sender.requests, left.size);
        for (ProtobufCMessage *reply; (reply = exchange_take(&exchange, TYPE)); hearsay_release(reply))
            ck_assert_uint_eq(strlen(((Hearsay__V1__ForgetRequest *)reply)->name), taken++);
    }
    ck_assert_uint_eq(taken, 300);
    ck_assert(!exchange.ended);
    exchange_fini(&sender);
}
END_TEST

static const struct {
    uint8_t data[8];
    size_t size;
    enum hearsay_code code;
    const char *message;
} bad_replies[] = {
    {{1, 0, 0, 0, 0}, 5, HEARSAY_INTERNAL, "the reply is not plain gRPC"},
    {{0, 1, 0, 0, 1}, 5, HEARSAY_RESOURCE_EXHAUSTED, "the reply is larger than 16 MiB"},
    {{0, 0, 0, 0, 2, 0x0a, 9}, 7, HEARSAY_INTERNAL, "the reply is malformed"},
    {{0, 0, 0, 0, 3, 0x0a}, 6, HEARSAY_INTERNAL, "the reply is cut short"},
    {{0, 0}, 2, HEARSAY_INTERNAL, "the reply is cut short"},
};

START_TEST(a_bad_reply_fails_the_call_whatever_its_status)
{
    queue_add(&exchange.replies, (struct bytes){bad_replies[_i].data, bad_replies[_i].size});
    exchange_header(&exchange, "grpc-status", "0");
    exchange_end(&exchange, 0);
    ck_assert_ptr_null(exchange_take(&exchange, TYPE));
    ck_assert_int_eq(exchange.status.code, bad_replies[_i].code);
    ck_assert_str_eq(exchange.status.message, bad_replies[_i].message);
}
END_TEST

static const struct {
    const char *http_status;
    const char *grpc_status;
    uint32_t http2_error;
    enum hearsay_code code;
    bool unseen;
} endings[] = {
    {"200", "5", 0, HEARSAY_NOT_FOUND, false},
    {"200", "0", NGHTTP2_CANCEL, HEARSAY_OK, false},
    {"200", "17", 0, HEARSAY_UNKNOWN, false},
    {"200", "", 0, HEARSAY_UNKNOWN, false},
    {"200", nullptr, 0, HEARSAY_UNKNOWN, false},
    {"400", nullptr, 0, HEARSAY_INTERNAL, false},
    {"401", nullptr, 0, HEARSAY_UNAUTHENTICATED, false},
    {"403", nullptr, 0, HEARSAY_PERMISSION_DENIED, false},
    {"404", nullptr, 0, HEARSAY_UNIMPLEMENTED, false},
    {"500", nullptr, 0, HEARSAY_UNKNOWN, false},
    {"503", nullptr, 0, HEARSAY_UNAVAILABLE, false},
    {"200", nullptr, NGHTTP2_INTERNAL_ERROR, HEARSAY_UNAVAILABLE, false},
    {"", nullptr, NGHTTP2_REFUSED_STREAM, HEARSAY_UNAVAILABLE, true},
};

START_TEST(only_a_refused_stream_counts_as_unseen)
{
    exchange_header(&exchange, ":status", endings[_i].http_status);
    if (endings[_i].grpc_status)
        exchange_header(&exchange, "grpc-status", endings[_i].grpc_status);
    exchange_end(&exchange, endings[_i].http2_error);
    ck_assert_int_eq(exchange.status.code, endings[_i].code);
    ck_assert_int_eq(exchange.unseen, endings[_i].unseen);
}
END_TEST

START_TEST(the_message_is_percent_decoded)
{
    exchange_header(&exchange, "grpc-message", "caf%C3%a9 100%25 %zz %4");
    ck_assert_str_eq(exchange.status.message, "café 100% %zz %4");
    char endless[5000] = "";
    memset(endless, 'x', sizeof endless - 1);
    exchange_header(&exchange, "grpc-message", endless);
    ck_assert_uint_eq(strlen(exchange.status.message), sizeof exchange.status.message - 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("exchange");
    TCase *tests = tcase_create("exchange");
    tcase_add_checked_fixture(tests, nullptr, tear_down);
    tcase_add_loop_test(tests, messages_survive_any_split, 0, 12);
    tcase_add_loop_test(tests, a_bad_reply_fails_the_call_whatever_its_status, 0, COUNT_OF(bad_replies));
    tcase_add_loop_test(tests, only_a_refused_stream_counts_as_unseen, 0, COUNT_OF(endings));
    tcase_add_test(tests, the_message_is_percent_decoded);
    suite_add_tcase(suite, tests);
    return suite;
}
