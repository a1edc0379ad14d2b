/* All that the loop and the keeper's thread share, and the keeper's one way to wait. */
#pragma once

#include "drivers/postgres/options.h"

#include <pthread.h>

/* From the loop to the keeper. */
struct brief {
    struct options options;
    uint64_t options_version;
    struct order order;
    struct target local;
    struct target upstream; /* may lag behind the order: compare the addresses */
    uint64_t errand;        /* grows with each order that makes the work under way pointless */
    bool closing;
};

struct mailbox {
    pthread_mutex_t lock; /* over the next three */
    struct brief brief;
    struct observation observation;
    char hint[TEXT_SIZE]; /* why the keeper has nothing to report, should that last */
    int brief_fd;         /* an eventfd that wakes the keeper */
    int observation_fd;   /* and one that wakes the loop */
};

/* The keeper's end. */
struct waiter {
    struct mailbox *mailbox;
    uint64_t errand; /* that it is working on */
    int alarm_fd;    /* ends every wait once it is readable; or -1 */
};

bool mailbox_init(struct mailbox *mailbox, struct error *error);
void mailbox_fini(struct mailbox *mailbox);

void waiter_take_brief(struct waiter *waiter, struct brief *brief);
void waiter_publish(struct waiter *waiter, const struct observation *observation);
void waiter_hint(struct waiter *waiter, const char *hint);
bool waiter_overtaken(struct waiter *waiter);
/* Whether `fd` became ready for poll's `events`. Once overtaken, it waits for `grace_ms` at most. */
bool waiter_await(struct waiter *waiter, int fd, short events, instant_ms deadline, duration_ms grace_ms);
/* Ends early on any news from the loop. */
void waiter_rest(struct waiter *waiter, int64_t duration_us);
