#include "config/document.h"

#include "core/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <yaml.h>

enum {
    NODE_WEIGHT = 16,
    TAG_DIRECTIVES_MAX = 16
};

struct anchor {
    struct item *item;
    UT_hash_handle hh;
};

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    struct bytes text;
    size_t consumed;
    size_t weight;
    struct anchor *anchors;
    struct arena *arena;
    const struct report *report;
};

/* Entries being collected. */
struct pile {
    size_t count;
    size_t capacity;
    struct entry *entries;
};

static void report_finding(const struct report *report, enum finding_kind kind, const struct item *item,
                           const char *format, va_list arguments)
{
    char message[2 * TEXT_SIZE];
    text_vformat(message, sizeof message, format, arguments);
    findings_add(report->findings, kind, report->file, item ? item->line : 0, item ? item->column : 0,
                 message);
}

bool report_error(const struct report *report, const struct item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_finding(report, FINDING_ERROR, item, format, arguments);
    va_end(arguments);
    return false;
}

void report_advice(const struct report *report, const struct item *item, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_finding(report, FINDING_ADVICE, item, format, arguments);
    va_end(arguments);
}

/* libyaml takes quadratic time over %TAG directives, all inside one call, so this is where to stop it. */
static int feed(void *context, unsigned char *buffer, size_t size, size_t *given)
{
    struct builder *builder = context;
    size_t left = builder->text.size - builder->consumed;
    *given = size < left ? size : left;
    if (*given)
        memcpy(buffer, builder->text.data + builder->consumed, *given);
    builder->consumed += *given;
    return builder->parser.tag_directives.top - builder->parser.tag_directives.start <= TAG_DIRECTIVES_MAX;
}

static bool line_has(struct bytes text, size_t line, const char *sign)
{
    const uint8_t *end = text.data + text.size;
    const uint8_t *start = text.data;
    for (; line > 1 && start < end; start++)
        line -= *start == '\n';
    const uint8_t *stop = memchr(start, '\n', (size_t)(end - start));
    return memmem(start, (size_t)((stop ? stop : end) - start), sign, strlen(sign));
}

/* What a line that does not parse usually means. */
static const char *syntax_hint(struct bytes text, size_t line)
{
    static const struct {
        const char *sign;
        size_t lines_above;
        const char *hint;
    } hints[] = {
        {"\t", 0, "indent with spaces, not tabs"},
        {"]:", 0, "put an IPv6 address in quotes: \"[::1]:7400\""},
        {"${", 0, "inside [ ] or { }, put \"${NAME}\" in quotes"},
        {"```", 0, "remove the ``` lines that came with it from Markdown"},
        {NO_BREAK_SPACE, 0, "this line has a no-break space, as pasted text may; retype its spaces"},
        {NO_BREAK_SPACE, 1, "the line above has a no-break space, as pasted text may; retype its spaces"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (line_has(text, line - hints[i].lines_above, hints[i].sign))
            return hints[i].hint;
    return "check the indentation, quotes and brackets here and just above";
}

static bool report_syntax(const struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    struct item at = {.line = parser->problem_mark.line + 1, .column = parser->problem_mark.column + 1};
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset && i < builder->text.size; i++) {
            at.line += builder->text.data[i] == '\n';
            at.column = builder->text.data[i] == '\n' ? 1 : at.column + 1;
        }
        return report_error(builder->report, &at, "%s; save the file as plain UTF-8 text", parser->problem);
    }
    char context[TEXT_SIZE] = "";
    if (parser->context)
        text_format(context, sizeof context, " %s (from line %zu)", parser->context,
                    parser->context_mark.line + 1);
    return report_error(builder->report, &at, "not valid YAML: %s%s; %s", parser->problem, context,
                        syntax_hint(builder->text, at.line));
}

static bool advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) || report_syntax(builder);
}

static void pile_add(struct pile *pile, const struct item *key, const struct item *value)
{
    if (pile->count == pile->capacity) {
        pile->capacity = 2 * pile->capacity + 16;
        pile->entries = memory_resize(pile->entries, pile->capacity, sizeof *pile->entries);
    }
    pile->entries[pile->count] = (struct entry){key, value, pile->count};
    pile->count++;
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const struct entry *left = left_entry;
    const struct entry *right = right_entry;
    int by_key = strcmp(left->key->text, right->key->text);
    return by_key ? by_key : (left->order > right->order) - (left->order < right->order);
}

