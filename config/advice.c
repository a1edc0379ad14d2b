/* What is allowed but unwise. */
#include "config/reader.h"
#include "core/slots.h"

static void advise_on_voters(const struct report *report, const struct item *at, size_t count,
                             const char *whose)
{
    if (count == 2)
        report_advice(report, at,
                      "%s has two voters, so there is no failover once either is lost; add a third (a member "
                      "with no shard can vote)",
                      whose);
}

static void advise_on_coverage(const struct report *report, const struct item *at,
                               const struct cluster_config *config)
{
    size_t covered = 0;
    for (size_t i = 0; i < config->shard_count; i++)
        covered += slot_count_of(config, &config->shards[i]);
    if (config->require_full_coverage && covered > 0 && covered < SLOT_COUNT)
        report_advice(report, at,
                      "%zu slots belong to no shard, so CheckWrite refuses every write; assign them, or set "
                      "\"require_full_coverage: false\"",
                      SLOT_COUNT - covered);
}

/* `root` and `shards` are NULL if it came from no text. */
static void advise(const struct report *report, const struct cluster_config *config, const struct item *root,
                   const struct named_item *shards)
{
    const struct item *voters = item_find(root, "voters");
    advise_on_voters(report, voters ? voters : item_find(root, "members"), config->voters.count,
                     "the cluster");
    advise_on_coverage(report, item_find(root, "shards"), config);
    for (size_t i = 0; i < config->shard_count; i++) {
        const struct shard_config *shard = &config->shards[i];
        const struct item *at = shards ? item_find(shards[i].value, "voters") : nullptr;
        advise_on_voters(report, at, shard->voters.count, shard->name);
        if (shard->voter_mode == VOTERS_PRIMARIES && config->shard_count < 3)
            report_advice(report, at,
                          "with fewer than three shards, the primaries have no majority once %s's is lost; "
                          "write \"voters: cluster\"",
                          shard->name);
    }
}

void config_advise(const struct cluster_config *config, struct findings *findings)
{
    advise(&(struct report){"configuration", findings}, config, nullptr, nullptr);
}

struct census {
    size_t members;
    size_t eligible;
};

static void advise_on_members(const struct report *report, const struct shard_config *shard,
                              const struct named_item *source, struct census census)
{
    if (shard->voter_mode == VOTERS_MEMBERS)
        advise_on_voters(report, item_find(source->value, "voters"), census.members, shard->name);
    if (census.members > 0 && census.eligible == 0)
        report_advice(report, source->key, "every member of %s has priority 0, so it gets no primary",
                      shard->name);
    if (census.members > 0 && shard->min_replicas_to_write >= census.members)
        report_advice(report, item_find(source->value, "min_replicas_to_write"),
                      "%s lists %zu members, too few for a primary and %u replicas, so it refuses writes",
                      shard->name, census.members, shard->min_replicas_to_write);
}

void give_advice(struct reader *reader)
{
    const struct settings *settings = reader->settings;
    const struct cluster_config *config = &settings->config;
    advise(&reader->report, config, reader->root, reader->shards);
    if (has_seeds(reader)) {
        if (settings->member_count > 2)
            report_advice(&reader->report, item_find(reader->root, "seeds"),
                          "with \"seeds\", this file joins a running cluster and cannot found one; members "
                          "that are listed need no seeds");
        return;
    }
    struct census *census = arena_new(&reader->scratch, config->shard_count, sizeof *census);
    for (size_t i = 0; i < settings->member_count; i++) {
        const struct profile *profile = &settings->members[i].profile;
        const struct shard_settings *shard = find_shard(settings, profile->shard);
        if (shard) {
            census[shard - settings->shards].members++;
            census[shard - settings->shards].eligible += profile->priority > 0;
        }
    }
    for (size_t i = 0; i < config->shard_count; i++)
        advise_on_members(&reader->report, &config->shards[i], &reader->shards[i], census[i]);
}
