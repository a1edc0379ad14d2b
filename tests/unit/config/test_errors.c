/* Files that are wrong, unwise or too large. */
#include "config/text_stream.h"
#include "suite.h"
#include "support.h"

#include <stdlib.h>

#define MEMBER_B "  b:\n    bus: 127.0.0.1:7500\n    grpc: 127.0.0.1:7510\n"
#define IN_SHARD(shard) MINIMAL "    shard: s\n    service: 127.0.0.1:6379\nshards:\n  s: " shard "\n"
#define TWO_SHARDS(first, second) \
    MINIMAL "shards:\n  s: {driver: app, slots: " first "}\n  t: {driver: app, slots: " second "}\n"

struct example {
    const char *text;
    const char *finding;
};

/* Each has exactly one fault, and must draw exactly one message. */
static const struct example faults[] = {
    {"", ":1:1: it is empty"},
    {"- a\n", ":1:1: expected keys and values"},
    {MEMBER_A, ":1:1: the cluster needs a name"},
    {"cluster: shop\n", "no \"members\" and no \"voters\""},
    {MINIMAL "node_timout: 1s\n", ":5:1: unknown key \"node_timout\" (did you mean \"node_timeout\"?)"},
    {MINIMAL "fanout: 2\n", "\"fanout\" here; it belongs under gossip"},
    {MINIMAL "    detector: phi\n", "it belongs at the top level"},
    {MINIMAL "log: {colour: on}\n", "the keys here are level, format"},
    {MINIMAL "gosip: &g {}\nx-use: *g\n", "(did you mean \"gossip\"?)"},
    {MINIMAL "cluster: other\n", ":5:1: duplicate key \"cluster\" (first on line 1)"},
    {MINIMAL "Cluster: other\n", "duplicate key \"cluster\""},
    {MINIMAL "  a: {bus: '127.0.0.1:1'}\n", ":5:3: duplicate key \"a\""},
    {MINIMAL "\tzone: x\n", "indent with spaces"},
    {"cluster:\xc2\xa0shop\n" MEMBER_A, "the line above has a no-break space"},
    {"```yaml\n" MINIMAL, "from Markdown"},
    {MINIMAL "    http: [::1]:80\n", "put an IPv6 address in quotes"},
    {MINIMAL "    zone: caf\xe9\n", "UTF-8"},
    {MINIMAL "    zone: \"a\\0b\"\n", "NUL"},
    {MINIMAL "    zone: !vault x\n", "needs quotes"},
    {MINIMAL "    tags: &t {a: *t}\n", "*t refers to nothing"},
    {MINIMAL "<<: 3\n", "merges a mapping"},
    {MINIMAL "---\ncluster: b\n", ":6:1: a second document"},
    {MINIMAL "    zone: ${UNSET_IN_TEST}\n", ":5:11: UNSET_IN_TEST is not set"},
    {MINIMAL "    zone: ${A\n", "write ${NAME}"},
    {MINIMAL "node_timeout: soon\n", ":5:15: node_timeout: \"soon\" is not a duration"},
    {MINIMAL "node_timeout: 1,5s\n", "is not a duration"},
    {MINIMAL "node_timeout: 1s 500\n", "is not a duration"},
    {MINIMAL "node_timeout: -1s\n", "is not a duration"},
    {MINIMAL "node_timeout: 1.5\n", "needs a unit (did you mean \"1.5s\"?)"},
    {MINIMAL "node_timeout: 5\n", "between 10ms and 3600s; a bare number counts milliseconds"},
    {MINIMAL "node_timeout: 20500us\n", "whole number of milliseconds"},
    {MINIMAL "node_timeout: [1s]\n", "expected one value, not a list"},
    {MINIMAL "require_full_coverage: flase\n", "neither true nor false"},
    {MINIMAL "gossip: {fanout: 1.5}\n", "is not a whole number from 1 to 16"},
    {MINIMAL "phi_threshold: .nan\n", "is not a number"},
    {IN_SHARD("{driver: rediss, bin_dir: x}"), "(did you mean \"redis\"?)"},
    {IN_SHARD("{}"), "\"driver\" is missing"},
    {IN_SHARD("{driver: redis, bin_dir: x}"), "the redis driver of s has no use for it"},
    {IN_SHARD("{driver: postgres}"), "a needs \"pgdata\""},
    {IN_SHARD("{driver: exec, hooks: {observe: a, promote: b}}"), "needs the command \"fence\""},
    {IN_SHARD("{driver: redis, voters: member}"), "is not cluster, members, primaries"},
    {MINIMAL "    shard: cahce\nshards: {cache: {driver: app}}\n", "(did you mean \"cache\"?)"},
    {MINIMAL "shards: {s.replicas: {driver: app}}\n", "cannot end in \".replicas\""},
    {MINIMAL "voters: [a, A]\n", ":5:13: voters: \"A\" is not under \"members\""},
    {MINIMAL "voters: [a, a]\n", "listed twice"},
    {"cluster: shop\nmembers:\n  - a\n", "with no \"-\""},
    {TWO_SHARDS("0-100", "100-16383"), ":7:27: slots: 100 already belongs to s"},
    {TWO_SHARDS("0-100", "101-16384"), "within 0-16383"},
    {MINIMAL "shards: {s: {driver: app, slots: '0-1,024'}}\n", "\"024\" is not a slot"},
    {MINIMAL "    http: 7411\n", "write host:port"},
    {MINIMAL "    http: 10.0.1:80\n", "neither an IP address nor a host name"},
    {MINIMAL "    http: '::1:80'\n", "goes in brackets"},
    {MINIMAL "    data_dir: ~/a\n", "write ${HOME}"},
    {MINIMAL "  b: {bus: '0.0.0.0:7400'}\n", "put this one in \"bind\""},
    {MINIMAL "  b: {bus: '127.0.0.1:65535'}\n", "no next port"},
    {MINIMAL "    http: 0.0.0.0:7401\n",
     "survey socket (the bus's port + 1) and a's http (line 5) both take port 7401"},
    {MINIMAL "  b: {bus: 'localhost:7400', grpc: 'unix:b'}\n",
     "b's bus and a's bus (line 4) both take port 7400"},
    {MINIMAL "  b: {bus: '127.0.0.1:7500'}\n", "b's default grpc and a's grpc"},
    {MINIMAL MEMBER_B "    data_dir: ./data/a/\n", "b's data_dir and a's data_dir"},
    {MINIMAL "    bind: 0.0.0.0\n", "so it needs a key"},
    {MINIMAL "seeds: [db.example:7400]\n", "so it needs a key"},
    {MINIMAL "    grpc: 0.0.0.0:7410\n", "needs TLS and a credential"},
    {MINIMAL "    sentinel: 10.0.0.1:26379\napi: {admin: {token_file: token}}\n", "add \"tls:"},
    {MINIMAL "    grpc: 10.0.0.1:7410\ntls: {cert_file: token, key_file: token}\n", "add \"api:"},
    {MINIMAL "api: {admin: {certificates: me}}\n", "need \"ca_file\""},
    {MINIMAL "key_file: missing\n", "No such file or directory; copy it from another member"},
    {MINIMAL "key_file: token\n", "is not a key"},
    {MINIMAL "key_file: /dev/zero\n", "larger than the limit"},
    {MINIMAL "api: {admin: {token_file: /dev/null}}\n", "has no token"},
    {IN_SHARD("{driver: redis, password_file: cluster.yaml}"), "must hold one line"},
    {IN_SHARD("{driver: redis, password: s3cret, password_file: token}"), "keep either"},
    {MINIMAL "    http: http://u:s3cret@host:80\n", "with no scheme"},
    {"cluster: shop\nmembers: {b: {bus: '127.0.0.1:1'}}\n", "no member is named \"a\""},
};

