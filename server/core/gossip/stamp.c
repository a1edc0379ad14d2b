#include "core/gossip/stamp.h"

#include "core/base/rng.h"

bool stamp_failed(const struct stamp *stamp)
{
    return stamp->verdict % 2 == 1;
}

bool stamp_final(const struct stamp *stamp)
{
    return stamp->departure > DEPARTURE_EXPIRED;
}

static bool departure_adds(const struct stamp *stamp, const struct stamp *known)
{
    if (stamp->departure != known->departure)
        return stamp->departure > known->departure;
    return stamp->order > known->order;
}

bool stamp_adds(const struct stamp *stamp, const struct stamp *known)
{
    if (stamp_final(stamp) || stamp_final(known))
        return departure_adds(stamp, known);
    if (stamp->generation != known->generation)
        return stamp->generation > known->generation;
    if (stamp->departure || known->departure)
        return stamp->verdict != known->verdict ? stamp->verdict > known->verdict
                                                : departure_adds(stamp, known);
    return stamp->verdict > known->verdict || stamp->version > known->version;
}

uint64_t stamp_hash(const struct stamp *stamp)
{
    const uint64_t fields[] = {stamp->generation, stamp->version, stamp->verdict, stamp->departure,
                               stamp->order};
    uint64_t hash = rng_mix(stamp->id);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash = rng_mix(hash + fields[i]);
    return hash;
}

wire_stamp *stamp_encode(const struct stamp *stamp, struct arena *arena)
{
    wire_stamp *message = arena_message(arena, WIRE_TYPE(stamp));
    message->id = stamp->id;
    message->generation = stamp->generation;
    message->version = stamp->version;
    message->verdict = stamp->verdict;
    message->departure = (Hearsay__Bus__V1__Gossip__Departure)stamp->departure;
    message->order = stamp->order;
    return message;
}

bool stamp_decode(struct stamp *stamp, const wire_stamp *message)
{
    if (!message || message->id == NOBODY || (unsigned)message->departure > DEPARTURE_FORGOTTEN)
        return false;
    /* No counter comes near this, and one that did could wrap around. */
    if ((message->generation | message->version | message->verdict | message->order) > INT64_MAX)
        return false;
    *stamp = (struct stamp){.id = message->id, .departure = (enum departure)message->departure};
    if (!stamp_final(stamp)) {
        stamp->generation = message->generation;
        stamp->verdict = message->verdict;
    }
    if (stamp->departure)
        stamp->order = message->order;
    else
        stamp->version = message->version;
    return true;
}
