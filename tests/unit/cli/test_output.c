#include "client/cli/json.h"
#include "client/cli/output.h"
#include "core/base/rng.h"
#include "suite.h"

#include <hearsay/client.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *escaped(const char *text, size_t *width)
{
    char *shown;
    size_t size;
    FILE *stream = open_memstream(&shown, &size);
    *width = write_escaped(stream, text);
    fclose(stream);
    return shown;
}

static const struct {
    const char *text;
    const char *shown;
    size_t width;
} texts[] = {
    {"plain", "plain", 5},
    {"Zürich 東京", "Zürich 東京", 11},
    {"\033[2J", "\\x1b[2J", 7},
    {"a\r\nb\t\177", "a\\x0d\\x0ab\\x09\\x7f", 18},
    {"\302\233", "\\xc2\\x9b", 8},           /* CSI */
    {"\342\200\251", "\\xe2\\x80\\xa9", 12}, /* a paragraph separator */
    {"\377 \346\235", "\\xff \\xe6\\x9d", 13},
};

START_TEST(only_printable_text_passes)
{
    size_t width;
    char *shown = escaped(texts[_i].text, &width);
    ck_assert_str_eq(shown, texts[_i].shown);
    ck_assert_uint_eq(width, texts[_i].width);
    free(shown);
}
END_TEST

START_TEST(no_bytes_make_a_control_character)
{
    struct rng rng = {1};
    for (int round = 0; round < 2000; round++) {
        char text[12] = "";
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)(rng_chance(&rng, 0.2) ? 0xc2 : rng_between(&rng, 1, 255));
        size_t width;
        char *shown = escaped(text, &width);
        bool clean = true;
        for (const unsigned char *at = (const unsigned char *)shown; *at; at++)
            clean &= *at >= ' ' && *at != 0x7f && !(at[0] == 0xc2 && at[1] < 0xa0);
        ck_assert(clean);
        free(shown);
    }
}
END_TEST

static void assert_json(const ProtobufCMessage *message, const char *expected)
{
    json_t *value = json_of_message(message);
    char *text = json_dumps(value, JSON_COMPACT);
    ck_assert_msg(strstr(text, expected), "%s", text);
    free(text);
    json_decref(value);
}

START_TEST(json_follows_the_mapping)
{
    Hearsay__V1__CheckWriteRequest request = HEARSAY__V1__CHECK_WRITE_REQUEST__INIT;
    assert_json(&request.base, "{}");
    request.target_case = HEARSAY__V1__CHECK_WRITE_REQUEST__TARGET_KEY;
    request.key = (ProtobufCBinaryData){4, (uint8_t[]){0, 0xff, 1, 2}};
    assert_json(&request.base, "{\"key\":\"AP8BAg==\"}");

    Hearsay__V1__Member member = HEARSAY__V1__MEMBER__INIT;
    member.generation = UINT64_MAX;
    member.phi = INFINITY;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): as from a newer member
    member.health = (Hearsay__V1__Health)9;
    member.zone = "a\377";
    assert_json(&member.base, "\"generation\":\"18446744073709551615\"");
    assert_json(&member.base, "\"phi\":\"Infinity\"");
    assert_json(&member.base, "\"health\":9,\"tags\":{}");
    assert_json(&member.base, "\"zone\":\"a?\"");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("output");
    TCase *tests = tcase_create("output");
    tcase_add_loop_test(tests, only_printable_text_passes, 0, COUNT_OF(texts));
    tcase_add_test(tests, no_bytes_make_a_control_character);
    tcase_add_test(tests, json_follows_the_mapping);
    suite_add_tcase(suite, tests);
    return suite;
}
