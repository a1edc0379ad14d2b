/* Members of another cluster, or with another key, that have greeted this one lately. Each is a problem in
 * the hub until it stops. Anyone can claim to be one, so few are kept and few are answered. */
#pragma once

#include "bus/frame.h"
#include "core/base/error.h"
#include "hub/hub.h"

enum {
    STRANGERS_MAX = 8
};

struct strangers {
    struct hub *hub;
    const char *cluster;
    unsigned answers_given; /* since the last sweep */
    struct {
        char address[ADDRESS_SIZE]; /* as it claims; "" for a free place */
        unsigned silent_sweeps;
    } known[STRANGERS_MAX];
};

/* Fills in `cause`. */
void strangers_note(struct strangers *strangers, const bus_envelope *envelope, enum frame_fault fault,
                    struct error *cause);
/* It has now greeted properly. */
void strangers_clear(struct strangers *strangers, const char *address);
void strangers_sweep(struct strangers *strangers);

/* Where to tell the stranger that it was turned away; false if it should not be told. That is always on the
 * machine that it called from, so that nobody can aim this member at a third. */
bool strangers_answer_at(struct strangers *strangers, const bus_envelope *envelope, const char *source_ip,
                         char address[ADDRESS_SIZE]);
