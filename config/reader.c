#include "config/reader.h"

#include "config/text_stream.h"
#include "core/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static const struct key *find_key(const struct section *section, const char *written)
{
    for (const struct key *key = section->keys; key < section->keys + section->count; key++)
        if (key_matches(written, key->name))
            return key;
    return nullptr;
}

/* Where a key that is in the wrong section belongs, or NULL. */
static const char *home_of(const struct section *section, const char *place, const char *written)
{
    if (find_key(section, written))
        return place;
    const char *home = nullptr;
    for (const struct key *key = section->keys; !home && key < section->keys + section->count; key++)
        home = key->section ? home_of(key->section, key->name, written) : nullptr;
    return home;
}

static void report_unknown(struct reader *reader, const struct section *section, const struct entry *entry)
{
    const char *written = entry->key->text;
    if (strstr(written, NO_BREAK_SPACE)) {
        report_error(&reader->report, entry->key,
                     "this key has a no-break space; retype the spaces on its line");
        return;
    }
    struct guess guess = {.written = written};
    for (size_t i = 0; i < section->count; i++)
        guess_offer(&guess, section->keys[i].name);
    bool typo = guess.text[0] && guess.distance <= GUESS_EDITS_MAX;
    /* People park what they merge under a key of their own. */
    if (section == &top_section && (strncmp(written, "x-", 2) == 0 || (entry->value->aliased && !typo)))
        return;

    const char *home = typo ? nullptr : home_of(&top_section, "", written);
    char hint[TEXT_SIZE];
    if (home)
        text_format(hint, sizeof hint, " here; it belongs %s%s", home[0] ? "under " : "at the top level",
                    home);
    else
        text_copy(hint, sizeof hint, guess.text[0] ? guess.text : "; the keys here are");
    for (size_t i = 0; !home && !guess.text[0] && i < section->count; i++)
        text_append(hint, sizeof hint, "%s %s", i ? "," : "", section->keys[i].name);
    report_error(&reader->report, entry->key, "unknown key \"%.80s\"%s", written, hint);
}

void read_section(struct reader *reader, const struct section *section, const struct item *map,
                  const struct item *owner, void *object)
{
    if (map->kind != ITEM_MAP && map->kind != ITEM_NULL) {
        report_error(&reader->report, map, "expected keys and values here, such as \"%s: ...\"",
                     section->keys[0].name);
        return;
    }
    const struct entry *given[SECTION_KEYS_MAX] = {};
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        const struct key *key = find_key(section, entry->key->text);
        if (!key)
            report_unknown(reader, section, entry);
        else if (given[key - section->keys])
            report_error(&reader->report, entry->key, "duplicate key \"%s\" (also on line %zu); keep one",
                         key->name, given[key - section->keys]->key->line);
        else
            given[key - section->keys] = entry;
    }
    for (size_t i = 0; i < section->count; i++) {
        const struct key *key = &section->keys[i];
        if (given[i] && given[i]->value->kind != ITEM_NULL)
            key->type->read(reader, key, given[i]->value, (char *)object + key->offset);
        else if (key->flags & KEY_REQUIRED)
            report_error(&reader->report, owner, "\"%s\" is missing here. %s", key->name, key->help);
    }
}

/* Writes the value of the ${NAME} or ${NAME:-default} at `text`, and returns what follows it. */
static const char *expand_variable(struct reader *reader, const struct item *item, const char *text,
                                   FILE *out)
{
    const char *after = text + 2 + strspn(text + 2, VARIABLE_NAME);
    bool has_default = strncmp(after, ":-", 2) == 0;
    const char *close = has_default ? strchr(after, '}') : after;
    if (after == text + 2 || !close || *close != '}') {
        report_error(&reader->report, item, "write ${NAME} or ${NAME:-default}, or $${ for a plain \"${\"");
        return nullptr;
    }
    char name[TEXT_SIZE];
    text_format(name, sizeof name, "%.*s", (int)(after - text - 2), text + 2);
    const char *value = getenv(name);
    if (!value && !has_default) {
        report_error(&reader->report, item, "%s is not set; export it, or write ${%s:-default}", name, name);
        return nullptr;
    }
    if (value && (reader->expanded += strlen(value)) > SETTINGS_SIZE_MAX) {
        report_error(&reader->report, item, "variables add more than %d MiB", SETTINGS_SIZE_MAX >> 20);
        return nullptr;
    }
    if (value && (value[0] || !has_default))
        fputs(value, out);
    else
        fwrite(after + 2, 1, (size_t)(close - after - 2), out);
    return close + 1;
}

