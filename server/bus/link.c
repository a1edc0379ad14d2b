#include "bus/link.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/log.h"
#include "hub/random.h"
#include "hub/task.h"

#include <stdlib.h>
#include <string.h>

enum {
    GREET_GAP_MIN_MS = 200,
    GREET_GAP_MAX_MS = 3200
};

void tickets_add(struct tickets *tickets, uint64_t link, const struct session *session, instant_ms expiry)
{
    size_t at = 0;
    for (size_t i = 1; i < TICKETS_MAX && tickets->given[at].session.id != session->id; i++)
        if (tickets->given[i].session.id == session->id ||
            tickets->given[i].expiry < tickets->given[at].expiry)
            at = i;
    tickets->given[at].link = link;
    tickets->given[at].session = *session;
    tickets->given[at].expiry = expiry;
}

static void enclose_tickets(struct tickets *tickets, struct arena *arena, bus_greeting *greeting)
{
    instant_ms now = clock_now();
    greeting->tickets = arena_new(arena, TICKETS_MAX, sizeof(bus_ticket *));
    for (size_t i = 0; i < TICKETS_MAX; i++) {
        if (tickets->given[i].expiry <= now)
            continue;
        bus_ticket *ticket = arena_message(arena, &hearsay__bus__v1__ticket__descriptor);
        ticket->link = tickets->given[i].link;
        ticket->session = tickets->given[i].session.id;
        ticket->key = (ProtobufCBinaryData){CIPHER_KEY_SIZE, tickets->given[i].session.key.bytes};
        greeting->tickets[greeting->n_tickets++] = ticket;
    }
}

static bool send_frame(struct link *link, struct bytes frame)
{
    bool sent = wire_send(link->dial, frame);
    if (sent)
        flow_count(&link->setup.host->traffic.sent, frame);
    return sent;
}

static void greet(struct link *link, bool hears_nothing)
{
    struct codec *codec = &link->setup.host->codec;
    bus_envelope envelope = HEARSAY__BUS__V1__ENVELOPE__INIT;
    envelope.link = link->id;
    envelope.turned_away = link->setup.tickets->turned_away;
    link->setup.tickets->turned_away = 0;
    bus_greeting greeting = HEARSAY__BUS__V1__GREETING__INIT;
    greeting.wants_ticket = link->session.id == 0;
    greeting.hears_nothing = hears_nothing;
    enclose_tickets(link->setup.tickets, &codec->arena, &greeting);
    send_frame(link, frame_greeting(codec, &envelope, &greeting));
}

void link_greet(struct link *link)
{
    if (link && link->connected)
        greet(link, false);
}

/* The ticket comes over the peer's own link, which it replaces when it learns that nothing arrives. */
static void greet_until_answered(struct link *link, bool hears_nothing)
{
    bool for_a_stranger = link->setup.tickets->turned_away != 0;
    greet(link, hears_nothing);
    arena_reset(&link->setup.host->codec.arena);
    if (!for_a_stranger && link->greet_gap_ms <= GREET_GAP_MAX_MS)
        task_after(link->greet_again, link->greet_gap_ms);
    link->greet_gap_ms *= 2;
}

static void on_unanswered(void *link)
{
    greet_until_answered(link, true);
}

static void on_dial_news(void *context, enum dial_news news)
{
    struct link *link = context;
    link->connected = news == DIAL_CONNECTED;
    if (link->connected)
        greet_until_answered(link, link->setup.reason == DIAL_HEARS_NOTHING);
    else
        link->setup.lost(link->setup.context, link, news);
}

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct link *link = context;
    link->lookup = nullptr;
    link->endpoint_count = resolved->count;
    if (resolved->count > 0) {
        link->endpoint = resolved->endpoints[link->setup.endpoint_turn % resolved->count];
        link->dial = wire_dial(link->setup.host->wire, DIAL_PAIR, &link->endpoint, on_dial_news, link);
    } else {
        log_debug("bus: %s", resolved->error.text);
    }
    if (!link->dial)
        on_dial_news(link, DIAL_FAILED);
}

struct link *link_new(const struct link_setup *setup, const char *address)
{
    struct link *link = memory_new(1, sizeof *link);
    link->setup = *setup;
    link->id = random_id();
    link->started_at = clock_now();
    link->greet_again = task_new(setup->host->loop, on_unanswered, link);
    link->greet_gap_ms = GREET_GAP_MIN_MS;
    link->lookup = net_resolve(setup->host->loop, address, on_resolved, link);
    setup->host->traffic.dials->count++;
    return link;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    net_cancel(link->lookup);
    wire_hang_up(link->dial);
    wire_hang_up(link->survey_dial);
    task_free(link->greet_again);
    free(link);
}

void link_take_ticket(struct link *link, const bus_greeting *from, const bus_ticket *ticket)
{
    link->session.id = ticket->session;
    memcpy(link->session.key.bytes, ticket->key.data, CIPHER_KEY_SIZE);
    link->receiver = from->member;
    link->receiver_generation = from->generation;
    task_free(link->greet_again);
    link->greet_again = nullptr;
}

bool link_send_batch(struct link *link, const bus_batch *batch)
{
    return send_frame(link, frame_data(&link->setup.host->codec, &link->session, batch));
}

static void on_survey_news(void *context, enum dial_news news)
{
    struct link *link = context;
    link->survey_connected = news == DIAL_CONNECTED;
    if (!link->survey_connected)
        link_set_surveyed(link, false);
}

void link_set_surveyed(struct link *link, bool surveyed)
{
    if (!surveyed) {
        wire_hang_up(link->survey_dial);
        link->survey_dial = nullptr;
        link->survey_connected = false;
    } else if (!link->survey_dial) {
        link->survey_dial =
            wire_dial(link->setup.host->wire, DIAL_SURVEY, &link->endpoint, on_survey_news, link);
    }
}
