/* The primary keeps its record's in-sync set in step with its replicas. The record never claims more than
 * the service enforces: it is weakened before the guard, and strengthened only after the guard is in force
 * and enough replicas hold all that was written until then. */
#pragma once

#include "core/election/wire.h"

/* Remembers the primary's own position, against which lag is measured. */
void in_sync_sample(struct group *group);
void in_sync_note_replica(struct group *group, struct peer *peer, const service_message *status);
void in_sync_advance(struct group *group);

/* The guard that keeps true the committed record, the pending one, and the one being prepared. */
void in_sync_guard(const struct group *group, struct intent *intent);
/* Whether the primary would gain by hearing its replicas' positions at once. */
bool in_sync_awaits_barrier(const struct group *group);
/* Whether its sidecar answers, and its service runs and may hold this shard's data. */
bool in_sync_replica_present(const struct group *group, const struct peer *peer);