START_TEST(a_fault_is_named_once_and_shows_no_secret)
{
    write_file("token", "s3cret\n");
    ck_assert_ptr_null(load(faults[_i].text, "a"));
    assert_said(faults[_i].finding);
    ck_assert_msg(strchr(said, '\n')[1] == '\0' && !strstr(said, "s3cret"), "%s", said);
}

static const struct example unwise[] = {
    {MINIMAL MEMBER_B, "advice: the cluster has two voters"},
    {IN_SHARD("{driver: redis, service_timeout: 30}"), "a bare 30 counts milliseconds"},
    {IN_SHARD("{driver: redis, min_replicas_to_write: 1}"), "so it refuses writes"},
    {IN_SHARD("{driver: redis, voters: primaries}"), "fewer than three shards"},
    {TWO_SHARDS("0-100", "102-16383"), "1 slots belong to no shard"},
    {TWO_SHARDS("[0, 100]", "101"), "for a range, write 0-100"},
    {MINIMAL "    service: 127.0.0.1:6379\n", "no \"shard\""},
    {MINIMAL "key_file: elsewhere\n", "elsewhere here: No such file"},
};

START_TEST(what_is_unwise_loads_with_advice)
{
    struct settings *settings = load(unwise[_i].text, nullptr);
    assert_loaded(settings);
    assert_said(unwise[_i].finding);
    settings_free(settings);
}

