/* Works out what this member's service should be, and tells the driver whenever that changes. */
#pragma once

#include "core/election/group.h"

void orders_observe(struct group *group, const struct observation *observation);
void orders_advance(struct group *group);

/* Whether the order in force is for this role, and the last observation shows it carried out. */
bool orders_obeyed(const struct group *group, enum role role);
/* Whether its history is one that the record's primary gave it. All the histories of one run of a primary
 * lie on one line, even those that no record has caught up with. */
bool orders_history_followed(const struct group *group);
struct service_status orders_service_status(const struct group *group);
/* Whether the service holds data that is not this shard's, and so must be left as it is. */
bool orders_service_foreign(const struct group *group);
