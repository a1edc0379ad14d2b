#include "proto/framing/framing.h"

#include <arpa/inet.h>
#include <string.h>

static const char *const code_names[] = {
    [HEARSAY_OK] = "OK",
    [HEARSAY_CANCELLED] = "CANCELLED",
    [HEARSAY_UNKNOWN] = "UNKNOWN",
    [HEARSAY_INVALID_ARGUMENT] = "INVALID_ARGUMENT",
    [HEARSAY_DEADLINE_EXCEEDED] = "DEADLINE_EXCEEDED",
    [HEARSAY_NOT_FOUND] = "NOT_FOUND",
    [HEARSAY_ALREADY_EXISTS] = "ALREADY_EXISTS",
    [HEARSAY_PERMISSION_DENIED] = "PERMISSION_DENIED",
    [HEARSAY_RESOURCE_EXHAUSTED] = "RESOURCE_EXHAUSTED",
    [HEARSAY_FAILED_PRECONDITION] = "FAILED_PRECONDITION",
    [HEARSAY_ABORTED] = "ABORTED",
    [HEARSAY_OUT_OF_RANGE] = "OUT_OF_RANGE",
    [HEARSAY_UNIMPLEMENTED] = "UNIMPLEMENTED",
    [HEARSAY_INTERNAL] = "INTERNAL",
    [HEARSAY_UNAVAILABLE] = "UNAVAILABLE",
    [HEARSAY_DATA_LOSS] = "DATA_LOSS",
    [HEARSAY_UNAUTHENTICATED] = "UNAUTHENTICATED",
};

const char *hearsay_code_name(enum hearsay_code code)
{
    return code_names[code <= HEARSAY_UNAUTHENTICATED ? code : HEARSAY_UNKNOWN];
}

void framing_write_prefix(uint8_t out[FRAMING_PREFIX_SIZE], uint32_t size)
{
    uint32_t big_endian = htonl(size);
    out[0] = 0;
    memcpy(out + 1, &big_endian, sizeof big_endian);
}

struct framing_prefix framing_read_prefix(const uint8_t in[FRAMING_PREFIX_SIZE])
{
    uint32_t big_endian;
    memcpy(&big_endian, in + 1, sizeof big_endian);
    return (struct framing_prefix){.compressed = in[0] != 0, .size = ntohl(big_endian)};
}
