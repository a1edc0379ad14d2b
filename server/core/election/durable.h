/* Keeps a group's records, vote and bindings on disk. */
#pragma once

#include "core/base/error.h"
#include "core/election/group.h"

#define GROUP_KEY_PREFIX "group/"

/* The stored state has changed, and messages depend on it: none goes out until it is on disk. */
void group_store(struct group *group);
/* It has changed in a way that is safe to lose. */
void group_store_lazily(struct group *group);
bool group_durable(const struct group *group);
/* A primary must not show a record or a resignation of its own that a crash could make it forget. */
bool group_may_show_record(const struct group *group);

/* Starts the write, if one is needed. A failed one is tried again. */
void durable_advance(struct group *group);
void durable_written(struct group *group, uint64_t sequence, const char *error);
bool durable_restore(struct group *group, struct bytes value, struct error *error);
