/* Three simulated members with one shard, for the targets that need a node. */
#pragma once

#include "sim/world.h"

enum {
    TRIO_SIZE = 3
};

extern const char *const TRIO_NAMES[TRIO_SIZE];
extern const char *const TRIO_ADDRESSES[TRIO_SIZE];

/* The same every time. It has elected a primary, and `overhear`, if given, is told of every message. */
struct world *trio_new(void (*overhear)(size_t from, size_t to, const bus_message *message));
