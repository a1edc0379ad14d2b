/* Headers and strings of gRPC, as pure functions. */
#pragma once

#include "core/base/types.h"

#include <protobuf-c/protobuf-c.h>

enum {
    WIRE_NESTING_MAX = 32
};

/* A grpc-timeout header, rounded up. False if it is malformed. */
bool wire_read_timeout(struct bytes header, duration_ms *timeout);
/* For a grpc-message header. Release it with free(). */
char *wire_percent_encode(const char *text);

/* protobuf-c neither checks strings nor bounds nesting. This turns into '?' each byte of a string that is
 * NUL or not UTF-8, and sets `mended` to such a field's name, if there is one. False if the message is
 * malformed or nests too deeply. */
bool wire_mend_strings(const ProtobufCMessageDescriptor *type, uint8_t *data, size_t size,
                       const char **mended);
