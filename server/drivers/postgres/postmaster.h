/* The server's processes. All of them work in pgdata, which is how they are known, even as orphans. */
#pragma once

#include "drivers/postgres/options.h"

#include <sys/types.h>

#define SERVER_LOG "postgres.log" /* in data_dir, for a server that we start */

struct postmaster {
    pid_t pid;      /* 0: none */
    int fd;         /* a pidfd, readable once it has exited; or -1 */
    uint64_t birth; /* tells this process from any other, across boots too */
    dev_t device;   /* of its directory. These two outlast the process. */
    ino_t inode;
};

enum start_mode {
    START_SERVER,
    START_ALONE /* with no connections: it recovers, checkpoints, and exits, and removes no WAL */
};

/* Takes hold of the one that runs in pgdata, if any. */
bool postmaster_find(struct postmaster *postmaster, const char *pgdata);
/* With the options of its last start. It outlives the sidecar. */
bool postmaster_start(struct postmaster *postmaster, const struct options *options, enum start_mode mode,
                      struct error *error);
void postmaster_release(struct postmaster *postmaster);

bool postmaster_exited(const struct postmaster *postmaster, duration_ms patience_ms);
/* Its directory is no longer at that path. */
bool postmaster_moved(const struct postmaster *postmaster, const char *pgdata);
void postmaster_signal(const struct postmaster *postmaster, int signal);
/* An immediate shutdown, by force if need be. Orphans may remain. */
void postmaster_kill(const struct postmaster *postmaster);
/* Signals every process of the server, and counts them. Signal 0 only counts. */
size_t postmaster_sweep(const struct postmaster *postmaster, int signal);

bool postmaster_has_child(const struct postmaster *postmaster, pid_t pid);
/* Does nothing to a process that is not its child. */
void postmaster_signal_child(const struct postmaster *postmaster, pid_t pid, int signal);
/* `pids` has spaces between them. */
void postmaster_signal_children(const struct postmaster *postmaster, const char *pids, int signal);
bool process_sleeps(pid_t pid);
/* The last fatal error in SERVER_LOG, or else its last line. */
void postmaster_last_words(const struct options *options, char *out, size_t size);
