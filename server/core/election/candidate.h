/* Stands for election, counts the votes, and makes the winner's first record. */
#pragma once

#include "core/election/wire.h"

void candidate_receive_vote(struct group *group, struct peer *from, const vote_message *vote);
void candidate_advance(struct group *group);
/* How a voter has answered this member's candidacy. */
enum refusal candidate_vote_of(const struct group *group, member_id voter);
