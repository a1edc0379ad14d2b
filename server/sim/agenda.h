/* What will happen in the world, and when. */
#pragma once

#include "sim/world.h"

enum happening_kind {
    HAPPENING_CALL,
    HAPPENING_TIMER,
    HAPPENING_MESSAGE,
    HAPPENING_REFUSAL,
    HAPPENING_WRITTEN,
    HAPPENING_FED,
};

struct happening {
    enum happening_kind kind;
    size_t host;
    uint64_t run; /* of the host, for what must not outlive a crash */
    uint64_t number;
    struct sender from;      /* of a message */
    member_id recipient;     /* of a message */
    const struct port *port; /* that a message was sent to, or that refused a dial */
    size_t source;           /* the host that sent a message */
    const char *error;       /* of a write */
    void (*call)(void *context, uint64_t argument);
    void *context; /* of a call; or a fed event, which the happening owns */
    /* A packed message. The buffer is kept when the happening is used again. */
    uint8_t *data;
    size_t size;
    size_t capacity;
    struct happening *next;
};

/* Starts zeroed. */
struct agenda {
    struct appointment {
        world_us at;
        uint64_t order;
        struct happening *happening;
    } *heap;
    size_t count;
    size_t capacity;
    uint64_t last_order;
    struct happening *spare;
};

/* It is empty. */
void agenda_fini(struct agenda *agenda);
/* With room for `size` bytes of data. It goes back through agenda_recycle(). */
struct happening *agenda_draft(struct agenda *agenda, enum happening_kind kind, size_t host, size_t size);
void agenda_recycle(struct agenda *agenda, struct happening *happening);
void agenda_add(struct agenda *agenda, world_us at, struct happening *happening);
/* Takes out the first happening if it is due by `limit`, and says when; else NULL. */
struct happening *agenda_take(struct agenda *agenda, world_us limit, world_us *at);
