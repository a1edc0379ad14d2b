/* The bus's counters, as the metrics show them. */
#pragma once

#include "bus/frame.h"
#include "hub/hub.h"

struct flow {
    struct counter *frames;
    struct counter *bytes;
};

struct traffic {
    struct flow sent;
    struct flow received;
    struct counter *dropped_frames[FAULT_COUNT];
    struct counter *lost_messages;
    struct counter *dials;
};

void traffic_init(struct traffic *traffic, struct hub *hub);
void flow_count(const struct flow *flow, struct bytes frame);
