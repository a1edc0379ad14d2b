#include "rpc/services/reply_cache.h"

bool reply_cache_serve(struct reply_cache *cache, struct rpc_call *call, instant_ms now)
{
    if (!cache->packet || now > cache->fresh_until)
        return false;
    rpc_send_packet(call, cache->packet);
    rpc_finish(call);
    return true;
}

void reply_cache_fill(struct reply_cache *cache, struct rpc_call *call, const ProtobufCMessage *reply,
                      instant_ms fresh_until)
{
    reply_cache_drop(cache);
    *cache = (struct reply_cache){rpc_pack(reply), fresh_until};
    reply_cache_serve(cache, call, fresh_until);
}

void reply_cache_drop(struct reply_cache *cache)
{
    rpc_packet_release(cache->packet);
    cache->packet = nullptr;
}
