#include "core/gossip/entry.h"

#include "core/base/memory.h"
#include "core/gossip/values.h"

#include <stdlib.h>
#include <string.h>

struct entry *entry_new(member_id id)
{
    struct entry *entry = memory_new(1, sizeof *entry);
    entry->member.id = id;
    entry->stamp.id = id;
    entry->declared_status = STATUS_NORMAL;
    return entry;
}

void entry_free(struct entry *entry)
{
    for (size_t key = 0; key < KEY_COUNT; key++)
        free(entry->values[key].data);
    free(entry->identity_text);
    free(entry->tags);
    free(entry);
}

struct bytes entry_value(const struct entry *entry, enum key key)
{
    return (struct bytes){entry->values[key].data, entry->values[key].size};
}

bool entry_holds(const struct entry *entry, enum key key, struct bytes data)
{
    const struct value *value = &entry->values[key];
    return value->size == data.size && (data.size == 0 || memcmp(value->data, data.data, data.size) == 0);
}

static void interpret(struct entry *entry, enum key key, struct arena *scratch)
{
    struct profile *profile = &entry->member.profile;
    struct bytes data = entry_value(entry, key);
    if (key == KEY_IDENTITY) {
        free(entry->identity_text);
        entry->identity_text = identity_unpack(profile, data, scratch);
    } else if (key == KEY_CONDITION) {
        condition_unpack(&entry->declared_status, &profile->load, data, scratch);
    } else if (key == KEY_TAGS) {
        struct tag_list tags = tags_unpack(data, scratch);
        free(entry->tags);
        entry->tags = tags_copy(tags);
        profile->tags = entry->tags;
        profile->tag_count = tags.count;
    }
}

void entry_set_value(struct entry *entry, enum key key, uint64_t version, struct bytes data,
                     struct arena *scratch)
{
    struct value *value = &entry->values[key];
    value->version = version;
    if (entry_holds(entry, key, data))
        return;
    free(value->data);
    value->data = data.size ? memory_copy(data.data, data.size) : nullptr;
    value->size = data.size;
    interpret(entry, key, scratch);
}

static wire_delta *new_delta(const struct stamp *stamp, uint64_t since, struct arena *arena)
{
    wire_delta *delta = arena_message(arena, WIRE_TYPE(delta));
    delta->stamp = stamp_encode(stamp, arena);
    delta->since = since;
    delta->values = arena_new(arena, KEY_COUNT, sizeof(wire_value *));
    return delta;
}

static void add_value(wire_delta *delta, const struct entry *entry, enum key key, uint64_t version,
                      struct arena *arena)
{
    wire_value *value = arena_message(arena, WIRE_TYPE(value));
    value->key = key;
    value->version = version;
    value->data = (ProtobufCBinaryData){entry->values[key].size, entry->values[key].data};
    delta->values[delta->n_values++] = value;
}

wire_delta *entry_delta(const struct entry *entry, uint64_t since, struct arena *arena)
{
    wire_delta *delta = new_delta(&entry->stamp, since, arena);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct value *value = &entry->values[key];
        if (value->version > since || (since == 0 && value->size > 0))
            add_value(delta, entry, key, value->version, arena);
    }
    return delta;
}

wire_delta *entry_receipt(const struct entry *entry, struct arena *arena)
{
    return entry->stamp.departure ? new_delta(&entry->stamp, 0, arena)
                                  : entry_delta(entry, entry->stamp.version, arena);
}

wire_delta *entry_outline(const struct entry *entry, struct arena *arena)
{
    struct stamp stamp = {.id = entry->stamp.id, .generation = entry->stamp.generation};
    wire_delta *delta = new_delta(&stamp, 0, arena);
    add_value(delta, entry, KEY_IDENTITY, 0, arena);
    return delta;
}
