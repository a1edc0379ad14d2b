/* Lists of tags, and of changes to them. */
#include "core/base/memory.h"
#include "core/gossip/values.h"

#include <stdlib.h>
#include <string.h>

static const char *value_or_empty(const struct tag *tag)
{
    return tag->value ? tag->value : "";
}

static size_t text_size_of(struct tag_list tags)
{
    size_t size = 0;
    for (size_t i = 0; i < tags.count; i++)
        size += strlen(tags.items[i].key) + strlen(value_or_empty(&tags.items[i]));
    return size;
}

bool tags_check(struct tag_list tags, struct error *error)
{
    size_t size = text_size_of(tags);
    if (tags.count > TAGS_MAX || size > TAG_BYTES_MAX)
        return error_set(error, "%zu tags of %zu bytes in all are over the limit of %d tags and %d bytes",
                         tags.count, size, TAGS_MAX, TAG_BYTES_MAX);
    for (size_t i = 0; i < tags.count; i++) {
        const struct tag *tag = &tags.items[i];
        if (!tag->key[0])
            return error_set(error, "a tag's key is empty");
        if (!text_valid(tag->key, SIZE_MAX) || !text_valid(value_or_empty(tag), SIZE_MAX))
            return error_set(error, "a tag is not UTF-8");
    }
    return true;
}

/* `tags.count` if it is absent. */
static size_t index_of(struct tag_list tags, const char *key)
{
    size_t i = 0;
    while (i < tags.count && strcmp(tags.items[i].key, key) != 0)
        i++;
    return i;
}

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct tag *)left)->key, ((const struct tag *)right)->key);
}

struct tag_list tags_change(struct tag_list tags, struct tag_list changes, struct arena *arena)
{
    struct tag *items = arena_new(arena, tags.count + changes.count, sizeof *items);
    struct tag_list result = {0, items};
    for (size_t i = 0; i < tags.count + changes.count; i++) {
        const struct tag *tag = i < tags.count ? &tags.items[i] : &changes.items[i - tags.count];
        size_t at = index_of(result, tag->key);
        if (at < result.count)
            items[at] = items[--result.count];
        if (tag->value)
            items[result.count++] = *tag;
    }
    qsort(items, result.count, sizeof *items, by_key);
    return result;
}

struct tag_list tags_difference(struct tag_list from, struct tag_list to, struct arena *arena)
{
    struct tag *items = arena_new(arena, from.count + to.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < from.count; i++)
        if (index_of(to, from.items[i].key) == to.count)
            items[count++] = (struct tag){from.items[i].key, nullptr};
    for (size_t i = 0; i < to.count; i++) {
        size_t at = index_of(from, to.items[i].key);
        if (at == from.count || strcmp(from.items[at].value, to.items[i].value) != 0)
            items[count++] = to.items[i];
    }
    return (struct tag_list){count, items};
}

struct tag *tags_copy(struct tag_list tags)
{
    if (tags.count == 0)
        return nullptr;
    struct tag *copy = memory_new(1, tags.count * (sizeof *copy + 2) + text_size_of(tags));
    char *end = (char *)(copy + tags.count);
    for (size_t i = 0; i < tags.count; i++) {
        copy[i].key = end;
        end = stpcpy(end, tags.items[i].key) + 1;
        copy[i].value = tags.items[i].value ? end : nullptr;
        end = stpcpy(end, value_or_empty(&tags.items[i])) + 1;
    }
    return copy;
}

wire_tags *tags_encode(struct tag_list tags, struct arena *arena)
{
    wire_tags *message = arena_message(arena, WIRE_TYPE(tags));
    message->n_tags = tags.count;
    message->tags = arena_new(arena, tags.count, sizeof(wire_tag *));
    for (size_t i = 0; i < tags.count; i++) {
        wire_tag *tag = message->tags[i] = arena_message(arena, WIRE_TYPE(tag));
        tag->key = (char *)tags.items[i].key;
        tag->value = (char *)value_or_empty(&tags.items[i]);
        tag->deleted = !tags.items[i].value;
    }
    return message;
}

struct tag_list tags_decode(const wire_tags *message, struct arena *arena)
{
    size_t count = message ? message->n_tags : 0;
    struct tag *items = arena_new(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        const wire_tag *tag = message->tags[i];
        items[i] = (struct tag){tag->key, tag->deleted ? nullptr : tag->value};
    }
    return (struct tag_list){count, items};
}
