/* `recover`: the operator declares that whoever cannot be reached is gone for good. */
#pragma once

#include "core/calls/serve.h"

/* False if it is not for this member to do, or it cannot tell yet who is gone. */
bool recover(struct group *group, struct answer *answer);
/* Whether the shard has members that only its primary could admit, and that primary will never return. */
bool recover_stranded(const struct group *group);
