/* One outbound connection: it resolves, dials, greets until it gets a ticket, and then carries data. */
#pragma once

#include "bus/traffic.h"
#include "bus/wire.h"

enum {
    TICKETS_MAX = 4
};

/* What this member has lately given the peer's links. They go out with every greeting to it. */
struct tickets {
    struct {
        uint64_t link;
        struct session session;
        instant_ms expiry;
    } given[TICKETS_MAX];
    uint64_t turned_away; /* the link of a stranger that is yet to be told */
};

struct link;

struct link_host {
    struct event_base *loop;
    struct wire *wire;
    struct codec codec;
    struct traffic traffic;
};

enum dial_reason {
    DIAL_TO_SEND,
    DIAL_HEARS_NOTHING,
    DIAL_TO_ANSWER, /* the peer has spoken, so it is there */
};

struct link_setup {
    struct link_host *host;
    struct tickets *tickets;
    size_t endpoint_turn; /* which of a name's addresses to try */
    enum dial_reason reason;
    /* Anything but DIAL_CONNECTED. The link is of no more use. */
    void (*lost)(void *context, struct link *link, enum dial_news news);
    void *context;
};

struct link {
    struct link_setup setup;
    uint64_t id;
    instant_ms started_at;
    struct lookup *lookup;
    size_t endpoint_count;
    struct endpoint endpoint;
    struct dial *dial;
    bool connected;
    struct task *greet_again;
    duration_ms greet_gap_ms;
    struct session session;
    member_id receiver;
    uint64_t receiver_generation;
    struct dial *survey_dial;
    bool survey_connected;
};

struct link *link_new(const struct link_setup *setup, const char *address);
/* NULL is allowed, here and in link_greet(). */
void link_free(struct link *link);

/* Does nothing until it is connected; then it greets unasked. */
void link_greet(struct link *link);
void link_take_ticket(struct link *link, const bus_greeting *from, const bus_ticket *ticket);
/* Needs a ticket. False if the connection is backed up. */
bool link_send_batch(struct link *link, const bus_batch *batch);
/* Connects the survey socket to the same member, or disconnects it. */
void link_set_surveyed(struct link *link, bool surveyed);

void tickets_add(struct tickets *tickets, uint64_t link, const struct session *session, instant_ms expiry);
