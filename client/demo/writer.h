/* An application: a thread that watches the shard, and writes 1, 2, 3... to its primary. It repeats each
 * number until that is confirmed. */
#pragma once

#include "client/demo/cluster.h"

#include <pthread.h>
#include <stdatomic.h>

/* Starts zeroed. Times are by the wall clock, as those of events are, and 0 until it has happened. */
struct writer {
    const struct cluster *cluster;
    pthread_t thread;
    atomic_bool stopping;
    _Atomic uint64_t confirmed;         /* every number up to this one */
    _Atomic int lost_host;              /* the index, plus 1, of the host that was killed */
    _Atomic int64_t first_write_us;     /* on another host than that */
    _Atomic int64_t first_confirmed_us; /* likewise */
};

bool writer_start(struct writer *writer, const struct cluster *cluster, struct error *error);
/* Has it stop after the write that is under way. */
void writer_stop(struct writer *writer);
/* Allowed if it was never started. */
void writer_join(struct writer *writer);
