/* What a server says about itself, and the questions that make it say so. No socket is involved. */
#pragma once

#include "core/base/arena.h"
#include "core/service.h"
#include "drivers/redis/batch.h"

enum redis_setting {
    SETTING_READ_ONLY,
    SETTING_UPSTREAM_USER,
    SETTING_UPSTREAM_PASSWORD,
    SETTING_UPSTREAM_TLS,
    SETTING_SYNC_DELAY,
    SETTING_MAX_LAG,
    SETTING_MIN_REPLICAS,
    SETTING_DIRECTORY,
    SETTING_FILE,
    SETTING_SAVE_POINTS,
    SETTING_STOP_ON_FAILED_SAVE,
    SETTING_PROTECTED_MODE,
    SETTING_COUNT
};

extern const char *const redis_setting_names[SETTING_COUNT];

struct acl_user {
    const char *name;
    const char *rules;
};

/* From INFO. */
struct replication {
    bool loading;
    bool replica;
    bool linked;
    bool copying;
    char upstream_host[ADDRESS_SIZE];
    uint64_t upstream_port; /* 0 while detached */
    size_t replicas;        /* that are online */
    size_t strangers;       /* those of them that were not allowed to give their port */
    uint64_t backlog_size;
    struct position position;
    bool lost_data; /* a full copy failed after the old data was dropped */
};

/* How often each command that writes the users to a file has succeeded. */
struct saves {
    uint64_t rewrites;
    uint64_t acl_saves;
};

/* Starts zeroed. */
struct facts {
    struct replication replication;
    /* The rest is read only by a thorough look. */
    struct saves saves;
    bool has_functions;   /* which a copy replaces, as it does the keys */
    bool stopped_by_disk; /* it cannot save, and so answers writes with MISCONF */
    const char *settings[SETTING_COUNT];
    struct acl_user *users;
    size_t user_count;
    struct arena arena;
};

void facts_fini(struct facts *facts);

/* Ends `batch` with the questions. */
void facts_ask(struct batch *batch, bool thorough);
/* Reads their answers. A failure changes nothing. */
bool facts_read(struct facts *facts, const struct batch *batch, struct error *error);

uint64_t facts_home(const struct facts *facts);

/* The first words on a new connection: they log in, and prove that we have every right that a failover needs.
 * `user` and `password` may be "". */
struct batch *greeting_new(const char *user, const char *password);
bool greeting_read(const struct batch *greeting, uint64_t *run_id, struct error *error);
