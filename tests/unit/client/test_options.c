/* Nothing here connects. */
#include "client/lib/attempt.h"
#include "suite.h"

#include <string.h>

static const struct {
    struct hearsay_options options;
    const char *message;
} wrong[] = {
    {{.addresses = ""}, "empty"},
    {{.addresses = " , "}, "empty"},
    {{.addresses = "localhost"}, "address \"localhost\""},
    {{.addresses = "localhost:1,localhost:70000"}, "address \"localhost:70000\""},
    {{.addresses = "unix:"}, "1 to 107 bytes"},
    {{.token = "secret\r\nx: y"}, "control character"},
    {{.ca_file = "/nonexistent/ca.crt"}, "/nonexistent/ca.crt: No such file"},
    {{.ca_file = SOURCE_DIR "/CMakeLists.txt"}, "CMakeLists.txt: no certificate"},
    {{.key_file = "client.key"}, "needs its certificate"},
};

START_TEST(a_wrong_option_is_named)
{
    struct hearsay_status status;
    ck_assert_ptr_null(hearsay_new(&wrong[_i].options, &status));
    ck_assert_int_eq(status.code, HEARSAY_INVALID_ARGUMENT);
    ck_assert_msg(strstr(status.message, wrong[_i].message), "%s", status.message);
    ck_assert_ptr_null(strstr(status.message, "secret"));
}
END_TEST

START_TEST(a_token_leaves_this_machine_only_under_tls)
{
    struct hearsay_status status;
    struct hearsay_options options = {.addresses = "127.0.0.1:1, [::1]:1 ,unix:/a b,member.invalid:1,\n",
                                      .token = "secret"};
    struct hearsay *client = hearsay_new(&options, &status);
    ck_assert_uint_eq(client->route_count, 4);
    ck_assert_str_eq(client->routes[2].address, "unix:/a b");
    for (size_t i = 0; i < client->route_count; i++)
        ck_assert_int_eq(client->routes[i].tls != nullptr, i == 3);
    hearsay_free(client);
}
END_TEST

START_TEST(every_method_of_every_service_is_known)
{
    const ProtobufCServiceDescriptor *services[] = {
        &hearsay__v1__config_service__descriptor, &hearsay__v1__election_service__descriptor,
        &hearsay__v1__membership_service__descriptor, &hearsay__v1__status_service__descriptor,
        &hearsay__v1__workload_service__descriptor};
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        for (unsigned j = 0; j < services[i]->n_methods; j++) {
            const ProtobufCMethodDescriptor *declared = &services[i]->methods[j];
            const struct method *method = method_of(&(ProtobufCMessage){.descriptor = declared->input});
            char path[TEXT_SIZE];
            text_format(path, sizeof path, "/%s/%s", services[i]->name, declared->name);
            ck_assert_str_eq(method->path, path);
            ck_assert_ptr_eq(method->reply, declared->output);
            ck_assert_int_eq(method->streams_requests, strstr(path, "/Attach") != nullptr);
            ck_assert_int_eq(method->streams_replies, method->streams_requests || strstr(path, "/Watch"));
        }
    }
}
END_TEST

START_TEST(a_request_must_suit_the_function)
{
    struct hearsay_status status;
    struct hearsay *client =
        hearsay_new(&(struct hearsay_options){.addresses = "unix:/nonexistent"}, &status);
    Hearsay__V1__WatchShardsRequest watch = HEARSAY__V1__WATCH_SHARDS_REQUEST__INIT;
    Hearsay__V1__Shard no_request = HEARSAY__V1__SHARD__INIT;
    ck_assert_ptr_null(hearsay_call(client, &watch.base, &status));
    ck_assert_int_eq(status.code, HEARSAY_INVALID_ARGUMENT);
    ck_assert_ptr_null(hearsay_open(client, &no_request.base, &status));
    ck_assert_int_eq(status.code, HEARSAY_INVALID_ARGUMENT);
    hearsay_free(client);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("options");
    TCase *tests = tcase_create("options");
    tcase_add_loop_test(tests, a_wrong_option_is_named, 0, COUNT_OF(wrong));
    tcase_add_test(tests, a_token_leaves_this_machine_only_under_tls);
    tcase_add_test(tests, every_method_of_every_service_is_known);
    tcase_add_test(tests, a_request_must_suit_the_function);
    suite_add_tcase(suite, tests);
    return suite;
}
