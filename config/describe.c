/* A cluster_config as YAML, and the differences between two. */
#include "config/describe.h"

#include "config/keys.h"
#include "config/text_stream.h"

#include <stdlib.h>
#include <string.h>

const char *driver_kind_name(enum driver_kind driver)
{
    return driver_names[driver];
}

char *config_slots_text(const struct shard_config *shard)
{
    struct text_stream stream;
    slots_type.write(text_stream_open(&stream), nullptr, shard);
    return text_stream_close(&stream);
}

const char *key_value_text(const struct key *key, const void *object, struct arena *arena)
{
    if (!object || !key->type->write)
        return "";
    struct text_stream stream;
    key->type->write(text_stream_open(&stream), key, (const char *)object + key->offset);
    return text_stream_keep(&stream, arena);
}

static void write_section(FILE *out, const struct section *section, const void *object, int indent,
                          struct arena *arena)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        if (!(key->flags & KEY_SHARED))
            continue;
        const char *value = key_value_text(key, object, arena);
        if (value[0] || key->section)
            fprintf(out, "%*s%s:%s%s\n", indent, "", key->name, value[0] ? " " : "", value);
        if (key->section)
            write_section(out, key->section, (const char *)object + key->offset, indent + 2, arena);
    }
}

char *config_to_yaml(const struct cluster_config *config, const char *cluster)
{
    struct text_stream stream;
    struct arena arena = {};
    FILE *out = text_stream_open(&stream);
    fputs("cluster: ", out);
    write_name(out, cluster);
    fputc('\n', out);
    write_section(out, &top_section, &(struct settings){.config = *config}, 0, &arena);
    fputs(config->shard_count ? "shards:\n" : "shards: {}\n", out);
    for (size_t i = 0; i < config->shard_count; i++) {
        const struct shard_config *shard = &config->shards[i];
        fputs("  ", out);
        write_name(out, shard->name);
        fputs(shard->paused ? ": # paused\n" : ":\n", out);
        write_section(out, &shard_section, &(struct shard_settings){.config = *shard}, 4, &arena);
    }
    arena_fini(&arena);
    return text_stream_close(&stream);
}

struct comparison {
    struct config_changes changes;
    struct arena *arena;
};

static void note(struct comparison *comparison, const char *path, const char *before, const char *after)
{
    if (strcmp(before, after) != 0)
        comparison->changes.items[comparison->changes.count++] =
            (struct config_change){arena_text(comparison->arena, path), before, after};
}

static void compare_section(struct comparison *comparison, const struct section *section, const char *prefix,
                            const void *from, const void *to)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        if (!(key->flags & KEY_SHARED))
            continue;
        char path[TEXT_SIZE];
        text_format(path, sizeof path, "%s%s%s", prefix, prefix[0] ? "." : "", key->name);
        if (key->section)
            compare_section(comparison, key->section, path, (const char *)from + key->offset,
                            (const char *)to + key->offset);
        else
            note(comparison, path, key_value_text(key, from, comparison->arena),
                 key_value_text(key, to, comparison->arena));
    }
}

/* On one line, without its defaults; "" for no shard. */
static const char *shard_summary(const struct shard_config *config, struct arena *arena)
{
    if (!config)
        return "";
    const struct shard_settings shard = {.config = *config};
    struct shard_settings plain;
    shard_settings_init(&plain, "");
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (size_t i = 0; i < shard_section.count; i++) {
        const struct key *key = &shard_section.keys[i];
        const char *value = key->flags & KEY_SHARED ? key_value_text(key, &shard, arena) : "";
        const char *quote = value[0] != '[' && strchr(value, ',') ? "\"" : "";
        if (value[0] &&
            ((key->flags & KEY_REQUIRED) || strcmp(value, key_value_text(key, &plain, arena)) != 0))
            fprintf(out, "%s%s: %s%s%s", i ? ", " : "{", key->name, quote, value, quote);
    }
    fputc('}', out);
    return text_stream_keep(&stream, arena);
}

static void compare_shard(struct comparison *comparison, const struct shard_config *from,
                          const struct shard_config *to)
{
    char path[TEXT_SIZE];
    text_format(path, sizeof path, "shards.%s", (from ? from : to)->name);
    if (from && to)
        compare_section(comparison, &shard_section, path, &(struct shard_settings){.config = *from},
                        &(struct shard_settings){.config = *to});
    else
        note(comparison, path, shard_summary(from, comparison->arena), shard_summary(to, comparison->arena));
}

struct config_changes config_compare(const struct cluster_config *from, const struct cluster_config *to,
                                     struct arena *arena)
{
    struct settings old = {};
    struct settings new = {};
    cluster_config_copy_sorted(&old.config, from);
    cluster_config_copy_sorted(&new.config, to);
    size_t room = SECTION_KEYS_MAX + from->shard_count * shard_section.count + to->shard_count;
    struct comparison comparison = {{0, arena_new(arena, room, sizeof(struct config_change))}, arena};
    compare_section(&comparison, &top_section, "", &old, &new);
    for (size_t i = 0; i < from->shard_count; i++)
        compare_shard(&comparison, &old.config.shards[i],
                      cluster_config_shard(&new.config, from->shards[i].name));
    for (size_t i = 0; i < to->shard_count; i++)
        if (!cluster_config_shard(from, to->shards[i].name))
            compare_shard(&comparison, nullptr, &new.config.shards[i]);
    cluster_config_fini(&old.config);
    cluster_config_fini(&new.config);
    return comparison.changes;
}

char *config_diff(const struct cluster_config *from, const struct cluster_config *to)
{
    struct arena arena = {};
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    struct config_changes changes = config_compare(from, to, &arena);
    for (const struct config_change *change = changes.items; change < changes.items + changes.count; change++)
        fprintf(out, "%s: %s -> %s\n", change->path, change->before[0] ? change->before : "(none)",
                change->after[0] ? change->after : "(none)");
    arena_fini(&arena);
    return text_stream_close(&stream);
}
