/* The hub as the daemon, or a test, that hosts the node sees it. */
#pragma once

#include "hub/hub.h"

struct event_base;

enum {
    HISTORY_MAX = 2000
};

struct hub_host {
    struct event_base *loop;
    const struct node *node;
    const char *cluster_name;
    /* Steps the node with it. The host passes the outcome to hub_answer(), then or later. */
    void (*command)(void *context, const struct command *command);
    void *context;
};

struct hub *hub_new(const struct hub_host *host);
void hub_free(struct hub *hub);

/* These may be called during a step. They copy what they are given, and it reaches subscribers and callers
 * later in the same loop turn. */
void hub_changed(struct hub *hub, const struct change *change);
void hub_answer(struct hub *hub, const struct outcome *outcome);
/* Returns the entry as the history keeps it. */
const struct history_entry *hub_record(struct hub *hub, const struct journal_entry *entry);

/* Hands back a stored entry, oldest first, before any is recorded. */
void hub_restore(struct hub *hub, const struct history_entry *entry);
