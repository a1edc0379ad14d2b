/* The view as the API's messages. They are made in `arena`, and borrow the view's strings. */
#pragma once

#include "core/command.h"
#include "core/view.h"
#include "hearsay/v1/election.pb-c.h"
#include "hearsay/v1/membership.pb-c.h"

Hearsay__V1__Health encode_health(enum health health);
Hearsay__V1__Member *encode_member(const struct node *node, const struct member *member, instant_ms now,
                                   struct arena *arena);
/* NULL if there is no such shard. */
Hearsay__V1__Shard *encode_shard(const struct node *node, const char *name, instant_ms now,
                                 struct arena *arena);
/* NULL if there is no such shard. */
Hearsay__V1__GetElectionStatusResponse *encode_election(const struct node *node, const char *shard,
                                                        instant_ms now, struct arena *arena);
Hearsay__V1__WriteVerdict encode_verdict(enum write_verdict verdict);
