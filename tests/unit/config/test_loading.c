/* Files that are right, however they are spelt. */
#include "config/describe.h"
#include "config/text_stream.h"
#include "suite.h"
#include "support.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEY_OF_ZEROS "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
#define KEY_OF_ONES "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="

static void assert_here(const char *path, const char *relative)
{
    char expected[1024];
    ck_assert(getcwd(expected, sizeof expected));
    text_append(expected, sizeof expected, "/%s", relative);
    ck_assert_str_eq(path, expected);
}

START_TEST(a_small_file_gets_every_default)
{
    struct settings *settings = load(MINIMAL, "a");
    assert_loaded(settings);
    ck_assert_str_eq(said, "");
    ck_assert_int_eq(settings->config.node_timeout_ms, 1000);
    ck_assert(settings->config.require_full_coverage);
    ck_assert(settings->config.voters.count == 1 && name_list_has(&settings->config.voters, "a"));
    ck_assert_str_eq(settings->self->profile.grpc, "127.0.0.1:7410");
    ck_assert_str_eq(settings->self->bind, "127.0.0.1:7400");
    ck_assert_str_eq(settings->self->http, "");
    ck_assert_uint_eq(settings->self->profile.priority, PRIORITY_DEFAULT);
    assert_here(settings->self->data_dir, "data/a");
    ck_assert(!settings->shard && settings->keys.count == 0 && !settings->tls.enabled);
    settings_free(settings);
}

static const struct {
    const char *text;
    const char *change;
} spellings[] = {
    {"node_timeout: 1500", "node_timeout: 1s -> 1500ms\n"},
    {"node_timeout: 1.5s", "node_timeout: 1s -> 1500ms\n"},
    {"node_timeout: '1500 MS'", "node_timeout: 1s -> 1500ms\n"},
    {"node_timeout: 1s500ms", "node_timeout: 1s -> 1500ms\n"},
    {"node_timeout: 1_500", "node_timeout: 1s -> 1500ms\n"},
    {"Node-Timeout: .5 seconds", "node_timeout: 1s -> 500ms\n"},
    {"node_timeout: 2min", "node_timeout: 1s -> 120s\n"},
    {"node_timeout: ${UNSET_IN_TEST:-2s}", "node_timeout: 1s -> 2s\n"},
    {"node_timeout: ${SET_IN_TEST}s", "node_timeout: 1s -> 3s\n"},
    {"node_timeout:", ""},
    {"detector: \xc2\xa0phi\xc2\xa0", "detector: timeout -> phi\n"},
    {"detector: PHI", "detector: timeout -> phi\n"},
    {"phi_threshold: 1.25e1", "phi_threshold: 8 -> 12.5\n"},
    {"gossip: {mode: Push_Pull, fanout: '2'}", "gossip.fanout: 1 -> 2\n"},
    {"require_full_coverage: No", "require_full_coverage: true -> false\n"},
    {"require_full_coverage: ON", ""},
    {"voters: a", ""},
    {"seeds: []\nshards:\ntls: no\n---\n", ""},
    {"shards: {s: {driver: Valkey, slots: [0 - 9, '11, 12-13'], voters: Members}}",
     "shards.s: (none) -> {driver: redis, slots: \"0-9,11,12-13\", voters: members}\n"},
    {"one: &one {interval: 2s, fanout: 3}\nx-two: &two {fanout: 4, mode: pull}\n"
     "gossip: {interval: 5s, <<: [*one, *two]}",
     "gossip.mode: push-pull -> pull\ngossip.interval: 1s -> 5s\ngossip.fanout: 1 -> 3\n"},
};

START_TEST(each_spelling_means_what_it_says)
{
    setenv("SET_IN_TEST", "3", 1);
    char text[1024];
    text_format(text, sizeof text, MINIMAL "%s\n", spellings[_i].text);
    struct settings *plain = load(MINIMAL, "a");
    struct settings *settings = load(text, "a");
    assert_loaded(settings);
    char *diff = config_diff(&plain->config, &settings->config);
    ck_assert_str_eq(diff, spellings[_i].change);
    free(diff);
    settings_free(plain);
    settings_free(settings);
}

START_TEST(files_saved_on_windows_read_the_same)
{
    write_file("cluster.key", "\xef\xbb\xbf# new\r\n" KEY_OF_ONES " \r\n\r\n" KEY_OF_ZEROS);
    write_file("password", "\xef\xbb\xbf# not a comment \r\n\r\n");
    write_file("tokens", "\xef\xbb\xbfold\r\n new \r\n");
    struct settings *settings = load("\xef\xbb\xbf"
                                     "cluster: shop\r\nkey_file: ./cluster.key\r\n\r\n"
                                     "api: {admin: {token_file: tokens}}\r\n"
                                     "shards:\r\n  s: {driver: redis, password_file: password}\r\n"
                                     "members:\r\n  a:\r\n    bus: Host.Example:7400\r\n    bind: 0.0.0.0\r\n"
                                     "    shard: s\r\n    service: '[FD00:0::1]:6379'\r\n",
                                     "a");
    assert_loaded(settings);
    ck_assert(settings->keys.count == 2 && settings->keys.keys[0][31] == 1 && settings->keys.keys[1][0] == 0);
    ck_assert_str_eq(settings->shard->password, "# not a comment ");
    ck_assert_uint_eq(settings->api.admin.tokens.count, 2);
    ck_assert_str_eq(settings->api.admin.tokens.items[1], "new");
    ck_assert_str_eq(settings->self->profile.bus, "host.example:7400");
    ck_assert_str_eq(settings->self->bind, "0.0.0.0:7400");
    ck_assert_str_eq(settings->self->service_local, "[fd00::1]:6379");
    settings_free(settings);
}

