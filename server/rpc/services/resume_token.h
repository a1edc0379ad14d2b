/* A place in a stream, as text that clients hand back. */
#pragma once

#include "rpc/rpc.h"

struct resume_token {
    uint64_t source; /* whose numbering `position` is in */
    uint64_t position;
    uint64_t unix_us; /* for another source to go by, or 0 */
};

char *resume_token_write(const struct resume_token *token, struct arena *arena);
/* "" reads as zeros. Fails the call if the text is no token. */
bool resume_token_read(struct resume_token *token, const char *text, struct rpc_call *call);
