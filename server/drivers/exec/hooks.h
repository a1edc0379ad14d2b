/* The operator's commands, and the environment that tells them of an order. */
#pragma once

#include "core/base/arena.h"
#include "core/service.h"

struct settings;

enum hook {
    HOOK_OBSERVE,
    HOOK_PROMOTE,
    HOOK_FOLLOW,
    HOOK_FENCE,
    HOOK_COUNT
};

extern const char *const hook_names[HOOK_COUNT];

/* Starts zeroed. */
struct hooks {
    const char **commands[HOOK_COUNT]; /* NULL for one that is not set */
    const char *directory;
    duration_ms timeout_ms;
    const char *cluster, *shard, *member, *service;
    struct arena arena;
};

void hooks_configure(struct hooks *hooks, const struct settings *settings, duration_ms service_timeout_ms);
void hooks_fini(struct hooks *hooks);

/* Ends with NULL. */
const char **hooks_environment(const struct hooks *hooks, const struct order *order, struct arena *arena);
/* Differs between two orders that a hook could tell apart, and is never 0. */
uint64_t hooks_fingerprint(const struct hooks *hooks, const struct order *order);
