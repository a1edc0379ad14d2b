/* The primary's side of the lease: it renews, and counts promises into a lease and a committed record. */
#pragma once

#include "core/election/wire.h"

void lease_receive_acknowledgement(struct group *group, struct peer *from, const election_message *message);
/* Extends the lease and commits the record, as far as the promises allow. */
void lease_count_promises(struct group *group);
/* Sends the renewal, when one is due. */
void lease_advance(struct group *group);
/* Sends one now, to that member alone. */
void lease_prompt(struct group *group, member_id id);

/* The end of the lease as the heir must count it, on its own clock. */
struct foreign_instant lease_expiry_for(const struct group *group, const struct peer *heir);
/* The primary holds the lease until then. */
void lease_take(struct group *group, instant_ms expiry);

/* When the primary must start to fence, so as to finish before its lease runs out. */
instant_ms lease_fence_at(const struct group *group);
bool lease_held(const struct group *group);
/* Whether the sidecar has just restarted, and is giving the first renewal time to be answered. */
bool lease_in_grace(const struct group *group);
/* Whether a majority of the committed voters backs the whole of the lease, not only the members. */
bool lease_backed_by_voters(const struct group *group);
/* How many of them hold a promise now. */
size_t lease_promises_among(const struct group *group, const struct id_set *set);
