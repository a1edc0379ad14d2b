/* A member's data directory: who it is, what the core stores, and the event history. Opening blocks; after
 * that the disk is touched by other threads alone. */
#pragma once

#include "core/base/error.h"
#include "hub/hub.h"

struct event_base;

struct store_setup {
    struct event_base *loop;
    const char *directory; /* made if it is missing */
    const char *cluster;
    const char *name;
    /* Called from the loop for each write, in order. `error` is NULL once it is durable. */
    void (*written)(void *context, uint64_t sequence, const char *error);
    void *context;
};

/* Locks the directory and checks it. A state that is damaged, or another member's, is refused and left as it
 * is. */
struct store *store_open(const struct store_setup *setup, struct error *error);
/* Finishes what is queued, without reporting it. */
void store_close(struct store *store);

member_id store_id(const struct store *store);
/* Of this run: one more than the last that store_begin() stored. */
uint64_t store_generation(const struct store *store);

/* Both come before store_begin(). The first stops when `restore` fails. */
[[nodiscard]]
bool store_read(struct store *store,
                bool (*restore)(void *context, const char *key, struct bytes value, struct error *error),
                void *context, struct error *error);
/* Oldest first. */
void store_read_history(struct store *store, void (*restore)(void *context, const struct history_entry *),
                        void *context);

/* Makes this run's generation durable. Nothing may be sent or written before that. */
[[nodiscard]]
bool store_begin(struct store *store, struct error *error);

/* Only queues. An empty value deletes the key. */
void store_write(struct store *store, uint64_t sequence, const char *key, struct bytes value);
/* Commits what is queued, all or nothing. */
void store_flush(struct store *store);
/* Stored a moment later, with no wait for the disk. */
void store_add_history(struct store *store, const struct history_entry *entry);