static void merge(const struct builder *builder, struct pile *pile, const struct item *source, bool in_list)
{
    if (source->kind == ITEM_MAP)
        for (size_t i = 0; i < source->count; i++)
            pile_add(pile, source->entries[i].key, source->entries[i].value);
    else if (source->kind == ITEM_LIST && !in_list)
        for (size_t i = 0; i < source->count; i++)
            merge(builder, pile, source->entries[i].value, true);
    else
        report_error(builder->report, source, "\"<<\" merges a mapping or a list of them: <<: *defaults");
}

/* A map's own keys win over merged ones, and earlier merges over later. */
static void settle_map(const struct builder *builder, struct pile *pile)
{
    size_t own = pile->count;
    for (size_t i = 0; i < own; i++)
        if (strcmp(pile->entries[i].key->text, "<<") == 0)
            merge(builder, pile, pile->entries[i].value, false);
    if (pile->count > 1)
        qsort(pile->entries, pile->count, sizeof *pile->entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < pile->count; i++) {
        const struct item *key = pile->entries[i].key;
        const struct item *last = kept ? pile->entries[kept - 1].key : nullptr;
        if (strcmp(key->text, "<<") == 0)
            continue;
        if (!last || strcmp(key->text, last->text) != 0)
            pile->entries[kept++] = pile->entries[i];
        else if (pile->entries[i].order < own)
            report_error(builder->report, key, "duplicate key \"%.80s\" (first on line %zu); keep one",
                         key->text, last->line);
    }
    pile->count = kept;
}

static struct item *build(struct builder *builder, size_t depth);

static bool collect(struct builder *builder, const struct item *parent, struct pile *pile, size_t depth)
{
    if (depth > DOCUMENT_DEPTH_MAX)
        return report_error(builder->report, parent, "nested more than %d deep", DOCUMENT_DEPTH_MAX);
    while (advance(builder)) {
        if (builder->event.type == YAML_MAPPING_END_EVENT || builder->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        const struct item *key = nullptr;
        if (parent->kind == ITEM_MAP && (!(key = build(builder, depth)) || !advance(builder)))
            return false;
        if (key && key->kind >= ITEM_LIST)
            return report_error(builder->report, key, "a key must be a word, not a list or a mapping");
        const struct item *value = build(builder, depth);
        if (!value)
            return false;
        pile_add(pile, key, value);
    }
    return false;
}

static bool build_collection(struct builder *builder, struct item *item, size_t depth)
{
    struct pile pile = {};
    item->kind = builder->event.type == YAML_MAPPING_START_EVENT ? ITEM_MAP : ITEM_LIST;
    bool built = collect(builder, item, &pile, depth + 1);
    if (built && item->kind == ITEM_MAP)
        settle_map(builder, &pile);
    item->count = pile.count;
    item->entries = arena_new(builder->arena, pile.count, sizeof *pile.entries);
    if (pile.count)
        memcpy(item->entries, pile.entries, pile.count * sizeof *pile.entries);
    free(pile.entries);
    return built;
}

static bool build_scalar(struct builder *builder, struct item *item)
{
    const yaml_event_t *event = &builder->event;
    item->text = arena_text(builder->arena, (const char *)event->data.scalar.value);
    builder->weight += event->data.scalar.length;
    bool null = !item->text[0] || strcmp(item->text, "~") == 0 || strcasecmp(item->text, "null") == 0;
    item->kind = null && event->data.scalar.plain_implicit ? ITEM_NULL : ITEM_SCALAR;
    return strlen(item->text) == event->data.scalar.length ||
           report_error(builder->report, item, "a value cannot hold a NUL character");
}

static struct item *follow_alias(struct builder *builder, const struct item *at)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    struct anchor *anchor = nullptr;
    HASH_FIND_STR(builder->anchors, name, anchor);
    if (!anchor) {
        report_error(builder->report, at,
                     "*%.80s refers to nothing: put &%.80s on a value that ends above it", name, name);
        return nullptr;
    }
    anchor->item->aliased = true;
    builder->weight += anchor->item->weight;
    return anchor->item;
}

