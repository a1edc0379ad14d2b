/* What a member tells the whole cluster of its group, by gossip, and what it makes of what others tell.
 * Safety rests on none of it. */
#pragma once

#include "core/election/wire.h"

void notice_receive(struct group *group, member_id from, const notice_message *notice);
void notice_forget(struct group *group, member_id from);
/* Posts this member's notice, and announces a change of the view, if either is news. */
void notice_advance(struct group *group);
/* What is wrong with this member's service or its data, or "". */
const char *notice_service_problem(const struct group *group);
