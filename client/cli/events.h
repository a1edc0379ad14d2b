/* Events, as other commands show them. */
#pragma once

#include "core/base/arena.h"
#include "hearsay/v1/event.pb-c.h"

/* "2027-01-02T03:04:05Z, 12 min ago" */
char *describe_when(struct arena *arena, const Hearsay__V1__Event *event);