START_TEST(a_generated_key_loads_and_is_made_private)
{
    static const mode_t modes[][2] = {{0644, 0600}, {0660, 0600}, {0640, 0640}, {0400, 0400}};
    char key[CLUSTER_KEY_TEXT_SIZE];
    char other[CLUSTER_KEY_TEXT_SIZE];
    struct error error;
    ck_assert(key_generate(key, &error) && key_generate(other, &error));
    ck_assert_str_ne(key, other);
    write_file("key", key);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct keyring keyring;
        struct stat status;
        ck_assert(chmod("key", modes[i][0]) == 0 && keyring_read(&keyring, "key", &error));
        ck_assert(stat("key", &status) == 0 && (status.st_mode & 0777) == modes[i][1]);
    }
}

START_TEST(paths_follow_the_file_and_a_shell_line_is_left_alone)
{
    setenv("SET_IN_TEST", "x; y", 1);
    ck_assert_int_eq(mkdir("etc", 0700), 0);
    write_file("etc/c.yaml", MINIMAL "    grpc: unix:run/api\n    data_dir: /var/a/\n    shard: s\n"
                                     "shards:\n  s:\n    driver: exec\n    hooks:\n"
                                     "      observe: [./look, '${SET_IN_TEST}', '$${KEPT}', ' ']\n"
                                     "      promote: [true]\n      fence: echo ${SET_IN_TEST}\n");
    struct settings *settings = load_path("etc/c.yaml", "a");
    assert_loaded(settings);
    const struct hook_settings *hooks = &settings->shard->hooks;
    assert_here(settings->path, "etc/c.yaml");
    assert_here(settings->self->profile.grpc + strlen("unix:"), "etc/run/api");
    ck_assert_str_eq(settings->self->data_dir, "/var/a");
    assert_here(hooks->observe.items[0], "etc/look");
    ck_assert_str_eq(hooks->observe.items[1], "x; y");
    ck_assert_str_eq(hooks->observe.items[2], "${KEPT}");
    ck_assert_str_eq(hooks->observe.items[3], " ");
    ck_assert_ptr_null(hooks->observe.items[4]);
    ck_assert_str_eq(hooks->promote.items[0], "true");
    ck_assert_str_eq(hooks->fence.items[2], "echo ${SET_IN_TEST}");
    settings_free(settings);
}

START_TEST(a_newcomer_needs_its_entry_and_a_seed)
{
    struct settings *settings = load(MINIMAL "    shard: cache\nseeds: localhost:7500\n", "a");
    assert_loaded(settings);
    ck_assert_uint_eq(settings->config.voters.count, 0);
    ck_assert(settings->shard->undeclared);
    ck_assert_str_eq(settings->shard->config.name, "cache");
    settings_free(settings);
}

START_TEST(text_from_a_client_reaches_no_file_and_no_variable)
{
    setenv("SET_IN_TEST", "2s", 1);
    struct settings *settings = parse(MINIMAL "    zone: ${SET_IN_TEST}\nkey_file: missing\n");
    assert_loaded(settings);
    ck_assert_str_eq(said, "");
    ck_assert_str_eq(settings->members[0].profile.zone, "");
    settings_free(settings);
    ck_assert_ptr_null(parse(MINIMAL "node_timeout: ${SET_IN_TEST}\n"));
    assert_said("text:5:15: node_timeout: a member fills in no ${VARIABLE}");
}

START_TEST(the_most_members_that_a_file_may_list_load)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs("cluster: big\nkey_file: k\nvoters: [m0, m1, m2]\nx-all: &all {zone: z, tags: {a: b}}\nmembers:\n",
          out);
    for (int i = 0; i < SETTINGS_MEMBERS_MAX; i++)
        fprintf(out, "  m%d: {<<: *all, bus: '10.0.%d.%d:7400'}\n", i, i / 256, i % 256);
    char *text = text_stream_close(&stream);
    struct settings *settings = parse(text);
    assert_loaded(settings);
    ck_assert_uint_eq(settings->member_count, SETTINGS_MEMBERS_MAX);
    ck_assert_str_eq(settings->members[SETTINGS_MEMBERS_MAX - 1].profile.tags[0].value, "b");
    settings_free(settings);
    free(text);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("loading");
    TCase *tests = tcase_create("loading");
    tcase_add_checked_fixture(tests, enter_directory, leave_directory);
    tcase_add_test(tests, a_small_file_gets_every_default);
    tcase_add_loop_test(tests, each_spelling_means_what_it_says, 0, COUNT_OF(spellings));
    tcase_add_test(tests, files_saved_on_windows_read_the_same);
    tcase_add_test(tests, a_generated_key_loads_and_is_made_private);
    tcase_add_test(tests, paths_follow_the_file_and_a_shell_line_is_left_alone);
    tcase_add_test(tests, a_newcomer_needs_its_entry_and_a_seed);
    tcase_add_test(tests, text_from_a_client_reaches_no_file_and_no_variable);
    tcase_add_test(tests, the_most_members_that_a_file_may_list_load);
    suite_add_tcase(suite, tests);
    return suite;
}
