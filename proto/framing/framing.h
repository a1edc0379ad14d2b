/* What gRPC adds to HTTP/2, for both ends. */
#pragma once

#include "hearsay/code.h"

#include <stddef.h>
#include <stdint.h>

enum {
    FRAMING_PREFIX_SIZE = 5
};

/* What comes before each message. */
struct framing_prefix {
    bool compressed;
    uint32_t size;
};

void framing_write_prefix(uint8_t out[FRAMING_PREFIX_SIZE], uint32_t size);
struct framing_prefix framing_read_prefix(const uint8_t in[FRAMING_PREFIX_SIZE]);
