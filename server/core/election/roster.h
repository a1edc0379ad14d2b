/* Who a group's members and voters should be, and the primary's steps toward that. */
#pragma once

#include "core/election/group.h"

/* Works out the wanted members and voters, if they may have changed. Before the first record, they are its
 * draft. */
void roster_refresh(struct group *group);
/* It is about to leave. Its vote may be needed to drop it, so that must happen first. */
void roster_release(struct group *group, member_id id);
/* Proposes the next change of members, voters or lease length. */
void roster_advance(struct group *group);
