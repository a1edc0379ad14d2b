#pragma once

#include "rpc/services/services.h"

/* The shard of that name, or for "" the only one. NULL having failed the call. */
const struct shard_config *shards_find(const struct node *node, const char *name, struct rpc_call *call);
