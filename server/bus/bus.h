/* Carries the core's messages between members: batched, encrypted, authenticated and never replayed. Like
 * the network under it, it may lose, delay or repeat a message. frame.h has the format. */
#pragma once

#include "bus/frame.h"
#include "core/step.h"
#include "hub/hub.h"

struct event_base;

/* None is called from inside a call to the bus, but for bus_drain(). */
struct bus_handler {
    void (*message)(void *context, const struct sender *from, const bus_message *message);
    /* Nothing listens at the address. */
    void (*refused)(void *context, const char *address);
    /* The member at the address has another key, or is of another cluster. */
    void (*turned_away)(void *context, const char *address, const char *cause);
    void *context;
};

/* The bus lasts until the process exits, and one that fails to start may keep a port until then. */
struct bus *bus_new(struct event_base *loop, struct hub *hub, const struct identity *self, const char *bind,
                    const struct bus_handler *handler, struct error *error);
/* Links move to the new keys with no gap. */
void bus_set_keys(struct bus *bus, const struct cipher_key *keys, size_t count);

/* Both only queue, for bus_flush(). A message for another ID than the listener's is dropped. */
void bus_send(struct bus *bus, const char *address, member_id to, const bus_message *message);
void bus_survey(struct bus *bus, const bus_message *message);
/* Sends what is queued, as one frame for each peer. */
void bus_flush(struct bus *bus);
/* Whether a message still waits for a link. */
bool bus_has_backlog(const struct bus *bus);

void bus_set_audience(struct bus *bus, const char *const *addresses, size_t count);
void bus_redial(struct bus *bus, const char *address);
/* Handles what has arrived, ahead of the loop. */
void bus_drain(struct bus *bus);
