/* One reading of the local server, in one round trip. */
#pragma once

#include "drivers/postgres/session.h"
#include "drivers/postgres/timeline.h"

#include <sys/types.h>

/* The strings last until the next reading. */
struct look {
    PGresult *row;
    bool standby;
    uint64_t applied;  /* the end of the WAL that a primary has flushed, or a standby replayed */
    uint64_t received; /* and flushed; 0 until a standby has replayed all its own WAL and asked for more */
    uint64_t end;      /* the greater of the two */
    uint32_t timeline; /* of that; 0 if only the files can tell */
    struct waypoint passed; /* that replay is known to have passed; read only when there is no receiver */
    uint64_t segment_size;
    const char *started;

    pid_t receiver; /* or 0 */
    bool streaming;
    pid_t startup;
    bool starved; /* replay sleeps for want of a receiver, perhaps with the last one's WAL still unread */
    bool blocked; /* replay waits for a query */
    bool paused;
    pid_t checkpointer;
    bool checkpointer_idle;
    const char *helpers; /* the IDs of the processes that act on our settings, with spaces between */

    const char *conninfo;
    const char *slot;
    const char *standby_names;
    const char *run_mark;
    bool commits_skip_standbys;
    bool reads_archive;
    bool has_target; /* a recovery target, at which a standby stops replaying */
    bool keeps_no_wal;
    bool slots_unbounded;
    bool rewindable;
};

/* Once for each connection. It checks the version and our rights. */
bool look_prepare(struct session *session);
bool look_take(struct look *look, struct session *session);
void look_fini(struct look *look);
