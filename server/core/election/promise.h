/* A voter's or member's side of the lease: it promises the primary to elect nobody else, and says so when
 * the renewals stop. */
#pragma once

#include "core/election/wire.h"

void promise_receive_renewal(struct group *group, const struct sender *from, const election_message *message);
void promise_receive_lapse(struct group *group, struct peer *from, const election_message *message);
void promise_advance(struct group *group);

/* For a member that has just restarted, and so has forgotten when it last promised. */
void promise_assume_longest(struct group *group);
/* Promises the record's primary `lease_ms` from now. */
void promise_make(struct group *group, duration_ms lease_ms);
bool promise_binds(const struct group *group, member_id candidate);
/* Whether this member's own promise is over and it hears no primary. */
bool promise_lapsed(const struct group *group);
/* The voters, this member among them, that say the same. A majority of them is the primary's FAIL. */
struct id_set promise_lapsed_voters(const struct group *group);
bool promise_majority_lapsed(const struct group *group);
