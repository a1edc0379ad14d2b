/* The way in: each call goes on to the file that has that job. */
#include "core/base/memory.h"
#include "core/gossip/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    ECHO_TIMEOUTS = 5
};

struct membership *membership_new(const struct node_setup *setup, struct step *step,
                                  const struct cluster_config *config, struct membership_listener listener)
{
    struct membership *membership = memory_new(1, sizeof *membership);
    membership->step = step;
    membership->config = config;
    membership->listener = listener;
    membership->store_at = NEVER;
    membership->rumours.flush_at = NEVER;
    own_init(membership, setup);
    rounds_init(membership, setup);
    membership->deadline = NEVER;
    return membership;
}

void membership_free(struct membership *membership)
{
    detector_fini(membership);
    errands_fini(membership);
    rounds_fini(membership);
    own_fini(membership);
    census_fini(&membership->census);
    free(membership->rumours.ids);
    free(membership->ring.allies);
    free(membership);
}

void membership_start(struct membership *membership)
{
    instant_ms now = membership->step->now;
    membership->started = true;
    membership->deadline = now;
    membership->rounds.round_at = now + membership->config->gossip_interval_ms;
    membership->detector.heartbeat_at = now;
    membership->own.load_published_at = now;
    membership_reconfigure(membership);
    if (membership->self->stamp.departure)
        step_journal(membership->step, standing_about(membership->self, JOURNAL_MEMBER_REFUSED), "%s",
                     membership->refusals.problem);
}

void membership_reconfigure(struct membership *membership)
{
    instant_ms now = membership->step->now;
    struct rounds *rounds = &membership->rounds;
    rounds->round_at = sooner(rounds->round_at, now + membership->config->gossip_interval_ms);
    membership->deadline = membership->ring.rewire_at = now;
    detector_reconfigure(membership);
}

void membership_begin_step(struct membership *membership)
{
    if (membership->started)
        detector_notice_stall(membership);
}

void membership_end_step(struct membership *membership)
{
    /* In this order, no tick makes work for an earlier one, but for the rings, whose time is read last. */
    static instant_ms (*const ticks[])(struct membership *) = {ring_tick, rounds_tick, detector_tick,
                                                               refusal_tick, rumour_tick};
    if (!membership->started)
        return;
    instant_ms next = errands_tick(membership);
    for (size_t i = 0; i < COUNT_OF(ticks) && !membership->self->stamp.departure; i++)
        next = sooner(next, ticks[i](membership));
    if (!membership->self->stamp.departure)
        next = sooner(next, membership->ring.rewire_at);
    membership->deadline = sooner(next, directory_tick(membership));
}

instant_ms membership_deadline(const struct membership *membership)
{
    return membership->started ? membership->deadline : NEVER;
}

/* A few messages of an older generation were only delayed. If they keep coming, it is running. */
static void hear_echo(struct membership *membership, struct entry *entry, const struct sender *from)
{
    instant_ms now = membership->step->now;
    if (!entry->echo_since)
        entry->echo_since = now;
    if (now - entry->echo_since > ECHO_TIMEOUTS * membership->config->node_timeout_ms)
        refusal_send(membership, from, WIRE(REFUSAL__CAUSE__CAUSE_OLD_GENERATION), nullptr);
}

/* Tells a member what it may not know of itself, or asks it for what this one lacks. */
static void correct(struct membership *membership, struct entry *entry, const struct sender *from)
{
    if (!pace(membership, &entry->told_at, timeout_part(membership, 8)))
        return;
    if (stamp_final(&entry->stamp) || from->generation == entry->stamp.generation)
        post_news(membership, from, entry_receipt(entry, scratch_of(membership)));
    else if (from->generation > entry->stamp.generation)
        exchange_request(membership, from, &from->id, 1);
    else
        hear_echo(membership, entry, from);
}

