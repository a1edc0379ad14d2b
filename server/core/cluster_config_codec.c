/* A cluster_config as its public message. Each enum there is ours plus one, since 0 is "unspecified". */
#include "core/base/memory.h"
#include "core/slots.h"

#include <stdlib.h>
#include <string.h>

static char **encode_names(const struct name_list *list, struct arena *arena)
{
    char **names = arena_new(arena, list->count, sizeof *names);
    for (size_t i = 0; i < list->count; i++)
        names[i] = arena_text(arena, list->names[i]);
    return names;
}

static Hearsay__V1__ShardConfig *encode_shard(const struct shard_config *shard, struct arena *arena)
{
    Hearsay__V1__ShardConfig *message = arena_message(arena, &hearsay__v1__shard_config__descriptor);
    message->name = arena_text(arena, shard->name);
    message->driver = (Hearsay__V1__Driver)(shard->driver + 1);
    message->n_slots = shard->slot_range_count;
    message->slots = arena_new(arena, message->n_slots, sizeof(void *));
    for (size_t i = 0; i < message->n_slots; i++) {
        message->slots[i] = arena_message(arena, &hearsay__v1__slot_range__descriptor);
        message->slots[i]->first = shard->slot_ranges[i].first;
        message->slots[i]->last = shard->slot_ranges[i].last;
    }
    message->voter_mode = (Hearsay__V1__VoterMode)(shard->voter_mode + 1);
    message->n_voters = shard->voters.count;
    message->voters = encode_names(&shard->voters, arena);
    message->min_replicas_to_write = shard->min_replicas_to_write;
    message->min_replicas_max_lag_ms = (uint32_t)shard->min_replicas_max_lag_ms;
    message->service_timeout_ms = (uint32_t)shard->service_timeout_ms;
    message->prefer = (Hearsay__V1__Preference)(shard->prefer + 1);
    message->paused = shard->paused;
    return message;
}

Hearsay__V1__ClusterConfig *cluster_config_encode(const struct cluster_config *config, struct arena *arena)
{
    Hearsay__V1__ClusterConfig *message = arena_message(arena, &hearsay__v1__cluster_config__descriptor);
    message->node_timeout_ms = (uint32_t)config->node_timeout_ms;
    message->detector = (Hearsay__V1__Detector)(config->detector + 1);
    message->phi_threshold = config->phi_threshold;
    message->gossip_mode = (Hearsay__V1__GossipMode)(config->gossip_mode + 1);
    message->gossip_interval_ms = (uint32_t)config->gossip_interval_ms;
    message->gossip_fanout = config->gossip_fanout;
    message->election_delay_ms = (uint32_t)config->election_delay_ms;
    message->election_rank_delay_ms = (uint32_t)config->election_rank_delay_ms;
    message->require_full_coverage = config->require_full_coverage;
    message->n_voters = config->voters.count;
    message->voters = encode_names(&config->voters, arena);
    message->n_shards = config->shard_count;
    message->shards = arena_new(arena, message->n_shards, sizeof(void *));
    for (size_t i = 0; i < message->n_shards; i++)
        message->shards[i] = encode_shard(&config->shards[i], arena);
    return message;
}

/* A field of a message. 0 asks for the default, so it is within any bound. */
struct bound {
    const char *name;
    double value;
    double low;
    double high;
};

static bool within(const struct bound *bounds, size_t count, struct error *error)
{
    for (const struct bound *bound = bounds; bound < bounds + count; bound++)
        if (bound->value != 0 && !(bound->low <= bound->value && bound->value <= bound->high))
            return error_set(error, "%s is %.10g, but must be from %.10g to %.10g", bound->name, bound->value,
                             bound->low, bound->high);
    return true;
}

static duration_ms duration_or(uint32_t given, duration_ms fallback)
{
    return given ? given : fallback;
}

/* The default of each enum is its first value. */
static unsigned enum_of(unsigned given)
{
    return given ? given - 1 : 0;
}

