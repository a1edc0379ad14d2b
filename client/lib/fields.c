#include "client/lib/fields.h"

#include "core/base/arena.h"
#include "core/base/memory.h"

#include <stdlib.h>

void *message_field(const ProtobufCMessage *message, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
    return field ? (char *)message + field->offset : nullptr;
}

ProtobufCMessage *message_copy(const ProtobufCMessage *message)
{
    struct arena arena = {};
    struct bytes packed = arena_pack(&arena, message);
    ProtobufCMessage *copy =
        protobuf_c_message_unpack(message->descriptor, nullptr, packed.size, packed.data);
    arena_fini(&arena);
    if (!copy)
        abort();
    return copy;
}

void message_set_text(ProtobufCMessage *message, const char *name, const char *text)
{
    char **field = message_field(message, name);
    if (*field != protobuf_c_empty_string)
        free(*field);
    *field = memory_copy_text(text);
}
