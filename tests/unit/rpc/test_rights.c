#include "suite.h"
#include "toy.h"

#define BEARER(token) HEADERS("authorization", "Bearer " token)

static struct api_settings tokens(const char **admin, const char **read_only)
{
    return (struct api_settings){.admin.tokens = {1, admin}, .read_only.tokens = {1, read_only}};
}

static struct peer *peer;

static void set_up(void)
{
    struct rpc_limits limits = rig_patient_limits();
    struct api_settings api = tokens(&(const char *){"admin"}, &(const char *){"reader"});
    toy_start(&limits, &api);
    peer = peer_new();
}

START_TEST(a_token_gives_its_right_to_its_own_call)
{
    ck_assert_int_eq(toy_get(peer, "a", BEARER("reader"))->status, HEARSAY_OK);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("authorization", "bearer  admin"))->status, HEARSAY_OK);
    ck_assert_int_eq(toy_get(peer, "a", nullptr)->status, HEARSAY_UNAUTHENTICATED);
    ck_assert_int_eq(toy_get(peer, "a", BEARER("admi"))->status, HEARSAY_UNAUTHENTICATED);
    ck_assert_int_eq(toy_get(peer, "a", BEARER("admins"))->status, HEARSAY_UNAUTHENTICATED);
    ck_assert_int_eq(toy_get(peer, "a", HEADERS("authorization", "admin"))->status, HEARSAY_UNAUTHENTICATED);
    ck_assert_int_eq(toy_join(peer, BEARER("reader"))->status, HEARSAY_PERMISSION_DENIED);
    ck_assert_uint_eq(toy_kept_count, 0);
    toy_join(peer, BEARER("admin"));
    ck_assert_uint_eq(toy_kept_count, 1);
}
END_TEST

START_TEST(a_method_may_be_open_to_all)
{
    struct exchange *exchange = exchange_open(peer, ECHO, nullptr);
    exchange_half_close(exchange);
    ck_assert_int_eq(exchange->status, HEARSAY_OK);
}
END_TEST

START_TEST(a_reload_ends_the_calls_that_lost_their_right)
{
    struct exchange *revoked = toy_watch(peer, BEARER("reader"));
    struct exchange *demoted_watch = toy_watch(peer, BEARER("admin"));
    struct exchange *demoted_join = toy_join(peer, BEARER("admin"));
    struct api_settings api = tokens(&(const char *){"new"}, &(const char *){"admin"});
    access_replace(rig.access, access_new(&(struct tls_settings){}, &api, &(struct error){}));
    rpc_server_access_changed(rig.server);
    rig_settle();
    ck_assert_int_eq(revoked->status, HEARSAY_UNAUTHENTICATED);
    ck_assert_int_eq(demoted_join->status, HEARSAY_PERMISSION_DENIED);
    ck_assert(!demoted_watch->closed);
    ck_assert_int_eq(toy_get(peer, "a", BEARER("new"))->status, HEARSAY_OK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rights");
    TCase *cases = tcase_create("rights");
    tcase_add_checked_fixture(cases, set_up, rig_stop);
    tcase_add_test(cases, a_token_gives_its_right_to_its_own_call);
    tcase_add_test(cases, a_method_may_be_open_to_all);
    tcase_add_test(cases, a_reload_ends_the_calls_that_lost_their_right);
    suite_add_tcase(suite, cases);
    return suite;
}
