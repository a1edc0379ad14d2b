/* What a data directory says about itself, with or without a server. */
#pragma once

#include "drivers/postgres/files.h"

#include <sys/types.h>

#define STANDBY_SIGNAL "standby.signal"

enum contents {
    CONTENTS_NONE,
    CONTENTS_DATABASE,
    CONTENTS_UNUSABLE /* the error says why */
};

/* PostgreSQL's DBState. */
enum control_state {
    CONTROL_SHUT_DOWN = 1,
    CONTROL_SHUT_DOWN_IN_RECOVERY,
    CONTROL_SHUTTING_DOWN,
    CONTROL_IN_CRASH_RECOVERY,
    CONTROL_IN_ARCHIVE_RECOVERY,
    CONTROL_IN_PRODUCTION
};

/* The start of global/pg_control, which is the same in every version. */
struct control {
    uint64_t system_identifier;
    uint32_t control_version;
    uint32_t catalog_version;
    uint32_t state;
    int64_t time;
    uint64_t checkpoint; /* where the latest checkpoint's record starts */
    uint64_t redo;
    uint32_t checkpoint_timeline;
};

enum stage {
    STAGE_STARTING,
    STAGE_READY,
    STAGE_STOPPING
};

/* postmaster.pid, which outlives a crash. */
struct lock_file {
    pid_t pid; /* 0: there is none */
    enum stage stage;
};

enum contents pgdata_contents(const char *pgdata, struct error *error);
/* Zeroed if it cannot be read. */
struct control pgdata_control(const char *pgdata);
struct lock_file pgdata_lock_file(const char *pgdata);
/* Removes that file, and the lock on the Unix socket that it names. */
bool pgdata_unlock(const char *pgdata, struct error *error);
/* Whether some WAL has yet to be archived. */
bool pgdata_awaits_archiver(const char *pgdata);
/* Whether the next start is as a standby. */
bool pgdata_set_standby(const char *pgdata, bool standby, struct error *error);

/* A new database is built in a draft directory inside an empty pgdata, which may be a mount point. So
 * whatever an interruption leaves is known to be ours, and nothing else is ever deleted. */
bool pgdata_begin_draft(const char *pgdata, struct path *draft, struct error *error);
bool pgdata_accept_draft(const char *pgdata, const struct path *draft, struct error *error);
/* Completes a pgdata_accept_draft() that was cut short, if there was one. */
bool pgdata_finish_draft(const char *pgdata, struct error *error);