START_TEST(all_errors_come_at_once_in_the_order_of_the_file)
{
    ck_assert_ptr_null(parse("zzz: 1\n" MINIMAL "    priority: x\ndetector: y\n"));
    const char *second = strstr(said, "\ntext:6:15: priority");
    ck_assert_msg(strncmp(said, "text:1:1: ", 10) == 0 && second && strstr(second, "\ntext:7:11: detector"),
                  "%s", said);
}

static const struct {
    const char *start;
    const char *line; /* may use its own number and the next */
    int count;
    const char *finding;
} excesses[] = {
    {"a: ", "[%.0d%.0d", 100000, "nested more than 16 deep"},
    {"x-0: &a0 [x]\n", "x-%2$d: &a%2$d [*a%1$d, *a%1$d]\n", 100, "with its aliases written out"},
    {"", "%%TAG !t%d! t%d\n", 100000, "text:"},
    {"", "# %64d %64d\n", 100000, "larger than the limit of 8 MiB"},
    {"voters: a\nshards:\n", "  s%2$d: {driver: app, slots: %1$d}\n", SHARDS_MAX + 1, "the limit is 1024"},
    {"voters: a\nshards:\n", "  s%2$060d: {driver: app, slots: %1$d}\n", SHARDS_MAX, "the limit is 40960"},
    {"members:\n", "  m%2$d: {bus: 'h%1$d:1'}\n", 8, "name 3 or 5 of them"},
    {MINIMAL "    tags:\n", "      k%d: %d\n", TAGS_MAX + 1, "over the limit"},
    {MINIMAL, "k%d: %d\n", 50000, "unknown key"},
};

START_TEST(an_excess_is_refused)
{
    struct text_stream stream;
    fputs(excesses[_i].start, text_stream_open(&stream));
    for (int i = 0; i < excesses[_i].count; i++)
        fprintf(stream.file, excesses[_i].line, _i ? i : 0, _i ? i + 1 : 0);
    char *text = text_stream_close(&stream);
    ck_assert_ptr_null(parse(text));
    assert_said(excesses[_i].finding);
    free(text);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("errors");
    TCase *tests = tcase_create("errors");
    tcase_add_checked_fixture(tests, enter_directory, leave_directory);
    tcase_add_loop_test(tests, a_fault_is_named_once_and_shows_no_secret, 0, COUNT_OF(faults));
    tcase_add_loop_test(tests, what_is_unwise_loads_with_advice, 0, COUNT_OF(unwise));
    tcase_add_test(tests, all_errors_come_at_once_in_the_order_of_the_file);
    tcase_add_loop_test(tests, an_excess_is_refused, 0, COUNT_OF(excesses));
    suite_add_tcase(suite, tests);
    return suite;
}
