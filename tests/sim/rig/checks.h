/* The promises, checked against what the model knows to be true and not what any node believes. */
#pragma once

#include "rig.h"

/* 1. At most one member holds a shard's lease at any instant, and epochs only grow. */
void check_order(struct rig *rig, size_t host, const struct order *order);
void check_vote(struct rig *rig, size_t host, member_id to, const bus_message *message);
void check_resignation(struct rig *rig, size_t host, bool switchover);
void check_view(struct rig *rig, size_t host, const char *shard);

/* 2. A running sidecar keeps a responsive server writable only while it holds the lease. */
void check_writable(struct rig *rig, size_t host);

/* 2 and 3. A deposed primary confirms nothing, and a failover loses nothing confirmed. */
void check_confirmation(struct rig *rig, size_t host, struct write write);
void check_promotion(struct rig *rig, size_t host);
/* It has won with no proof that it has every confirmed write. */
void check_unproved_winner(struct rig *rig, size_t host, uint64_t epoch);
/* A server has restarted with less. What no server holds any more was not lost by Hearsay. */
void check_data_lost(struct rig *rig, size_t shard);

/* 4. No empty, stale or foreign server replaces data. */
void check_overwrite(struct rig *rig, size_t host, size_t source);
