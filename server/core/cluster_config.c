#include "core/cluster_config.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

void cluster_config_init(struct cluster_config *config)
{
    *config = (struct cluster_config){
        .node_timeout_ms = 1000,
        .phi_threshold = 8,
        .gossip_interval_ms = 1000,
        .gossip_fanout = 1,
        .election_delay_ms = 500,
        .election_rank_delay_ms = 1000,
        .require_full_coverage = true,
    };
}

void shard_config_init(struct shard_config *shard, const char *name)
{
    *shard = (struct shard_config){.service_timeout_ms = 5000};
    text_copy(shard->name, sizeof shard->name, name);
}

static void *copy_array(const void *items, size_t count, size_t size)
{
    return count ? memory_copy(items, count * size) : nullptr;
}

void cluster_config_copy(struct cluster_config *copy, const struct cluster_config *config)
{
    *copy = *config;
    copy->voters.names = copy_array(config->voters.names, config->voters.count, NAME_SIZE);
    copy->shards = copy_array(config->shards, config->shard_count, sizeof *config->shards);
    for (size_t i = 0; i < config->shard_count; i++) {
        struct shard_config *shard = &copy->shards[i];
        shard->voters.names = copy_array(shard->voters.names, shard->voters.count, NAME_SIZE);
        shard->slot_ranges =
            copy_array(shard->slot_ranges, shard->slot_range_count, sizeof *shard->slot_ranges);
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void sort_names(struct name_list *list)
{
    if (list->count > 1)
        qsort(list->names, list->count, NAME_SIZE, compare_names);
}

void cluster_config_copy_sorted(struct cluster_config *copy, const struct cluster_config *config)
{
    cluster_config_copy(copy, config);
    sort_names(&copy->voters);
    for (size_t i = 0; i < copy->shard_count; i++)
        sort_names(&copy->shards[i].voters);
}

void cluster_config_fini(struct cluster_config *config)
{
    for (size_t i = 0; i < config->shard_count; i++) {
        free(config->shards[i].voters.names);
        free(config->shards[i].slot_ranges);
    }
    free(config->shards);
    free(config->voters.names);
    *config = (struct cluster_config){};
}

static int compare_to_shard(const void *name, const void *shard)
{
    return strcmp(name, ((const struct shard_config *)shard)->name);
}

const struct shard_config *cluster_config_shard(const struct cluster_config *config, const char *name)
{
    if (config->shard_count == 0)
        return nullptr;
    return bsearch(name, config->shards, config->shard_count, sizeof *config->shards, compare_to_shard);
}

bool name_list_has(const struct name_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], name) == 0)
            return true;
    return false;
}

void name_list_add(struct name_list *list, const char *name)
{
    list->names = memory_resize(list->names, list->count + 1, NAME_SIZE);
    text_copy(list->names[list->count++], NAME_SIZE, name);
}

bool name_check(const char *name, struct error *error)
{
    /* The name stays out of the message: it may not even be UTF-8. */
    size_t length = strlen(name);
    if (length == 0 || length >= NAME_SIZE)
        return error_set(error, "a name has 1 to %d characters, not %zu", NAME_SIZE - 1, length);
    if (!strchr(ALPHANUMERIC, name[0]) || strspn(name, ALPHANUMERIC "-_.") != length)
        return error_set(error, "a name starts with a letter or digit, and goes on with those, \"-\", \"_\" "
                                "and \".\"");
    return true;
}

bool shard_name_check(const char *name, struct error *error)
{
    const char *suffix = strrchr(name, '.');
    if (suffix && strcmp(suffix, ".replicas") == 0)
        return error_set(error, "a shard's name cannot end in \".replicas\", which names a shard's replicas");
    return name_check(name, error);
}
