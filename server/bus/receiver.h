/* Turns the frames of inbound connections into messages. It has no socket: a connection is a number. */
#pragma once

#include "bus/frame.h"
#include "core/step.h"

struct receiver_handler {
    /* `session` is the ticket that the greeting's link has been given. */
    void (*greeted)(void *context, const struct opened_greeting *greeting, const struct session *session);
    /* A greeting of another cluster, or with another key. Nothing in it can be trusted. */
    void (*stranger)(void *context, uint32_t pipe, const bus_envelope *envelope, enum frame_fault fault);
    void (*message)(void *context, const struct sender *from, const bus_message *message);
    /* The connection has long been silent, and is forgotten. */
    void (*silent)(void *context, uint32_t pipe);
    void *context;
};

/* `codec` outlives it. */
struct receiver *receiver_new(struct codec *codec, const struct receiver_handler *handler);
void receiver_free(struct receiver *receiver);

/* Any bytes at all. The caller resets the codec's arena afterwards. */
enum frame_fault receiver_take(struct receiver *receiver, uint32_t pipe, struct bytes frame);

void receiver_opened(struct receiver *receiver, uint32_t pipe);
/* Its last frames may still follow. */
void receiver_closed(struct receiver *receiver, uint32_t pipe);
size_t receiver_open_count(const struct receiver *receiver);
/* Forgets what has closed, and what has been silent for more than `silent_sweeps_max` calls. */
void receiver_sweep(struct receiver *receiver, unsigned silent_sweeps_max);
/* The codec's keys have changed: ends the sessions that rest on a key that is gone. */
void receiver_rekey(struct receiver *receiver);
