/* The leader of the configuration's group serves `config apply`, `pause` and `resume`. */
#pragma once

#include "core/calls/serve.h"

/* False if the change is proposed, must wait, or is not for this member. The caller sees it commit.
 * True with OUTCOME_DONE if there is nothing to change. */
bool reconfigure(struct elections *elections, const call_message *call, struct answer *answer);