static char *expand(struct reader *reader, const struct item *item)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    const char *text = item->text;
    while (text && *text) {
        if (strncmp(text, "${", 2) == 0) {
            text = expand_variable(reader, item, text, out);
        } else if (strncmp(text, "$${", 3) == 0) {
            fputs("${", out);
            text += 3;
        } else {
            fputc(*text++, out);
        }
    }
    char *expanded = text_stream_keep(&stream, &reader->settings->arena);
    return text ? expanded : nullptr;
}

/* The length of the space at `text`, or 0. */
static size_t space_at(const char *text)
{
    return strncmp(text, NO_BREAK_SPACE, 2) == 0 ? 2 : isspace((unsigned char)*text) != 0;
}

static char *trim(char *text)
{
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *at = text; *at; at += space_at(at) ? space_at(at) : 1)
        end = space_at(at) ? end : at + 1;
    *end = '\0';
    return text;
}

char *read_scalar(struct reader *reader, const struct key *key, const struct item *item)
{
    char *text = nullptr;
    if (item->kind >= ITEM_LIST)
        report_error(&reader->report, item, "%s: expected one value, not a %s", key->name,
                     item->kind == ITEM_LIST ? "list" : "mapping");
    else if (!strstr(item->text, "${"))
        text = arena_text(&reader->settings->arena, item->text);
    else if (reader->from_file)
        text = expand(reader, item);
    else if ((key->flags & KEY_SHARED) || key->type == &shards_type || key->type == &members_type)
        report_error(&reader->report, item, "%s: a member fills in no ${VARIABLE}; send the value",
                     key->name);
    return !text || (key->flags & KEY_VERBATIM) ? text : trim(text);
}

bool reject(struct reader *reader, const struct key *key, const struct item *item, const char *text,
            const char *format, ...)
{
    char reason[TEXT_SIZE];
    char quoted[80];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(reason, sizeof reason, format, arguments);
    va_end(arguments);
    text_copy(quoted, sizeof quoted, text);
    return report_error(&reader->report, item, "%s: \"%s\" %s", key->name, quoted, reason);
}

bool read_each(struct reader *reader, const struct key *key, const struct item *item,
               bool (*take)(struct reader *, const struct key *, const struct item *, char *word,
                            void *field),
               void *field)
{
    if (item->kind == ITEM_MAP)
        return report_error(&reader->report, item, "%s: expected a list, such as [a, b]", key->name);
    bool all = true;
    for (size_t i = 0; i < (item->kind == ITEM_LIST ? item->count : 1); i++) {
        const struct item *part = item->kind == ITEM_LIST ? item->entries[i].value : item;
        char *text = read_scalar(reader, key, part);
        all &= text != nullptr;
        /* In a list a comma is part of its word, except between slots. */
        const char *separators = item->kind == ITEM_LIST && key->type != &slots_type ? "" : ",";
        for (char *word; (word = strsep(&text, separators));) {
            word = trim(word);
            all &= !word[0] || take(reader, key, part, word, field);
        }
    }
    return all;
}

static int compare_named(const void *left, const void *right)
{
    return strcmp(((const struct named_item *)left)->name, ((const struct named_item *)right)->name);
}

