/* Types of several values: names, slots, tags and commands. */
#include "config/reader.h"
#include "core/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool take_text(struct reader *reader, const struct key *, const struct item *, char *word, void *field)
{
    text_list_add(field, word, &reader->settings->arena);
    return true;
}

static bool read_texts(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    return read_each(reader, key, item, take_text, field);
}

static bool take_voter(struct reader *reader, const struct key *key, const struct item *item, char *word,
                       void *field)
{
    struct name_list *voters = field;
    struct error error;
    if (!name_check(word, &error))
        return reject(reader, key, item, word, "is not allowed: %s", error.text);
    if (name_list_has(voters, word))
        return reject(reader, key, item, word, "is listed twice; keep one");
    if (voters->count == LISTED_VOTERS_MAX)
        return reject(reader, key, item, word, "is beyond the limit of %d voters; 3 or 5 suffice",
                      LISTED_VOTERS_MAX);
    name_list_add(voters, word);
    return true;
}

static bool read_voters(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    return read_each(reader, key, item, take_voter, field);
}

void write_name(FILE *out, const char *name)
{
    fprintf(out, strcasecmp(name, "null") == 0 ? "\"%s\"" : "%s", name);
}

static void write_voters(FILE *out, const struct key *, const void *field)
{
    const struct name_list *voters = field;
    fputc('[', out);
    for (size_t i = 0; i < voters->count; i++) {
        fputs(i ? ", " : "", out);
        write_name(out, voters->names[i]);
    }
    fputc(']', out);
}

static bool read_shard_voters(struct reader *reader, const struct key *key, const struct item *item,
                              void *field)
{
    struct shard_config *shard = field;
    const char *text = item->kind == ITEM_SCALAR ? read_scalar(reader, key, item) : ",";
    if (!text)
        return false;
    if (strchr(text, ',')) {
        bool read = read_voters(reader, key, item, &shard->voters);
        shard->voter_mode = shard->voters.count ? VOTERS_LISTED : VOTERS_CLUSTER;
        return read;
    }
    int mode = find_choice(key, text);
    if (mode < 0)
        return reject(reader, key, item, text,
                      "is not cluster, members, primaries or a list such as [a, b, c]");
    shard->voter_mode = (enum voter_mode)mode;
    return true;
}

static void write_shard_voters(FILE *out, const struct key *key, const void *field)
{
    const struct shard_config *shard = field;
    if (shard->voter_mode == VOTERS_LISTED)
        write_voters(out, key, &shard->voters);
    else
        fputs(key->choices[shard->voter_mode], out);
}

/* SLOT_COUNT or more if there is none. A leading zero is refused, since "1,024" is not slots 1 and 24. */
static unsigned long take_slot(char **text)
{
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text) || (**text == '0' && isdigit((unsigned char)(*text)[1])))
        return SLOT_COUNT;
    unsigned long slot = strtoul(*text, text, 10);
    *text += strspn(*text, " ");
    return slot;
}

static bool take_range(struct reader *reader, const struct key *key, const struct item *item, char *word,
                       void *field)
{
    struct shard_config *shard = field;
    char *rest = word;
    unsigned long first = take_slot(&rest);
    unsigned long last = first;
    if (*rest == '-') {
        rest++;
        last = take_slot(&rest);
    }
    if (*rest || first > last || last >= SLOT_COUNT)
        return reject(reader, key, item, word, "is not a slot or a rising range within 0-%d", SLOT_COUNT - 1);
    size_t count = shard->slot_range_count++;
    if ((count & (count - 1)) == 0)
        shard->slot_ranges = memory_resize(shard->slot_ranges, 2 * count, sizeof *shard->slot_ranges);
    shard->slot_ranges[count] = (struct slot_range){(uint16_t)first, (uint16_t)last};
    return true;
}

static bool read_slots(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    const struct shard_config *shard = field;
    if (!read_each(reader, key, item, take_range, field))
        return false;
    const struct slot_range *ranges = shard->slot_ranges;
    if (item->kind == ITEM_LIST && shard->slot_range_count == 2 && ranges[0].first == ranges[0].last &&
        ranges[1].first == ranges[1].last)
        report_advice(&reader->report, item, "slots: this is two slots; for a range, write %u-%u",
                      ranges[0].first, ranges[1].first);
    return true;
}

static void write_slots(FILE *out, const struct key *, const void *field)
{
    const struct shard_config *shard = field;
    for (size_t i = 0; i < shard->slot_range_count; i++) {
        const struct slot_range *range = &shard->slot_ranges[i];
        fprintf(out, "%s%u", i ? "," : "", range->first);
        if (range->last != range->first)
            fprintf(out, "-%u", range->last);
    }
}

static bool tag_key_check(const char *name, struct error *error)
{
    return (name[0] && !strchr(name, '=')) || error_set(error, "a tag's key is not empty, and has no \"=\"");
}

static bool read_tags(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    struct profile *profile = field;
    size_t count;
    const struct named_item *named = read_named(reader, key, item, tag_key_check, &count);
    struct tag *tags = arena_new(&reader->settings->arena, count, sizeof *tags);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const char *value = read_scalar(reader, key, named[i].value);
        tags[i] = (struct tag){named[i].name, value ? value : ""};
        size += strlen(tags[i].key) + strlen(tags[i].value);
    }
    if (count > TAGS_MAX || size > TAG_BYTES_MAX)
        return report_error(&reader->report, item,
                            "tags: %zu tags of %zu bytes are over the limit of %d and %d", count, size,
                            TAGS_MAX, TAG_BYTES_MAX);
    profile->tags = tags;
    profile->tag_count = count;
    return true;
}

static bool read_command(struct reader *reader, const struct key *key, const struct item *item, void *field)
{
    struct arena *arena = &reader->settings->arena;
    if (item->kind == ITEM_SCALAR && item->text[0]) {
        /* The shell fills in its own variables, when it runs: none is pasted into its line. */
        text_list_add(field, "/bin/sh", arena);
        text_list_add(field, "-c", arena);
        text_list_add(field, arena_text(arena, item->text), arena);
        return true;
    }
    if (item->kind != ITEM_LIST || item->count == 0)
        return report_error(&reader->report, item, "%s: expected a command, such as [./notify.sh, --all]",
                            key->name);
    const struct key argument = {.name = key->name, .type = key->type, .flags = KEY_VERBATIM};
    for (size_t i = 0; i < item->count; i++) {
        const char *word = read_scalar(reader, &argument, item->entries[i].value);
        if (word)
            text_list_add(field, i == 0 && strchr(word, '/') ? resolve_path(reader, word) : word, arena);
    }
    return true;
}

const struct value_type texts_type = {"list", LIST_SCHEMA, .read = read_texts};
const struct value_type voters_type = {"list of names", LIST_SCHEMA, read_voters, .write = write_voters};
const struct value_type shard_voters_type = {"list of names", LIST_SCHEMA, read_shard_voters,
                                             .write = write_shard_voters};
const struct value_type slots_type = {"ranges", LIST_SCHEMA, read_slots, .write = write_slots};
const struct value_type tags_type = {"mapping", "{\"type\": \"object\"}", .read = read_tags};
const struct value_type command_type = {"command", "{\"type\": [\"array\", \"string\", \"boolean\"]}",
                                        .read = read_command};
