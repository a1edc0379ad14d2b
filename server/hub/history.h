/* The newest HISTORY_MAX entries, in a ring. */
#pragma once

#include "hub/hub_host.h"

/* Starts zeroed. */
struct history {
    struct history_entry *ring[HISTORY_MAX];
    size_t oldest;
    size_t count;
};

/* Returns its copy. Sequence numbers must grow. */
const struct history_entry *history_add(struct history *history, const struct history_entry *entry);
const struct history_entry *history_at(const struct history *history, size_t index);
/* The oldest entry that is newer than `sequence`, or NULL. */
const struct history_entry *history_after(const struct history *history, uint64_t sequence);
/* 0 if it is empty. */
uint64_t history_last_sequence(const struct history *history);
void history_fini(struct history *history);

/* One allocation, strings and all. Release it with free(). */
struct history_entry *history_entry_copy(const struct history_entry *entry);
