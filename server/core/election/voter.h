/* Grants or refuses votes. */
#pragma once

#include "core/election/wire.h"

void voter_receive_request(struct group *group, member_id candidate, const election_message *message);
/* Sends a vote once it is stored. */
void voter_advance(struct group *group);
/* Gives this member's one vote in `epoch`. */
void voter_cast(struct group *group, uint64_t epoch, member_id candidate);
