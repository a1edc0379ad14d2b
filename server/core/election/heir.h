/* The target's side of a switchover. The committed record has reserved the next epoch for it, and the old
 * primary's lease has passed to it, so it serves at once: with no vote, and before any fsync. */
#pragma once

#include "core/election/group.h"

void heir_advance(struct group *group);
