/* How much is known of one member. Stamps only grow, so members that swap them end up with the same ones. */
#pragma once

#include "core/base/arena.h"
#include "core/gossip/wire.h"

/* As gossip.proto numbers and describes them. */
enum departure {
    DEPARTURE_NONE,
    DEPARTURE_EXPIRED,
    DEPARTURE_REPLACED,
    DEPARTURE_LEFT,
    DEPARTURE_FORGOTTEN,
};

struct stamp {
    member_id id;
    uint64_t generation;
    uint64_t version; /* 0: only its identity is known, from a disk */
    uint64_t verdict; /* odd: it has failed */
    enum departure departure;
    uint64_t order; /* of a departure */
};

bool stamp_failed(const struct stamp *stamp);
/* Whether the ID can never return. */
bool stamp_final(const struct stamp *stamp);
/* Whether `stamp` tells something that `known` does not. It may hold both ways. */
bool stamp_adds(const struct stamp *stamp, const struct stamp *known);
uint64_t stamp_hash(const struct stamp *stamp);

wire_stamp *stamp_encode(const struct stamp *stamp, struct arena *arena);
/* False if the message is absent or makes no sense. */
bool stamp_decode(struct stamp *stamp, const wire_stamp *message);
