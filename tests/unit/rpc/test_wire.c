#include "core/base/rng.h"
#include "hearsay/v1/membership.pb-c.h"
#include "rpc/rpc.h"
#include "rpc/transport/wire.h"
#include "suite.h"

#include <jansson.h>
#include <string.h>

static const struct {
    const char *header;
    duration_ms timeout; /* -1: malformed */
} timeouts[] = {
    {"1H", 3600000}, {"2M", 120000}, {"3S", 3000},        {"4m", 4},
    {"1001u", 2},    {"1n", 1},      {"0n", 0},           {"99999999H", 359999996400000},
    {"", -1},        {"S", -1},      {"10", -1},          {"1s", -1},
    {"-1S", -1},     {"1.5S", -1},   {"1234567890S", -1},
};

START_TEST(timeouts_are_read_and_rounded_up)
{
    duration_ms timeout = -1;
    struct bytes header = {(const uint8_t *)timeouts[_i].header, strlen(timeouts[_i].header)};
    ck_assert(wire_read_timeout(header, &timeout) == (timeouts[_i].timeout >= 0));
    ck_assert_int_eq(timeout, timeouts[_i].timeout);
}
END_TEST

static bool jansson_accepts(const uint8_t *text, size_t size)
{
    json_t *string = json_stringn((const char *)text, size);
    json_decref(string);
    return string && !memchr(text, '\0', size);
}

START_TEST(strings_are_judged_as_another_library_judges_them)
{
    static const uint8_t edges[] = {0,    'a',  0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0,
                                    0xc1, 0xc2, 0xdf, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff};
    struct rng rng = {1};
    for (int round = 0; round < 200000; round++) {
        uint8_t size = (uint8_t)rng_between(&rng, 1, 5);
        uint8_t request[7] = {1 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size};
        for (size_t i = 0; i < size; i++)
            request[2 + i] = edges[rng_below(&rng, sizeof edges)];
        bool valid = jansson_accepts(request + 2, size);
        const char *mended = nullptr;
        bool sound =
            wire_mend_strings(&hearsay__v1__get_member_request__descriptor, request, 2U + size, &mended);
        if (!sound || valid != !mended || !jansson_accepts(request + 2, size))
            ck_abort_msg("round %d", round);
    }
}
END_TEST

START_TEST(a_reply_never_holds_a_bad_string)
{
    Hearsay__V1__Member__TagsEntry tag = HEARSAY__V1__MEMBER__TAGS_ENTRY__INIT;
    Hearsay__V1__Member member = HEARSAY__V1__MEMBER__INIT;
    tag.key = "clé";
    tag.value = "caf\xe9 au lait";
    member.n_tags = 1;
    member.tags = &(Hearsay__V1__Member__TagsEntry *){&tag};
    struct arena arena = {};
    struct rpc_packet *packet = rpc_pack(&member.base);
    const Hearsay__V1__Member *read =
        arena_unpack(&arena, member.base.descriptor, rpc_packet_body(packet), SIZE_MAX);
    ck_assert_str_eq(read->tags[0]->key, "clé");
    ck_assert_str_eq(read->tags[0]->value, "caf? au lait");
    rpc_packet_release(packet);
    arena_fini(&arena);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("wire");
    TCase *cases = tcase_create("wire");
    tcase_add_loop_test(cases, timeouts_are_read_and_rounded_up, 0, COUNT_OF(timeouts));
    tcase_add_test(cases, strings_are_judged_as_another_library_judges_them);
    tcase_add_test(cases, a_reply_never_holds_a_bad_string);
    suite_add_tcase(suite, cases);
    return suite;
}
