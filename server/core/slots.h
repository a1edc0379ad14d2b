/* The routing map from keys to shards. Hearsay moves no keys. */
#pragma once

#include "core/cluster_config.h"

/* As Redis Cluster hashes it: CRC16 of the key, or of its {hash tag}. */
uint16_t slot_of_key(struct bytes key);
/* NULL if no shard has the slot. When no shard lists any slots, a lone shard has them all. */
const struct shard_config *slot_owner(const struct cluster_config *config, uint16_t slot);
/* How many slots slot_owner() gives to `shard`. */
size_t slot_count_of(const struct cluster_config *config, const struct shard_config *shard);

/* Finds overlaps. Starts zeroed. */
struct slot_claims {
    const struct shard_config *owners[SLOT_COUNT];
};

/* NULL, or the shard (it may be this one) that had already claimed the slot `taken`. */
const struct shard_config *slot_claim(struct slot_claims *claims, const struct shard_config *shard,
                                      uint16_t *taken);
