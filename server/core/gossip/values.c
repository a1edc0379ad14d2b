#include "core/gossip/values.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <math.h>
#include <string.h>

enum {
    /* Of a packed identity, condition or set of tags, with room for fields to come. */
    PACKED_SIZE_MAX = 2 * TAG_BYTES_MAX,
    UNPACKED_SIZE_MAX = 8 * PACKED_SIZE_MAX,
};

#define FIELD(name, size) {offsetof(struct profile, name), offsetof(wire_identity, name), size}
static const struct identity_field {
    size_t in_profile;
    size_t in_message;
    size_t size;
} identity_fields[] = {
    FIELD(name, NAME_SIZE),        FIELD(bus, ADDRESS_SIZE), FIELD(grpc, ADDRESS_SIZE),
    FIELD(sentinel, ADDRESS_SIZE), FIELD(shard, NAME_SIZE),  FIELD(service, ADDRESS_SIZE),
    FIELD(zone, TEXT_SIZE),        FIELD(rack, TEXT_SIZE),   FIELD(schema, TEXT_SIZE),
};

static const enum member_status statuses[] = {
    [WIRE(CONDITION__STATUS__STATUS_NORMAL)] = STATUS_NORMAL,
    [WIRE(CONDITION__STATUS__STATUS_JOINING)] = STATUS_JOINING,
    [WIRE(CONDITION__STATUS__STATUS_LEAVING)] = STATUS_LEAVING,
    [WIRE(CONDITION__STATUS__STATUS_HIBERNATING)] = STATUS_HIBERNATING,
};

static const char **text_at(const void *record, size_t offset)
{
    return (const char **)((const char *)record + offset);
}

static void *unpack(const ProtobufCMessageDescriptor *type, struct bytes data, struct arena *arena)
{
    return data.size <= PACKED_SIZE_MAX ? arena_unpack(arena, type, data, UNPACKED_SIZE_MAX) : nullptr;
}

static void *unpack_or_empty(const ProtobufCMessageDescriptor *type, struct bytes data, struct arena *arena)
{
    void *message = unpack(type, data, arena);
    return message ? message : arena_message(arena, type);
}

static bool identity_valid(const wire_identity *identity)
{
    for (size_t i = 0; identity && i < COUNT_OF(identity_fields); i++)
        if (!text_valid(*text_at(identity, identity_fields[i].in_message), identity_fields[i].size))
            return false;
    return identity && identity->name[0] && identity->bus[0];
}

static bool tags_valid(const wire_tags *tags, struct arena *scratch)
{
    for (size_t i = 0; tags && i < tags->n_tags; i++)
        if (tags->tags[i]->deleted || (i > 0 && strcmp(tags->tags[i - 1]->key, tags->tags[i]->key) >= 0))
            return false;
    struct error ignored;
    return tags && tags_check(tags_decode(tags, scratch), &ignored);
}

bool value_valid(enum key key, struct bytes data, struct arena *scratch)
{
    switch (key) {
    case KEY_IDENTITY:
        return identity_valid(unpack(WIRE_TYPE(identity), data, scratch));
    case KEY_CONDITION:
        return unpack(WIRE_TYPE(condition), data, scratch) != nullptr;
    case KEY_TAGS:
        return tags_valid(unpack(WIRE_TYPE(tags), data, scratch), scratch);
    default:
        return data.size <= NOTICE_SIZE_MAX;
    }
}

struct bytes identity_pack(const struct profile *profile, struct arena *arena)
{
    wire_identity *identity = MESSAGE(identity, .priority = profile->priority);
    for (size_t i = 0; i < COUNT_OF(identity_fields); i++)
        *text_at(identity, identity_fields[i].in_message) = *text_at(profile, identity_fields[i].in_profile);
    return arena_pack(arena, &identity->base);
}

char *identity_unpack(struct profile *profile, struct bytes data, struct arena *scratch)
{
    const wire_identity *identity = unpack_or_empty(WIRE_TYPE(identity), data, scratch);
    char *block = memory_new(data.size + COUNT_OF(identity_fields), 1);
    char *end = block;
    for (size_t i = 0; i < COUNT_OF(identity_fields); i++) {
        *text_at(profile, identity_fields[i].in_profile) = end;
        end = stpcpy(end, *text_at(identity, identity_fields[i].in_message)) + 1;
    }
    profile->priority = identity->priority;
    return block;
}

const char *identity_name(struct bytes data, struct arena *arena)
{
    const wire_identity *identity = unpack_or_empty(WIRE_TYPE(identity), data, arena);
    return identity->name;
}

struct bytes condition_pack(enum member_status status, double load, struct arena *arena)
{
    wire_condition *condition = MESSAGE(condition, .load = load);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] == status)
            condition->status = (Hearsay__Bus__V1__Gossip__Condition__Status)i;
    return arena_pack(arena, &condition->base);
}

void condition_unpack(enum member_status *status, double *load, struct bytes data, struct arena *scratch)
{
    const wire_condition *condition = unpack_or_empty(WIRE_TYPE(condition), data, scratch);
    *status = (size_t)condition->status < COUNT_OF(statuses) ? statuses[condition->status] : STATUS_NORMAL;
    *load = isfinite(condition->load) ? condition->load : 0;
}

struct tag_list tags_unpack(struct bytes data, struct arena *arena)
{
    return tags_decode(unpack(WIRE_TYPE(tags), data, arena), arena);
}
