/* All that the core can do to the world. */
#pragma once

#include "core/command.h"
#include "core/journal.h"
#include "core/service.h"
#include "hearsay/bus/v1/message.pb-c.h"

typedef Hearsay__Bus__V1__Message bus_message;

enum effect_kind {
    /* By pair. The host opens a link at the first message, and closes it once it has long been unused. */
    EFFECT_SEND,
    EFFECT_SURVEY,   /* to the whole audience */
    EFFECT_AUDIENCE, /* replaces the bus addresses that surveys go to */
    EFFECT_REDIAL,   /* the peer is quiet: replace its links with fresh ones */
    /* Writes take effect in order, each whole or not at all. The host answers each with EVENT_PERSISTED. */
    EFFECT_PERSIST,
    EFFECT_ORDER, /* to this member's service */
    EFFECT_OUTCOME,
    EFFECT_JOURNAL,
    EFFECT_CHANGE, /* the view has changed; read it once the step is over */
};

enum change_kind {
    CHANGE_MEMBER,
    CHANGE_SHARD,
    CHANGE_CONFIG
};

struct change {
    enum change_kind kind;
    const char *name; /* of the member or the shard, which may be gone from the view */
};

/* What it points to lasts only for the call. */
struct effect {
    enum effect_kind kind;
    union {
        struct {
            const char *address;
            member_id to; /* NOBODY for a seed */
            const bus_message *message;
        } send;
        const bus_message *survey;
        struct {
            size_t count;
            const char *const *addresses;
        } audience;
        const char *redial;
        struct {
            uint64_t sequence; /* grows by one with each write */
            const char *key;
            struct bytes value; /* empty: delete the key */
        } persist;
        const struct order *order;
        const struct outcome *outcome;
        const struct journal_entry *journal;
        struct change change;
    };
};

/* Collects a step's effects. It must not call back into the core. */
struct effect_sink {
    void (*take)(void *context, const struct effect *effect);
    void *context;
};
