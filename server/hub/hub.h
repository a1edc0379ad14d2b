/* Where the running node meets those who serve it to users. rpc/ and mesh/ read the view, follow the one
 * stream of updates, and give commands, all on the loop's thread. */
#pragma once

#include "core/effect.h"
#include "core/view.h"

struct hub;

/* Priorities of the loop's events. The default is PRIORITY_USERS, so that no flood delays the protocol. */
enum {
    PRIORITY_PROTOCOL,
    PRIORITY_USERS,
    PRIORITY_COUNT
};

/* A journal entry as the history keeps it. */
struct history_entry {
    uint64_t sequence; /* grows by one, across restarts */
    int64_t unix_us;
    struct journal_entry entry;
};

enum update_kind {
    UPDATE_MEMBER,
    UPDATE_SHARD,
    UPDATE_CONFIG,
    UPDATE_HISTORY
};

struct update {
    enum update_kind kind;
    const char *name;                    /* of the member or the shard */
    const struct history_entry *history; /* for UPDATE_HISTORY */
};

const struct node *hub_node(const struct hub *hub);
const char *hub_cluster_name(const struct hub *hub);

/* Updates come between steps, in the loop turn that caused them, so the view can be read. A subscriber
 * may unsubscribe anyone, or give a command, from its callback. */
struct subscription *hub_subscribe(struct hub *hub, void (*updated)(void *context, const struct update *),
                                   void *context);
void hub_unsubscribe(struct subscription *subscription);

/* Picks the command's ID. `done` runs once, and never from inside this call, unless it is abandoned first. */
struct pending_command *hub_command(struct hub *hub, const struct command *command,
                                    void (*done)(void *context, const struct outcome *), void *context);
void hub_abandon(struct pending_command *pending);

/* The history is bounded, and is read from memory. Index 0 is the oldest entry kept. */
size_t hub_history_count(const struct hub *hub);
const struct history_entry *hub_history_at(const struct hub *hub, size_t index);

/* Troubles of this daemon that the core knows nothing of: a file that differs from the committed
 * configuration, a failed reload, frames with a wrong key. */
size_t hub_problem_count(const struct hub *hub);
const char *hub_problem_at(const struct hub *hub, size_t index);
/* Replaces the problem under `topic`, and logs it if it is new. NULL clears it. */
void hub_set_problem(struct hub *hub, const char *topic, const char *text);

/* A named count that only grows, for the metrics. `name`, `help` and `label` are literals; `label` and
 * `value` are NULL for a counter with no label. The same name and value give the same counter, which
 * lasts as long as the hub: look it up once, and add to `count`. */
struct counter {
    const char *name;
    const char *help;
    const char *label;
    const char *value;
    uint64_t count;
};

struct counter *hub_counter(struct hub *hub, const char *name, const char *help, const char *label,
                            const char *value);
/* In order of name. */
size_t hub_counter_count(const struct hub *hub);
const struct counter *hub_counter_at(const struct hub *hub, size_t index);