static bool decode_voters(struct name_list *list, char *const *names, size_t count, struct error *error)
{
    if (count > LISTED_VOTERS_MAX)
        return error_set(error, "there are %zu voters, and the limit is %d", count, LISTED_VOTERS_MAX);
    for (size_t i = 0; i < count; i++) {
        if (!name_check(names[i], error))
            return error_wrap(error, "voters[%zu]", i);
        if (name_list_has(list, names[i]))
            return error_set(error, "the voter \"%s\" is listed twice", names[i]);
        name_list_add(list, names[i]);
    }
    return true;
}

static bool decode_slots(struct shard_config *shard, const Hearsay__V1__ShardConfig *message,
                         struct error *error)
{
    shard->slot_ranges = memory_new(message->n_slots, sizeof *shard->slot_ranges);
    for (size_t i = 0; i < message->n_slots; i++) {
        const Hearsay__V1__SlotRange *range = message->slots[i];
        if (range->first > range->last || range->last >= SLOT_COUNT)
            return error_set(error, "%u-%u is not a range within 0-%d", range->first, range->last,
                             SLOT_COUNT - 1);
        shard->slot_ranges[shard->slot_range_count++] =
            (struct slot_range){(uint16_t)range->first, (uint16_t)range->last};
    }
    return true;
}

static bool decode_shard(struct shard_config *shard, const Hearsay__V1__ShardConfig *message,
                         struct error *error)
{
    const struct bound bounds[] = {
        {"driver", message->driver, 1, DRIVER_APP + 1},
        {"voter_mode", message->voter_mode, 1, VOTERS_PRIMARIES + 1},
        {"prefer", message->prefer, 1, PREFER_AVAILABILITY + 1},
        {"min_replicas_to_write", message->min_replicas_to_write, 0, SHARD_MEMBERS_MAX - 1},
        {"min_replicas_max_lag_ms", message->min_replicas_max_lag_ms, 0, DURATION_MAX_MS},
        {"service_timeout_ms", message->service_timeout_ms, SERVICE_TIMEOUT_MIN_MS, DURATION_MAX_MS},
    };
    if (!within(bounds, COUNT_OF(bounds), error))
        return false;
    if (!message->driver)
        return error_set(error, "it needs a driver");
    shard->driver = enum_of(message->driver);
    shard->voter_mode =
        !message->voter_mode && message->n_voters ? VOTERS_LISTED : enum_of(message->voter_mode);
    if ((shard->voter_mode == VOTERS_LISTED) != (message->n_voters > 0))
        return error_set(error, "VOTER_MODE_LISTED needs a list of voters, and no other mode takes one");
    shard->min_replicas_to_write = message->min_replicas_to_write;
    shard->min_replicas_max_lag_ms = message->min_replicas_max_lag_ms;
    shard->service_timeout_ms = duration_or(message->service_timeout_ms, shard->service_timeout_ms);
    shard->prefer = enum_of(message->prefer);
    shard->paused = message->paused;
    return decode_voters(&shard->voters, message->voters, message->n_voters, error) &&
           decode_slots(shard, message, error);
}

static int compare_shards(const void *left, const void *right)
{
    return strcmp(((const struct shard_config *)left)->name, ((const struct shard_config *)right)->name);
}

static bool shards_are_distinct(const struct cluster_config *config, struct error *error)
{
    struct slot_claims *claims = memory_new(1, sizeof *claims);
    bool distinct = true;
    for (size_t i = 0; distinct && i < config->shard_count; i++) {
        const struct shard_config *shard = &config->shards[i];
        uint16_t slot = 0;
        const struct shard_config *other = slot_claim(claims, shard, &slot);
        if (i > 0 && compare_shards(shard - 1, shard) == 0)
            distinct = error_set(error, "the shard \"%s\" is listed twice", shard->name);
        else if (other)
            distinct = error_set(error, "slot %u is given to both %s and %s", slot, other->name, shard->name);
    }
    free(claims);
    return distinct;
}

static bool decode_shards(struct cluster_config *config, const Hearsay__V1__ClusterConfig *message,
                          struct error *error)
{
    if (message->n_shards > SHARDS_MAX)
        return error_set(error, "there are %zu shards, and the limit is %d", message->n_shards, SHARDS_MAX);
    config->shards = memory_new(message->n_shards, sizeof *config->shards);
    for (size_t i = 0; i < message->n_shards; i++) {
        if (!shard_name_check(message->shards[i]->name, error))
            return error_wrap(error, "shards[%zu]", i);
        struct shard_config *shard = &config->shards[config->shard_count++];
        shard_config_init(shard, message->shards[i]->name);
        if (!decode_shard(shard, message->shards[i], error))
            return error_wrap(error, "shard %s", shard->name);
    }
    qsort(config->shards, config->shard_count, sizeof *config->shards, compare_shards);
    return shards_are_distinct(config, error);
}

