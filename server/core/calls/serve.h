/* The member that can carry out a call does so here. Calls are repeated, so serving one twice is harmless. */
#pragma once

#include "core/election/elections.h"

struct answer {
    enum outcome_code code;
    enum write_verdict verdict;
    char text[TEXT_SIZE];
};

/* False if there is nothing to say: the call is under way, or is not for this member. */
bool serve_call(struct elections *elections, const call_message *call, struct answer *answer);
