/* The load in this member's profile: the machine's five-minute load average for each processor. Every change
 * is gossiped to every member, so it changes seldom. */
#pragma once

#include "core/base/types.h"

/* Replaces `load` if it is far enough off, and says whether it did. */
bool load_update(double *load);
/* Scattered, so that members that started together do not all speak at once. */
duration_ms load_next_sample(void);
