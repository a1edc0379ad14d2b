#include "core/slots.h"

#include <string.h>

/* CRC-16/XMODEM, a byte at a time. */
static uint16_t crc16(struct bytes input)
{
    unsigned crc = 0;
    for (size_t i = 0; i < input.size; i++) {
        unsigned mixed = (crc >> 8 ^ input.data[i]) & 0xff;
        mixed ^= mixed >> 4;
        crc = crc << 8 ^ mixed << 12 ^ mixed << 5 ^ mixed;
    }
    return (uint16_t)crc;
}

/* What lies between the first '{' and the next '}', unless that is nothing. */
static struct bytes hashed_part(struct bytes key)
{
    const uint8_t *open = key.size ? memchr(key.data, '{', key.size) : nullptr;
    if (!open)
        return key;
    const uint8_t *tag = open + 1;
    const uint8_t *close = memchr(tag, '}', key.size - (size_t)(tag - key.data));
    return close && close > tag ? (struct bytes){tag, (size_t)(close - tag)} : key;
}

uint16_t slot_of_key(struct bytes key)
{
    return crc16(hashed_part(key)) % SLOT_COUNT;
}

static bool lone_shard_has_all(const struct cluster_config *config)
{
    return config->shard_count == 1 && config->shards[0].slot_range_count == 0;
}

static bool lists_slot(const struct shard_config *shard, uint16_t slot)
{
    for (size_t i = 0; i < shard->slot_range_count; i++)
        if (shard->slot_ranges[i].first <= slot && slot <= shard->slot_ranges[i].last)
            return true;
    return false;
}

const struct shard_config *slot_owner(const struct cluster_config *config, uint16_t slot)
{
    if (lone_shard_has_all(config))
        return &config->shards[0];
    for (size_t i = 0; i < config->shard_count; i++)
        if (lists_slot(&config->shards[i], slot))
            return &config->shards[i];
    return nullptr;
}

size_t slot_count_of(const struct cluster_config *config, const struct shard_config *shard)
{
    if (lone_shard_has_all(config))
        return SLOT_COUNT;
    size_t count = 0;
    for (size_t i = 0; i < shard->slot_range_count; i++)
        count += (size_t)(shard->slot_ranges[i].last - shard->slot_ranges[i].first) + 1;
    return count;
}

const struct shard_config *slot_claim(struct slot_claims *claims, const struct shard_config *shard,
                                      uint16_t *taken)
{
    for (size_t i = 0; i < shard->slot_range_count; i++) {
        for (uint16_t slot = shard->slot_ranges[i].first; slot <= shard->slot_ranges[i].last; slot++) {
            if (claims->owners[slot]) {
                *taken = slot;
                return claims->owners[slot];
            }
            claims->owners[slot] = shard;
        }
    }
    return nullptr;
}
