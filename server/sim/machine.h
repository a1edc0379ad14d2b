/* What the files of the world share. */
#pragma once

#include "sim/agenda.h"

struct stored {
    char *key;
    uint8_t *data;
    size_t size;
    const char *error; /* of a write that will fail */
    struct stored *next;
};

struct open_link {
    const struct port *port;
    world_us used_at;
    uint64_t step; /* the last that sent on it */
};

struct machine {
    enum host_state state;
    struct node *node;
    member_id id;
    uint64_t generation;
    uint64_t run; /* grows at each start and crash */
    struct happening *held;
    struct happening *last_held;
    world_us timer_at;
    instant_ms deadline;

    double clock_rate;
    world_us clock_set_at;
    int64_t clock_us; /* its reading then */

    struct stored *disk;
    struct stored *unfinished; /* oldest first */
    world_us disk_busy_until;

    struct port *port;
    size_t link_count;
    size_t link_capacity;
    struct open_link *links;
    size_t audience_count;
    struct port **audience;
    struct traffic traffic;
};

struct world {
    struct world_hooks hooks;
    struct rng rng;
    world_us now;
    struct agenda agenda;
    struct arena scratch;
    struct port *ports;
    size_t host_count;
    struct machine *machines;

    /* The step under way. A node that crashes in the middle of it is freed once it has returned. */
    struct node *stepping;
    size_t stepping_host;
    uint64_t steps;
};

/* network.c */
void network_fini(struct world *world);
void network_listen(struct world *world, size_t host, const char *address);
void network_hang_up(struct world *world, size_t host);
const char *network_address(const struct port *port);
void network_carry_out(struct world *world, size_t host, const struct effect *effect);
/* Finds who listens for a message that has arrived. False if it is lost. */
bool network_arrive(struct world *world, struct happening *message);

/* clock.c */
/* For the machine's deadline. A timer that is already set for sooner stays, and is set again when it fires.
 */
void clock_set_timer(struct world *world, size_t host);

/* disk.c */
void disk_write(struct world *world, size_t host, const struct effect *effect);
void disk_finish_oldest(struct machine *machine);
void disk_lose_power(struct world *world, struct machine *machine);
void disk_erase(struct machine *machine);

/* fed_event.c: a deep copy of an event */
struct node_event *fed_event_new(const struct node_event *event);
void fed_event_free(struct node_event *event);
