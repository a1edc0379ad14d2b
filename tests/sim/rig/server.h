/* The model of a replicated server. It has Redis's habits: it starts writable and unguarded, a promotion
 * forks its history, and a replica that cannot continue is overwritten. */
#pragma once

#include "rig.h"

enum restart {
    RESTART_EMPTY,
    RESTART_FROM_SNAPSHOT,
    RESTART_INTACT
};

bool server_holds(const struct rig *rig, struct write end, struct write write);
struct position server_position(const struct rig *rig, const struct server *server);
bool server_takes_writes(const struct server *server);

void server_start(struct rig *rig, size_t host, enum restart restart);
void server_crash(struct rig *rig, size_t host);
void server_freeze(struct rig *rig, size_t host, bool frozen);
/* Gives it this much data of a history of its own. */
void server_fill(struct rig *rig, size_t host, uint64_t length);
void server_obey(struct rig *rig, size_t host, const struct order *order);
/* Clients write to every server that lets them; replicas copy and acknowledge; writes are confirmed. */
void servers_tick(struct rig *rig);
