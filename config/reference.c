/* The table of keys as a JSON Schema and as Markdown. */
#include "config/describe.h"
#include "config/keys.h"
#include "config/text_stream.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define NAME_PATTERN "^([A-Za-z0-9][A-Za-z0-9._-]{0,62}|.*\\$\\{.*)$"

/* A section's struct with every default. */
union defaults {
    struct settings top;
    struct shard_settings shard;
    struct member_settings member;
};

static bool is_named_map(const struct key *key)
{
    return key->type == &shards_type || key->type == &members_type;
}

static const void *defaults_under(const struct key *key, const void *object, union defaults *storage)
{
    if (key->type == &shards_type)
        shard_settings_init(&storage->shard, "");
    else if (key->type == &members_type)
        member_settings_init(&storage->member, "");
    return is_named_map(key) ? (const void *)storage : (const char *)object + key->offset;
}

static const char *default_value(const struct key *key, const void *object, struct arena *arena)
{
    return key->fallback || (key->flags & KEY_REQUIRED) ? "" : key_value_text(key, object, arena);
}

static json_t *choices_schema(const struct key *key)
{
    json_t *choices = json_array();
    for (size_t i = 0; key->choices[i]; i++)
        if (key->choices[i][0])
            json_array_append_new(choices, json_string(key->choices[i]));
    return json_pack("[{so}, {ss, ss}, {ss}]", "enum", choices, "type", "string", "pattern", "\\$\\{", "type",
                     "array");
}

static void describe_keys(json_t *schema, const struct section *section, const void *object,
                          struct arena *arena);

static json_t *key_schema(const struct key *key, const void *object, struct arena *arena)
{
    json_t *schema = json_pack("{ss}", "description", key->help);
    json_object_update_new(schema, json_loads(key->type->schema, 0, nullptr));
    const char *value = default_value(key, object, arena);
    json_t *literal = json_loads(value, JSON_DECODE_ANY, nullptr);
    if (value[0])
        json_object_set_new(schema, "default", literal ? literal : json_string(value));
    if (key->choices)
        json_object_set_new(schema, "anyOf", choices_schema(key));
    if (key->high && !key->type->is_text)
        json_object_update_new(
            schema, json_pack("{sI, sI}", "minimum", (json_int_t)key->low, "maximum", (json_int_t)key->high));
    json_t *holder = schema;
    if (is_named_map(key)) {
        holder = json_pack("{ss}", "type", "object");
        json_object_update_new(schema, json_pack("{s{ss}, so}", "propertyNames", "pattern", NAME_PATTERN,
                                                 "additionalProperties", holder));
    }
    union defaults storage;
    if (key->section)
        describe_keys(holder, key->section, defaults_under(key, object, &storage), arena);
    return schema;
}

static void describe_keys(json_t *schema, const struct section *section, const void *object,
                          struct arena *arena)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        json_object_set_new(properties, key->name, key_schema(key, object, arena));
        if (key->flags & KEY_REQUIRED)
            json_array_append_new(required, json_string(key->name));
    }
    json_object_update_new(schema, json_pack("{so, so, sb}", "properties", properties, "required", required,
                                             "additionalProperties", false));
}

char *config_schema(void)
{
    struct arena arena = {};
    struct settings defaults;
    settings_init(&defaults);
    json_t *schema = json_pack("{ss, ss, ss, s{s{}}}", "$schema", "http://json-schema.org/draft-07/schema#",
                               "title", "Hearsay cluster file", "type", "object", "patternProperties", "^x-");
    describe_keys(schema, &top_section, &defaults, &arena);
    struct text_stream stream;
    json_dumpf(schema, text_stream_open(&stream), JSON_INDENT(2));
    fputc('\n', stream.file);
    json_decref(schema);
    arena_fini(&arena);
    return text_stream_close(&stream);
}

static void write_type(FILE *out, const struct key *key)
{
    const char *separator = key->type->name[0] ? ", " : "";
    fputs(key->type->name, out);
    for (size_t i = 0; key->choices && key->choices[i]; i++) {
        if (key->choices[i][0])
            fprintf(out, "%s`%s`", separator, key->choices[i]);
        separator = ", ";
    }
    if (key->type == &duration_type) {
        char low[DURATION_TEXT_SIZE];
        char high[DURATION_TEXT_SIZE];
        duration_format(low, key->low);
        duration_format(high, key->high);
        fprintf(out, ", %s to %s", low, high);
    } else if (key->high && !key->type->is_text) {
        fprintf(out, ", %" PRId64 " to %" PRId64, key->low, key->high);
    }
}

static void write_row(FILE *out, const struct key *key, const char *path, const char *value)
{
    fprintf(out, "| `%s`%s | ", path, key->flags & KEY_SHARED ? " \\*" : "");
    write_type(out, key);
    if (value[0])
        fprintf(out, " | `%s` | ", value);
    else
        fprintf(out, " | %s | ", key->flags & KEY_REQUIRED ? "required" : key->fallback ? key->fallback : "");
    const char *separator = "";
    for (unsigned driver = 0; driver_names[driver]; driver++) {
        if (key->drivers & FOR_DRIVER(driver)) {
            fprintf(out, "%s%s", separator, driver_names[driver]);
            separator = ", ";
        }
    }
    fprintf(out, "%s%s |\n", key->drivers ? ": " : "", key->help);
}

static void write_rows(FILE *out, const struct section *section, const char *prefix, const void *object,
                       struct arena *arena)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++) {
        char path[TEXT_SIZE];
        text_format(path, sizeof path, "%s%s%s", prefix, prefix[0] ? "." : "", key->name);
        write_row(out, key, path, default_value(key, object, arena));
        if (key->section && !is_named_map(key))
            write_rows(out, key->section, path, (const char *)object + key->offset, arena);
    }
}

static void write_table(FILE *out, const char *title, const struct section *section, const void *object)
{
    struct arena arena = {};
    fprintf(out, "\n## %s\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n", title);
    write_rows(out, section, "", object, &arena);
    arena_fini(&arena);
}

char *config_reference(void)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs("<!-- Written from config/keys.c by `ninja -C build config_docs`. -->\n"
          "# Configuration keys\n\n"
          "Keys marked \\* are cluster-wide: the file seeds them, and `hearsay config apply` changes them. "
          "The\n"
          "others are local to the daemon that reads them. [Configuration](configuration.md) explains the "
          "file.\n",
          out);
    union defaults defaults;
    settings_init(&defaults.top);
    write_table(out, "Top level", &top_section, &defaults);
    shard_settings_init(&defaults.shard, "");
    write_table(out, "Each shard", &shard_section, &defaults);
    member_settings_init(&defaults.member, "");
    write_table(out, "Each member", &member_section, &defaults);
    return text_stream_close(&stream);
}
