/* All use of nng. Every TCP connection is one-way: two listeners only receive, and dials only send.
 *
 * Ownership: nng's threads, and the short-lived ones that dial and close, only post to a mailbox. Every
 * callback here runs on the loop, and never from inside a call to the wire. A wire lasts until the process
 * exits, as closing a listener under traffic can hang nng. */
#pragma once

#include "hub/net.h"

struct wire_handler {
    void (*frame)(void *context, uint32_t pipe, struct bytes frame);
    /* Neither is in order with the pipe's frames. */
    void (*opened)(void *context, uint32_t pipe);
    void (*closed)(void *context, uint32_t pipe);
    void *context;
};

/* Listens for pairs on `address`, and for surveyors on the next port. */
struct wire *wire_new(struct event_base *loop, const char *address, const struct wire_handler *handler,
                      struct error *error);
/* Handles what has arrived, ahead of the loop. */
void wire_drain(struct wire *wire);

void wire_close_pipe(uint32_t pipe);
/* False if the pipe is gone. */
bool wire_pipe_source(uint32_t pipe, char ip[IP_TEXT_SIZE]);

enum dial_kind {
    DIAL_PAIR,
    DIAL_SURVEY
};

enum dial_news {
    DIAL_CONNECTED,
    DIAL_REFUSED, /* nothing listens there */
    DIAL_FAILED,
    DIAL_BROKEN,
};

/* One attempt at the member whose bus address is `endpoint`; it is never repeated. NULL if the process is
 * out of resources. */
struct dial *wire_dial(struct wire *wire, enum dial_kind kind, const struct endpoint *endpoint,
                       void (*news)(void *context, enum dial_news), void *context);
/* Every dial needs it in the end. No news follows, and what was sent has a moment to leave. NULL is allowed.
 */
void wire_hang_up(struct dial *dial);

/* On a connected DIAL_PAIR. False if too much is waiting to leave. */
bool wire_send(struct dial *dial, struct bytes frame);
/* To every connected DIAL_SURVEY. */
bool wire_survey(struct wire *wire, struct bytes frame);
