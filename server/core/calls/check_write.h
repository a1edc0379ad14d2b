/* The primary's answer to whether a write is safe now. */
#pragma once

#include "core/calls/serve.h"

/* False if this member is not the primary. */
bool check_write(const struct elections *elections, const struct group *group, struct answer *answer);
/* How many slots have a primary. */
size_t slots_covered(const struct elections *elections, instant_ms now);
/* Whether some slot lacks one. A cluster in which no shard has slots has nothing to cover. */
bool slots_uncovered(const struct elections *elections, instant_ms now);
