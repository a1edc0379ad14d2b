/* The event history, for the replies of other calls. */
#pragma once

#include "core/base/arena.h"
#include "hearsay/v1/event.pb-c.h"
#include "hub/hub.h"

/* The latest change of primary in `shard`, or in any shard if that is "". NULL if the history has none, or
 * if its shard has had an election since, as one that this member was down for. */
Hearsay__V1__Event *events_last_change(const struct hub *hub, const char *shard, instant_ms now,
                                       struct arena *arena);
