/* What the members' reports prove about where the confirmed writes are. */
#pragma once

#include "core/election/group.h"

/* Whether a server at this position is proved to hold every confirmed write. */
bool evidence_suffices(const struct group *group, const struct position *position);
/* Whether it has all that a primary that was fenced, and has resigned, ever acknowledged. */
bool evidence_has_final_position(const struct group *group, const struct position *position);
/* Why its data cannot be trusted to be this shard's latest, or OBSTACLE_NONE. */
enum obstacle evidence_obstacle(const struct group *group, member_id id);
/* The in-sync replicas whose word is missing. */
struct id_set evidence_missing(const struct group *group);