static bool decode_numbers(struct cluster_config *config, const Hearsay__V1__ClusterConfig *message,
                           struct error *error)
{
    const struct bound bounds[] = {
        {"node_timeout_ms", message->node_timeout_ms, NODE_TIMEOUT_MIN_MS, DURATION_MAX_MS},
        {"detector", message->detector, 1, DETECTOR_PHI + 1},
        {"phi_threshold", message->phi_threshold, PHI_THRESHOLD_MIN, PHI_THRESHOLD_MAX},
        {"gossip_mode", message->gossip_mode, 1, GOSSIP_SAMPLE + 1},
        {"gossip_interval_ms", message->gossip_interval_ms, GOSSIP_INTERVAL_MIN_MS, DURATION_MAX_MS},
        {"gossip_fanout", message->gossip_fanout, 1, GOSSIP_FANOUT_MAX},
        {"election_delay_ms", message->election_delay_ms, 1, DURATION_MAX_MS},
        {"election_rank_delay_ms", message->election_rank_delay_ms, 1, DURATION_MAX_MS},
    };
    config->node_timeout_ms = duration_or(message->node_timeout_ms, config->node_timeout_ms);
    config->detector = enum_of(message->detector);
    config->phi_threshold = message->phi_threshold != 0 ? message->phi_threshold : config->phi_threshold;
    config->gossip_mode = enum_of(message->gossip_mode);
    config->gossip_interval_ms = duration_or(message->gossip_interval_ms, config->gossip_interval_ms);
    config->gossip_fanout = message->gossip_fanout ? message->gossip_fanout : config->gossip_fanout;
    config->election_delay_ms = duration_or(message->election_delay_ms, config->election_delay_ms);
    config->election_rank_delay_ms =
        duration_or(message->election_rank_delay_ms, config->election_rank_delay_ms);
    config->require_full_coverage = message->require_full_coverage;
    return within(bounds, COUNT_OF(bounds), error);
}

static struct bytes pack_sorted(const struct cluster_config *config, struct arena *arena)
{
    struct cluster_config sorted;
    cluster_config_copy_sorted(&sorted, config);
    struct bytes packed = arena_pack(arena, &cluster_config_encode(&sorted, arena)->base);
    cluster_config_fini(&sorted);
    return packed;
}

bool cluster_config_equal(const struct cluster_config *one, const struct cluster_config *other)
{
    struct arena arena = {};
    struct bytes first = pack_sorted(one, &arena);
    struct bytes second = pack_sorted(other, &arena);
    bool equal = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    arena_fini(&arena);
    return equal;
}

bool cluster_config_fits(const struct cluster_config *config, struct error *error)
{
    struct arena arena = {};
    size_t size = protobuf_c_message_get_packed_size(&cluster_config_encode(config, &arena)->base);
    arena_fini(&arena);
    /* Pausing adds two bytes to a shard, and may lengthen its length by one. It must always fit. */
    for (size_t i = 0; i < config->shard_count; i++)
        size += config->shards[i].paused ? 0 : 3;
    if (size > CLUSTER_CONFIG_SIZE_MAX)
        return error_set(error,
                         "the cluster-wide settings take %zu bytes, and the limit is %d; use fewer shards or "
                         "slot ranges, or shorter names",
                         size, CLUSTER_CONFIG_SIZE_MAX);
    return true;
}

bool cluster_config_decode(struct cluster_config *config, const Hearsay__V1__ClusterConfig *message,
                           struct error *error)
{
    cluster_config_init(config);
    if (decode_numbers(config, message, error) &&
        decode_voters(&config->voters, message->voters, message->n_voters, error) &&
        decode_shards(config, message, error) && cluster_config_fits(config, error))
        return true;
    cluster_config_fini(config);
    return false;
}
