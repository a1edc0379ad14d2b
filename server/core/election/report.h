/* Once the primary has failed, each member detaches its service and tells its siblings what it holds. */
#pragma once

#include "core/election/wire.h"

void report_receive(struct group *group, struct peer *from, const election_message *message);
/* Gives up on the primary when that is due, and keeps this member's own report true. */
void report_advance(struct group *group);
/* Sends the report when it is due. */
void report_send(struct group *group);

/* This member's own included. NULL if it has sent none for this epoch. */
const struct report *report_of(const struct group *group, member_id id);
/* Whether its sender is still there to act on it. */
bool report_live(const struct group *group, member_id id);
/* The siblings that ask to catch up from this member. */
struct id_set report_askers(const struct group *group);
/* Asks this sibling to let us catch up from it, or NOBODY. */
void report_set_source(struct group *group, member_id source);
