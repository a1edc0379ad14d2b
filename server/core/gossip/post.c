/* Sending gossip, and the limits on its size and on redials. */
#include "core/gossip/state.h"

enum {
    REDIALS_PER_WINDOW = 32,
    DELTA_OVERHEAD = 48,
};

struct parcel parcel_new(struct membership *membership, size_t wanted)
{
    size_t capacity = wanted < PARCEL_DELTAS_MAX ? wanted : PARCEL_DELTAS_MAX;
    return (struct parcel){.capacity = capacity,
                           .deltas = arena_new(scratch_of(membership), capacity, sizeof(wire_delta *))};
}

bool parcel_add(struct parcel *parcel, wire_delta *delta)
{
    size_t size = DELTA_OVERHEAD;
    for (size_t i = 0; i < delta->n_values; i++)
        size += delta->values[i]->data.len;
    if (parcel->count == parcel->capacity || (parcel->count > 0 && parcel->size + size > PARCEL_BYTES))
        return false;
    parcel->deltas[parcel->count++] = delta;
    parcel->size += size;
    return true;
}

bool pace(const struct membership *membership, instant_ms *last, duration_ms gap_ms)
{
    if (*last && membership->step->now - *last < gap_ms)
        return false;
    *last = membership->step->now;
    return true;
}

static bus_message wrap(wire_gossip *gossip)
{
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.body_case = HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP;
    message.gossip = gossip;
    return message;
}

struct sender post_address_of(const struct entry *entry)
{
    return (struct sender){entry->stamp.id, entry->stamp.generation, entry->member.profile.bus};
}

void post_to(struct membership *membership, const struct sender *to, wire_gossip *gossip)
{
    bus_message message = wrap(gossip);
    step_send(membership->step, to->id, to->address, &message);
}

void post(struct membership *membership, const struct entry *to, wire_gossip *gossip)
{
    struct sender peer = post_address_of(to);
    post_to(membership, &peer, gossip);
}

void post_redial(struct membership *membership, struct entry *peer)
{
    struct detector *detector = &membership->detector;
    if (pace(membership, &detector->redial_window_at, timeout_part(membership, 4)))
        detector->redials = 0;
    if (detector->redials == REDIALS_PER_WINDOW ||
        !pace(membership, &peer->redialed_at, timeout_part(membership, 5)))
        return;
    detector->redials++;
    step_emit(membership->step, &(struct effect){.kind = EFFECT_REDIAL, .redial = peer->member.profile.bus});
}

void post_afresh(struct membership *membership, struct entry *to, wire_gossip *gossip)
{
    post_redial(membership, to);
    gossip->unanswered = true;
    post(membership, to, gossip);
}

void post_news(struct membership *membership, const struct sender *to, wire_delta *delta)
{
    post_to(membership, to, GOSSIP(NEWS, .news = MESSAGE(news, .n_deltas = 1, .deltas = &delta)));
}

void post_survey(struct membership *membership, wire_gossip *gossip)
{
    bus_message message = wrap(gossip);
    step_emit(membership->step, &(struct effect){.kind = EFFECT_SURVEY, .survey = &message});
}
