/* The primary's side of a switchover. It names the target as heir in its record, stops writes, waits until
 * the heir has them all, fences, and hands it the rest of the lease. */
#pragma once

#include "core/election/wire.h"

/* Starts or joins one, unless it must wait. Any code but OUTCOME_DONE refuses it, and `text` says why. */
enum outcome_code switchover_request(struct group *group, const call_message *call, char *text, size_t size);
void switchover_advance(struct group *group);
/* Whether the member should look at its position at once, and tell it as it moves. */
bool switchover_awaits_position(const struct group *group, member_id id);
