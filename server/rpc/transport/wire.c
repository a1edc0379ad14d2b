#include "rpc/transport/wire.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

bool wire_read_timeout(struct bytes header, duration_ms *timeout)
{
    /* The protocol allows eight digits, but some clients write nine. */
    enum {
        DIGITS_MAX = 9
    };
    static const struct {
        uint8_t letter;
        int64_t times, over;
    } units[] = {{'H', 3600000, 1}, {'M', 60000, 1}, {'S', 1000, 1},
                 {'m', 1, 1},       {'u', 1, 1000},  {'n', 1, 1000000}};
    if (header.size < 2 || header.size > DIGITS_MAX + 1)
        return false;
    int64_t number = 0;
    for (size_t i = 0; i + 1 < header.size; i++) {
        if (header.data[i] < '0' || header.data[i] > '9')
            return false;
        number = number * 10 + (header.data[i] - '0');
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (units[i].letter == header.data[header.size - 1]) {
            *timeout = (number * units[i].times + units[i].over - 1) / units[i].over;
            return true;
        }
    }
    return false;
}

char *wire_percent_encode(const char *text)
{
    char *encoded = memory_new(3 * strlen(text) + 1, 1);
    char *out = encoded;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        /* HTTP/2 forbids a space at either end of a header's value. */
        bool outer_space = *at == ' ' && (out == encoded || at[1] == '\0');
        if (*at < ' ' || *at > '~' || *at == '%' || outer_space)
            out += sprintf(out, "%%%02X", *at);
        else
            *out++ = (char)*at;
    }
    return encoded;
}

static bool mend_text(uint8_t *text, size_t size)
{
    bool changed = false;
    for (size_t at = 0; at < size;) {
        size_t length = text[at] < 0x80 ? text[at] != '\0' : text_character_size(text + at, size - at);
        if (length == 0) {
            text[at] = '?';
            changed = true;
        }
        at += length;
    }
    return changed;
}

struct reader {
    uint8_t *at;
    size_t left;
};

static bool skip(struct reader *reader, uint64_t size)
{
    if (size > reader->left)
        return false;
    reader->at += size;
    reader->left -= size;
    return true;
}

static bool read_varint(struct reader *reader, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && skip(reader, 1); shift += 7) {
        *value |= (uint64_t)(reader->at[-1] & 0x7f) << shift;
        if (reader->at[-1] < 0x80)
            return true;
    }
    return false;
}

/* `content` stays empty unless the field has a length. */
static bool read_field(struct reader *reader, unsigned *number, struct reader *content)
{
    uint64_t key = 0;
    uint64_t value = 0;
    if (!read_varint(reader, &key) || key > UINT32_MAX)
        return false;
    *number = (unsigned)(key >> 3);
    switch (key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return read_varint(reader, &value);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return skip(reader, 4);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return skip(reader, 8);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(reader, &value))
            return false;
        *content = (struct reader){reader->at, value};
        return skip(reader, value);
    default:
        return false;
    }
}

static bool mend_message(const ProtobufCMessageDescriptor *type, struct reader reader, unsigned depth,
                         const char **mended)
{
    if (depth > WIRE_NESTING_MAX)
        return false;
    while (reader.left > 0) {
        unsigned number = 0;
        struct reader content = {};
        if (!read_field(&reader, &number, &content))
            return false;
        const ProtobufCFieldDescriptor *field =
            content.left > 0 ? protobuf_c_message_descriptor_get_field(type, number) : nullptr;
        if (!field)
            continue;
        if (field->type == PROTOBUF_C_TYPE_STRING && mend_text(content.at, content.left))
            *mended = field->name;
        if (field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !mend_message(field->descriptor, content, depth + 1, mended))
            return false;
    }
    return true;
}

bool wire_mend_strings(const ProtobufCMessageDescriptor *type, uint8_t *data, size_t size,
                       const char **mended)
{
    return mend_message(type, (struct reader){data, size}, 1, mended);
}
