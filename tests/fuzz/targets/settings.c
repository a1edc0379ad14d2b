/* YAML to settings. What is accepted must also survive being written out and read again. */
#include "config/settings.h"
#include "config/describe.h"
#include "support/target.h"

#include <assert.h>
#include <stdlib.h>

static struct settings *parse(struct bytes text)
{
    struct findings findings = {};
    struct settings *settings = settings_parse(text, "cluster.yaml", &findings);
    assert(settings || findings.error_count > 0);
    findings_fini(&findings);
    return settings;
}

bool target_take(struct bytes input)
{
    struct settings *first = parse(input);
    if (!first)
        return false;
    char *written = config_to_yaml(&first->config, "test");
    struct settings *second = parse(bytes_of(written));
    assert(second);
    char *difference = config_diff(&first->config, &second->config);
    assert(!*difference);
    free(difference);
    free(written);
    settings_free(second);
    settings_free(first);
    return true;
}

void target_seeds(void (*add)(struct bytes seed))
{
    char *template = config_template();
    add(bytes_of(template));
    free(template);
    add(bytes_of("\xEF\xBB\xBF"
                 "cluster: shop\r\nnode_timeout: 1.5s\r\ndetector: PHI\r\nphi_threshold: 8.5\r\n"
                 "voters: [a, b, c]\r\nrequire_full_coverage: no\r\n"
                 "gossip: {mode: push-pull, interval: 200ms, fanout: 2}\r\n"
                 "election: {delay: 500, rank_delay: 1s}\r\nlog: {level: debug, format: json}\r\n"));
    add(bytes_of(
        "cluster: shop\n"
        "shards:\n"
        "  one: &redis {driver: redis, slots: '0-99,200', user: u, tls: true, prefer: availability}\n"
        "  two: {<<: *redis, slots: 300-16383, voters: members, min_replicas_to_write: 1}\n"
        "  db: {driver: postgres, voters: [a], service_timeout: 2s, database: d}\n"
        "  ip: {driver: exec, hooks: {observe: [a, b], promote: 'c d', fence: e}}\n"
        "members:\n"
        "  a: {bus: '127.0.0.1:7400', data_dir: a, shard: one, service: 'h:1', tags: {k: v}}\n"
        "  b: {bus: '[::1]:7402', grpc: 'unix:b', data_dir: b, shard: two, service: 'h:2'}\n"));
}