/* Only a finished item gets its anchor, so no alias can make a cycle. */
static void set_anchor(struct builder *builder, const char *name, struct item *item)
{
    struct anchor *anchor = nullptr;
    HASH_FIND_STR(builder->anchors, name, anchor);
    if (!anchor) {
        anchor = arena_new(builder->arena, 1, sizeof *anchor);
        HASH_ADD_KEYPTR(hh, builder->anchors, name, (unsigned)strlen(name), anchor);
    }
    anchor->item = item;
}

static struct item *build_new(struct builder *builder, const struct item *at, size_t depth)
{
    const yaml_event_t *event = &builder->event;
    bool scalar = event->type == YAML_SCALAR_EVENT;
    /* The events that start a list and a map have the same layout. */
    const char *tag = (const char *)(scalar ? event->data.scalar.tag : event->data.mapping_start.tag);
    const char *anchor =
        (const char *)(scalar ? event->data.scalar.anchor : event->data.mapping_start.anchor);
    anchor = anchor ? arena_text(builder->arena, anchor) : nullptr;
    if (tag && strcmp(tag, "!") != 0 && strncmp(tag, "tag:yaml.org,2002:", 18) != 0)
        report_error(builder->report, at, "a value that starts with \"!\" needs quotes");

    struct item *item = arena_new(builder->arena, 1, sizeof *item);
    *item = *at;
    size_t before = builder->weight;
    builder->weight += NODE_WEIGHT;
    if (!(scalar ? build_scalar(builder, item) : build_collection(builder, item, depth)))
        return nullptr;
    item->weight = builder->weight - before;
    if (anchor)
        set_anchor(builder, anchor, item);
    return item;
}

/* The item that starts at the current event, which it leaves at the item's last. */
static struct item *build(struct builder *builder, size_t depth)
{
    const yaml_mark_t *mark = &builder->event.start_mark;
    const struct item at = {.line = mark->line + 1, .column = mark->column + 1, .text = ""};
    struct item *item =
        builder->event.type == YAML_ALIAS_EVENT ? follow_alias(builder, &at) : build_new(builder, &at, depth);
    if (item && builder->weight > DOCUMENT_WEIGHT_MAX) {
        report_error(builder->report, &at,
                     "with its aliases written out, the file is over the limit of %d MiB",
                     DOCUMENT_WEIGHT_MAX >> 20);
        return nullptr;
    }
    return item;
}

/* Empty documents, as a stray "---" makes, do not count. */
static const struct item *build_stream(struct builder *builder)
{
    static const struct item nothing = {.line = 1, .column = 1, .text = ""};
    const struct item *root = &nothing;
    while (advance(builder)) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct item *item = advance(builder) ? build(builder, 0) : nullptr;
        if (!item)
            return nullptr;
        if (item->kind != ITEM_NULL && root != &nothing) {
            report_error(builder->report, item, "a second document starts here; remove the \"---\" above");
            return nullptr;
        }
        root = item->kind == ITEM_NULL ? root : item;
    }
    return nullptr;
}

const struct item *document_parse(struct bytes text, struct arena *arena, const struct report *report)
{
    struct builder builder = {.text = text, .arena = arena, .report = report};
    if (!yaml_parser_initialize(&builder.parser))
        abort();
    yaml_parser_set_input(&builder.parser, feed, &builder);
    const struct item *root = build_stream(&builder);
    HASH_CLEAR(hh, builder.anchors);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return root;
}

bool key_matches(const char *written, const char *name)
{
    for (; *name; written++, name++)
        if ((*written == '-' ? '_' : tolower((unsigned char)*written)) != *name)
            return false;
    return !*written;
}

const struct item *item_find(const struct item *map, const char *name)
{
    for (size_t i = 0; map && map->kind == ITEM_MAP && i < map->count; i++)
        if (key_matches(map->entries[i].key->text, name) && map->entries[i].value->kind != ITEM_NULL)
            return map->entries[i].value;
    return nullptr;
}

const struct item *item_near(const struct item *map, const char *name)
{
    const struct item *value = item_find(map, name);
    return value ? value : map;
}
