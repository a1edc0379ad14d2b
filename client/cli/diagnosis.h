/* What a status reply means for the operator. */
#pragma once

#include "core/base/arena.h"

#include <hearsay/client.h>

struct trouble {
    struct trouble *next;
    bool grave; /* writes have stopped, or this member cannot tell */
    const char *what;
    const char *remedy; /* NULL if `what` holds it */
};

/* In `arena`, the gravest first. NULL if all is well. */
struct trouble *diagnose(const Hearsay__V1__GetStatusResponse *status, struct arena *arena);
/* Of the cluster, and in force. */
bool is_voter(const Hearsay__V1__GetStatusResponse *status, const char *name);
