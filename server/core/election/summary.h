/* Keeps the account of an election that operators read: who ranked how, who voted, how long it took. */
#pragma once

#include "core/election/choice.h"

void summary_choosing(struct group *group, const struct choice *choice);
/* Before the winner's record replaces the old one. */
void summary_won(struct group *group);
void summary_inherited(struct group *group, uint64_t epoch);
void summary_committed(struct group *group);
void summary_promoted(struct group *group);
/* Takes another member's account, if it tells of a later election or a later stage. */
void summary_merge(struct group *group, const struct summary *other);
