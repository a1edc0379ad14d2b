/* Runs one group: hands each message to its rule, and applies all the rules in order. */
#pragma once

#include "core/election/wire.h"

/* Once what was stored has been restored. */
void group_start(struct group *group);
void group_receive(struct group *group, const struct sender *from, const election_message *message);
/* Sets `due` anew. */
void group_advance(struct group *group);
/* Gossip has news of this member. */
void group_member_changed(struct group *group, member_id id);
