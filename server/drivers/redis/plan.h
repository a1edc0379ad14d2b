/* From an order and the facts to the commands that close the gap. No socket or clock is involved.
 *
 * The commands in a batch fail one by one, and MULTI is refused at maxmemory. So a step that opens a server,
 * to writes or to an upstream, waits for a batch of its own, after the facts have shown what must come first.
 */
#pragma once

#include "drivers/driver.h"
#include "drivers/redis/facts.h"

enum pause {
    PAUSE_UNKNOWN, /* an earlier sidecar, or a batch that went wrong, may have left writes held */
    PAUSE_OFF,
    PAUSE_ON
};

/* min-replicas-to-write would refuse writes while the replicas connect, so it waits for them, for at most a
 * node_timeout. WAIT, which alone confirms a write, is under the guard from the start. */
enum grace {
    GRACE_NONE,
    GRACE_ADOPTED, /* each replica must reconnect as its own user */
    GRACE_PROMOTED
};

/* What we did to one run of the server that it cannot be asked about. Starts zeroed. */
struct notes {
    enum pause pause;
    instant_ms paused_at;
    bool promoting; /* a promotion was sent after the facts were read */
    bool deposed;   /* it was fenced as a primary, and has followed nobody since */
    bool holding;   /* it is fenced, and its clients still wait on their held writes */
    bool led;       /* it has been ordered to lead */
    enum grace grace;
    instant_ms grace_until;
    uint64_t followed;  /* the serial for which it last began to follow */
    struct saves saves; /* that have been dealt with */
    bool unsaving;      /* the next that the facts show are our own */
};

struct plan {
    const struct order *order;
    const struct facts *facts;
    const struct driver_limits *limits;
    member_id self;
    const char *secret;
    bool tls;
    instant_ms now;
    struct notes *notes; /* updated as if the batch had run */
    struct batch *batch; /* gains the commands */
    struct error problem;
};

/* Adds the next step. True if the order was already in force; it may then add upkeep. */
bool plan_step(struct plan *plan);
/* Adds the commands that detach the server, whatever else is on its way to it. */
void plan_fence(struct plan *plan);
enum role plan_observed_role(const struct facts *facts, const struct notes *notes);
