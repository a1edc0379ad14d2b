/* A simulated world of hosts that run real nodes: their clocks, their disks and the network between them.
 * One seed decides a whole run. Hosts are numbered from 0, and all start down. */
#pragma once

#include "core/node.h"

/* The world's own time, from 0. No node sees it. */
typedef int64_t world_us;
constexpr world_us WORLD_MS = 1000;
constexpr world_us WORLD_SECOND = 1000 * WORLD_MS;

/* What the network does to one message. No copy: it is lost. Messages overtake each other freely. */
struct fate {
    size_t copies;
    world_us delays[2];
};

/* What the disk does with one write. It never finishes before an earlier write of its host. */
struct write_fate {
    world_us delay;
    const char *error; /* NULL, or a string that outlives the world */
};

/* All but `setup` may be NULL. A hook may call any function here but world_run_*() and world_free(). */
struct world_hooks {
    /* At each start. The ID, generation, seed and sink are filled in, and what the hook points to must last
     * until world_start() returns. The host listens at `setup->profile.bus`, which may differ each time. */
    void (*setup)(void *context, size_t host, struct node_setup *setup);
    /* `message` is NULL for the refusal of a dial, on its way back to the dialer. Default: 100 us. */
    struct fate (*carry)(void *context, size_t from, size_t to, const bus_message *message);
    /* Default: 400 us. */
    struct write_fate (*write)(void *context, size_t host, const char *key);
    /* Before the world carries it out. If the hook crashes the host, this effect and the step's later ones
     * never happen. Orders, outcomes, journal entries and changes go nowhere else. */
    void (*effect)(void *context, size_t host, const struct effect *effect);
    /* After each step that the host survived. */
    void (*stepped)(void *context, size_t host, const struct node_event *event);
    void *context;
};

enum host_state {
    HOST_DOWN,
    HOST_RUNNING,
    HOST_PAUSED
};

/* Counted since the world began, lost messages included. */
struct traffic {
    uint64_t messages;
    uint64_t frames;     /* what one step sends to one peer shares a frame */
    uint64_t bytes;      /* of the packed messages */
    uint64_t wire_bytes; /* with the frames' own headers, and TCP/IP's */
    uint64_t dials;      /* links opened or replaced */
    uint64_t writes;     /* to the disk */
    size_t largest_message;
};

struct world *world_new(size_t host_count, uint64_t seed, struct world_hooks hooks);
void world_free(struct world *world);

world_us world_now(const struct world *world);
/* For the user's own draws. */
struct rng *world_rng(struct world *world);
/* Calls back after `delay`. What falls due at one instant happens in the order in which it was scheduled. */
void world_after(struct world *world, world_us delay, void (*call)(void *context, uint64_t argument),
                 void *context, uint64_t argument);
void world_run_for(struct world *world, world_us duration);
/* Asks `done` first and after each event. False if `limit` passed without it. */
bool world_run_until(struct world *world, world_us limit, bool (*done)(void *context), void *context);

/* Starts a host that is down, with the next generation and what its disk holds. */
void world_start(struct world *world, size_t host);
/* Kills the process: links to it break, and dials are refused as far as `carry` lets refusals through. Of
 * its unfinished writes, a random number of the oldest reach the disk. Harmless if it is down. */
void world_crash(struct world *world, size_t host);
/* Crashes it and empties its disk, so that it next starts with a new ID. */
void world_wipe(struct world *world, size_t host);
/* Its clock and disk run on; its events are held, and delivered in order when it resumes. Each is harmless
 * in a state where it does not apply. */
void world_pause(struct world *world, size_t host);
void world_resume(struct world *world, size_t host);
/* Steps the host at once. The event is copied and held if the host is paused or any step is under way, and
 * dropped if the host is down. For EVENT_OBSERVATION, EVENT_COMMAND, EVENT_PROFILE and EVENT_TIMER. */
void world_feed(struct world *world, size_t host, const struct node_event *event);

/* From now on the clock runs at `rate` (1 is true), after a jump of `jump_ms`. Only a host that is down may
 * jump back, and not to zero. Clocks start at different readings, of more than a week. */
void world_set_clock(struct world *world, size_t host, double rate, duration_ms jump_ms);
instant_ms world_clock(const struct world *world, size_t host);
/* When the host's clock shows `reading`, at its present rate. */
world_us world_time_of(const struct world *world, size_t host, instant_ms reading);

size_t world_host_count(const struct world *world);
enum host_state world_state(const struct world *world, size_t host);
member_id world_id(const struct world *world, size_t host);
/* For core/view.h. NULL while the host is down. */
const struct node *world_node(const struct world *world, size_t host);
/* What it has sent and written. */
const struct traffic *world_traffic(const struct world *world, size_t host);
/* The pair links that it holds open. */
size_t world_link_count(const struct world *world, size_t host);
/* The size of all that its disk holds. */
size_t world_stored_bytes(const struct world *world, size_t host);
