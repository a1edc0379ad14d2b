/* A packed reply that serves many callers. Its owner drops it at each update that could change it. */
#pragma once

#include "rpc/rpc.h"

/* Starts zeroed. */
struct reply_cache {
    struct rpc_packet *packet;
    instant_ms fresh_until;
};

/* Answers the call, unless there is nothing fresh to answer it with. */
bool reply_cache_serve(struct reply_cache *cache, struct rpc_call *call, instant_ms now);
/* Answers the call with `reply`, which then serves others up to and including `fresh_until`. A reply that
 * names a primary depends on the time, so it is fresh only for the instant that it was read at. */
void reply_cache_fill(struct reply_cache *cache, struct rpc_call *call, const ProtobufCMessage *reply,
                      instant_ms fresh_until);
void reply_cache_drop(struct reply_cache *cache);
