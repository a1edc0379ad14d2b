/* One member's whole protocol, as a state machine with no socket, clock, file, thread or global. The
 * daemon and the simulator are its hosts: they feed it events with the time, and carry out its effects. */
#pragma once

#include "core/step.h"

/* Another member that the file lists. */
struct listed_member {
    const char *name;
    const char *bus;
    const char *shard; /* or "" */
};

/* The node copies all of it. */
struct node_setup {
    member_id id;
    uint64_t generation; /* stored, and raised at each start */
    uint64_t random_seed;
    struct profile profile;
    const struct cluster_config *config; /* the file's, used until a committed one is known */
    size_t listed_count;
    const struct listed_member *listed;
    size_t seed_count; /* a member with seeds never founds a cluster */
    const char *const *seeds;
    struct effect_sink sink;
};

enum event_kind {
    EVENT_START, /* once, first */
    EVENT_TIMER, /* node_deadline() has come; harmless at any other time */
    EVENT_MESSAGE,
    EVENT_LINK_REFUSED, /* nothing listens at a bus address: a dial, or the redial after a break, was refused
                         */
    EVENT_OBSERVATION,
    EVENT_PERSISTED,
    EVENT_COMMAND,
    EVENT_PROFILE, /* this member's own settings, or its load, changed */
};

struct node_event {
    enum event_kind kind;
    union {
        struct {
            struct sender from;
            const bus_message *body;
        } message;
        const char *refused;
        const struct observation *observation;
        struct {
            uint64_t sequence;
            const char *error; /* NULL once it is durable */
        } persisted;
        const struct command *command;
        const struct profile *profile;
    };
};

struct node *node_new(const struct node_setup *setup);
void node_free(struct node *node);

/* Hands back one stored value, before EVENT_START. If one cannot be read, the node must not start. */
bool node_restore(struct node *node, const char *key, struct bytes value, struct error *error);

/* `now` never goes back, and is read after the event happened. */
void node_step(struct node *node, instant_ms now, const struct node_event *event);

/* When EVENT_TIMER is next due. Any step can move it. */
instant_ms node_deadline(const struct node *node);