struct named_item *read_named(struct reader *reader, const struct key *key, const struct item *map,
                              bool (*check)(const char *name, struct error *), size_t *count)
{
    struct named_item *items = arena_new(&reader->scratch, map->count, sizeof *items);
    size_t valid = 0;
    if (map->kind != ITEM_MAP && !(map->kind == ITEM_LIST && map->count == 0))
        report_error(&reader->report, map, "%s: expected a mapping: write \"NAME:\" for each, with no \"-\"",
                     key->name);
    for (size_t i = 0; map->kind == ITEM_MAP && i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        const char *name = read_scalar(reader, key, entry->key);
        struct error error;
        if (name && !check(name, &error))
            reject(reader, key, entry->key, name, "is not allowed: %s", error.text);
        else if (name)
            items[valid++] = (struct named_item){name, entry->key, entry->value};
    }
    /* Variables can reorder names, and make two the same. */
    qsort(items, valid, sizeof *items, compare_named);
    *count = 0;
    for (size_t i = 0; i < valid; i++) {
        if (*count && compare_named(&items[*count - 1], &items[i]) == 0)
            reject(reader, key, items[i].key, items[i].name, "is listed twice; keep one");
        else
            items[(*count)++] = items[i];
    }
    return items;
}

void text_list_add(struct text_list *list, const char *text, struct arena *arena)
{
    /* Its room is twice the last power of two that it reached. */
    if ((list->count & (list->count - 1)) == 0) {
        const char **items = arena_new(arena, 2 * list->count + 2, sizeof *items);
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
    }
    list->items[list->count++] = text;
}

const char *resolve_path(struct reader *reader, const char *path)
{
    struct settings *settings = reader->settings;
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    bool relative = reader->from_file && path[0] != '/';
    size_t size = strlen(settings->directory) + strlen(path) + 2;
    char *resolved = arena_new(&settings->arena, size, 1);
    text_format(resolved, size, "%s%s%s", relative ? settings->directory : "", relative ? "/" : "", path);
    for (size_t length = strlen(resolved); length > 1 && resolved[length - 1] == '/';)
        resolved[--length] = '\0';
    return resolved;
}

static bool read_nested(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    read_section(reader, key->section, item, item, field);
    return true;
}

static bool read_tls(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    struct tls_settings *tls = field;
    static const struct item no_keys = {.text = ""};
    tls->enabled = item->kind == ITEM_MAP;
    if (!tls->enabled && !flag_type.read(reader, key, item, &tls->enabled))
        return false;
    if (tls->enabled)
        read_section(reader, key->section, item->kind == ITEM_MAP ? item : &no_keys, item, field);
    return true;
}

static bool read_shards(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    struct settings *settings = field;
    size_t count;
    reader->shards = read_named(reader, key, item, shard_name_check, &count);
    if (count > SHARDS_MAX)
        return report_error(&reader->report, item, "there are %zu shards, and the limit is %d", count,
                            SHARDS_MAX);
    settings->shards = arena_new(&settings->arena, count, sizeof *settings->shards);
    settings->config.shards = memory_new(count, sizeof *settings->config.shards);
    settings->config.shard_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct named_item *source = &reader->shards[i];
        shard_settings_init(&settings->shards[i], source->name);
        read_section(reader, key->section, source->value, source->key, &settings->shards[i]);
        settings->config.shards[i] = settings->shards[i].config; /* which now owns its lists */
    }
    return true;
}

static bool read_members(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    struct settings *settings = field;
    size_t count;
    reader->members = read_named(reader, key, item, name_check, &count);
    if (count > SETTINGS_MEMBERS_MAX)
        return report_error(&reader->report, item, "there are %zu members, and the limit is %d; use seeds",
                            count, SETTINGS_MEMBERS_MAX);
    settings->members = arena_new(&settings->arena, count, sizeof *settings->members);
    settings->member_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct named_item *source = &reader->members[i];
        member_settings_init(&settings->members[i], source->name);
        read_section(reader, key->section, source->value, source->key, &settings->members[i]);
    }
    return true;
}

const struct value_type section_type = {"mapping", "{\"type\": [\"object\", \"null\"]}", .read = read_nested};
const struct value_type tls_type = {"mapping", "{\"type\": [\"object\", \"boolean\", \"null\"]}",
                                    .read = read_tls};
const struct value_type shards_type = {"mapping", "{\"type\": [\"object\", \"null\"]}", .read = read_shards};
const struct value_type members_type = {"mapping", "{\"type\": [\"object\", \"null\"]}",
                                        .read = read_members};
