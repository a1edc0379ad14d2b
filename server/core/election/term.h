/* The primary's term: how it begins, and how it ends in a resignation. */
#pragma once

#include "core/election/group.h"

/* The record's epoch has just grown. Begins, continues or ends this member's term. */
void term_enter_epoch(struct group *group);
/* After a restart: carries on a term that this member had not given up. */
void term_resume(struct group *group);
/* Stops renewing. The resignation follows once the service is known to take no write. */
void term_end(struct group *group, const struct resignation *farewell);
void term_renew_now(struct group *group);
/* Whether the shard is paused, or this primary has yet to see what became of its service meanwhile. */
bool term_hands_off(const struct group *group);
void term_observed(struct group *group);
void term_advance(struct group *group);
/* Whether the primary may change its record now. */
bool term_may_propose(const struct group *group);
