#include "client/cli/json.h"

#include "core/base/memory.h"
#include "core/base/types.h"
#include "hub/json_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

static json_t *json_of_bytes(const ProtobufCBinaryData *bytes)
{
    unsigned char *base64 = memory_new(bytes->len / 3 + 2, 4);
    EVP_EncodeBlock(base64, bytes->data, (int)bytes->len);
    json_t *value = json_string((const char *)base64);
    free(base64);
    return value;
}

static json_t *json_of_real(double real)
{
    if (isfinite(real))
        return json_real(real);
    return json_string(isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
}

static json_t *json_of_enum(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, number);
    return known ? json_string(known->name) : json_integer(number);
}

/* Of values[index]. NULL for a message that is not set. */
static json_t *json_of_value(const ProtobufCFieldDescriptor *field, const void *values, size_t index)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_integer(((const int32_t *)values)[index]);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_integer(((const uint32_t *)values)[index]);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return json_sprintf("%" PRId64, ((const int64_t *)values)[index]);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_sprintf("%" PRIu64, ((const uint64_t *)values)[index]);
    case PROTOBUF_C_TYPE_FLOAT:
        return json_of_real(((const float *)values)[index]);
    case PROTOBUF_C_TYPE_DOUBLE:
        return json_of_real(((const double *)values)[index]);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(((const protobuf_c_boolean *)values)[index]);
    case PROTOBUF_C_TYPE_ENUM:
        return json_of_enum(field->descriptor, ((const int *)values)[index]);
    case PROTOBUF_C_TYPE_STRING:
        return json_text(((char *const *)values)[index]);
    case PROTOBUF_C_TYPE_BYTES:
        return json_of_bytes(&((const ProtobufCBinaryData *)values)[index]);
    case PROTOBUF_C_TYPE_MESSAGE:
        return json_of_message(((ProtobufCMessage *const *)values)[index]);
    }
    return nullptr;
}

/* protobuf-c shows a map as a list of entries. The API's maps all have strings for keys. */
static bool is_map(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && entry->n_fields == 2 && strstr(entry->name, "Entry") &&
           strcmp(entry->fields[0].name, "key") == 0 && strcmp(entry->fields[1].name, "value") == 0;
}

static json_t *json_of_repeated(const ProtobufCFieldDescriptor *field, const void *values, size_t count)
{
    json_t *all = is_map(field) ? json_object() : json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_of_value(field, values, i);
        if (json_is_object(all))
            json_object_set(all, json_string_value(json_object_get(item, "key")),
                            json_object_get(item, "value"));
        else
            json_array_append(all, item);
        json_decref(item);
    }
    return all;
}

static json_t *json_of_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *value = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return json_of_repeated(field, *(const void *const *)value, *(const size_t *)quantifier);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return nullptr;
    return json_of_value(field, value, 0);
}

static void to_camel_case(char out[NAME_SIZE], const char *name)
{
    size_t used = 0;
    for (const char *next = name; *next && used + 1 < NAME_SIZE; next++)
        if (*next != '_')
            out[used++] = (char)(next > name && next[-1] == '_' ? toupper(*next) : *next);
    out[used] = '\0';
}

json_t *json_of_message(const ProtobufCMessage *message)
{
    if (!message)
        return nullptr;
    json_t *object = json_object();
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        char key[NAME_SIZE];
        to_camel_case(key, field->name);
        json_t *value = json_of_field(message, field);
        if (value)
            json_object_set_new_nocheck(object, key, value);
    }
    return object;
}

void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}