bool membership_admit(struct membership *membership, const struct sender *from)
{
    struct entry *entry = census_find(&membership->census, from->id);
    if (membership->self->stamp.departure || entry == membership->self || from->id == NOBODY)
        return false;
    if (!entry)
        return true;
    const struct stamp *known = &entry->stamp;
    if (known->departure || stamp_failed(known) || from->generation != known->generation)
        correct(membership, entry, from);
    if (stamp_final(known) || from->generation < known->generation)
        return false;
    if (entry->listed)
        detector_hear(membership, entry);
    return true;
}

static void dispatch(struct membership *membership, const struct sender *from, const wire_gossip *gossip)
{
    switch (gossip->kind_case) {
    case WIRE(KIND_HEARTBEAT):
        detector_on_heartbeat(membership, from);
        break;
    case WIRE(KIND_PING):
        post_to(membership, from, GOSSIP(PONG, .pong = SIGNAL));
        break;
    case WIRE(KIND_SUMMARY):
        exchange_on_summary(membership, from, gossip->summary);
        break;
    case WIRE(KIND_PAGES):
        exchange_on_pages(membership, from, gossip->pages);
        break;
    case WIRE(KIND_SYN):
        exchange_on_syn(membership, from, gossip->syn);
        break;
    case WIRE(KIND_SAMPLE):
        exchange_on_sample(membership, from, gossip->sample);
        break;
    case WIRE(KIND_ACK):
        exchange_on_ack(membership, from, gossip->ack);
        break;
    case WIRE(KIND_NEWS):
        exchange_on_news(membership, from, gossip->news);
        break;
    case WIRE(KIND_RUMOUR):
        exchange_on_news(membership, from, gossip->rumour);
        break;
    case WIRE(KIND_ASK):
        inquiry_on_ask(membership, from->id, gossip->ask);
        break;
    case WIRE(KIND_REPORT):
        jury_on_report(membership, from->id, gossip->report);
        break;
    case WIRE(KIND_REFUSAL):
        refusal_receive(membership, gossip->refusal);
        break;
    case WIRE(KIND_RETAG):
        errands_on_retag(membership, from, gossip->retag);
        break;
    case WIRE(KIND_RETAGGED):
        errands_on_retagged(membership, from, gossip->retagged);
        break;
    default: /* a pong, or a kind of a later release: proof of life, and no more */
        break;
    }
}

void membership_receive(struct membership *membership, const struct sender *from, const wire_gossip *gossip)
{
    struct entry *peer = gossip->unanswered ? census_member(&membership->census, from->id) : nullptr;
    if (peer)
        post_redial(membership, peer);
    dispatch(membership, from, gossip);
}

void membership_link_refused(struct membership *membership, const char *address)
{
    errands_fail_joins(membership, address, OUTCOME_UNAVAILABLE, "nothing listens there");
    membership->rounds.greeted_at = 0;
    for (size_t i = 0; i < membership->census.listed_count && !membership->self->stamp.departure; i++) {
        struct entry *entry = membership->census.listed[i];
        if (entry != membership->self && strcmp(entry->member.profile.bus, address) == 0)
            detector_on_refusal(membership, entry);
    }
}

static const struct member *member_of(const struct entry *entry)
{
    return entry ? &entry->member : nullptr;
}

const struct member *membership_self(const struct membership *membership)
{
    return &membership->self->member;
}

const struct member *membership_find(const struct membership *membership, member_id id)
{
    return member_of(census_member(&membership->census, id));
}

const struct member *membership_named(const struct membership *membership, const char *name)
{
    return member_of(census_named(&membership->census, name));
}

size_t membership_count(const struct membership *membership)
{
    return membership->census.listed_count;
}

const struct member *membership_at(const struct membership *membership, size_t index)
{
    return &membership->census.listed[index]->member;
}

bool membership_departed(const struct membership *membership, member_id id)
{
    const struct entry *entry = census_find(&membership->census, id);
    return entry && stamp_final(&entry->stamp);
}

const char *membership_problem(const struct membership *membership)
{
    return membership->refusals.problem;
}
