/* What the demo needs of a kind of server. Paths are relative to the demo's directory. */
#pragma once

#include "core/base/error.h"

#include <sys/types.h>

enum {
    SESSION_TIMEOUT_S = 2
};

struct server_kind {
    const char *driver;
    const char *title;
    const char *shard;
    const char *user; /* to become, if the server refuses to run as root; or NULL */
    bool (*is_installed)(struct error *error);

    /* 0 on failure. NULL if the sidecar starts its server. */
    pid_t (*start)(const char *member, uint16_t port, const char *password, struct error *error);
    /* Of a server that its sidecar started, or 0. NULL if `start` is not. */
    pid_t (*find)(const char *member);
    /* The key that gives the sidecar the directory MEMBER.server, or NULL. */
    const char *directory_key;

    /* A session, or NULL. */
    void *(*connect)(uint16_t port, const char *password);
    void (*disconnect)(void *session);
    bool (*write)(void *session, uint64_t number);
    /* Waits until a replica has the last write. NULL if `write` does that itself. */
    bool (*confirm)(void *session);
    /* How many of the numbers from 1 to `last` the server holds. */
    uint64_t (*count)(void *session, uint64_t last);
};

extern const struct server_kind redis_kind;
extern const struct server_kind postgres_kind;
