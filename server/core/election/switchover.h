/* The primary hands over: it stops writes, waits until the target has them all, fences, and resigns. */
#pragma once

#include "core/election/wire.h"

/* Starts or joins one, unless it must wait. Any code but OUTCOME_DONE refuses it, and `text` says why. */
enum outcome_code switchover_request(struct group *group, const call_message *call, char *text, size_t size);
void switchover_advance(struct group *group);
