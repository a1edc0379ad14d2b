#include "core/calls/check_write.h"

#include "core/election/in_sync.h"
#include "core/election/lease.h"
#include "core/election/outlook.h"
#include "core/slots.h"

#include <inttypes.h>

size_t slots_covered(const struct elections *elections, instant_ms now)
{
    size_t covered = 0;
    for (size_t i = 0; i < elections->group_count; i++) {
        const struct group *group = elections->groups[i];
        if (group->shard && outlook_primary(group, now) != NOBODY)
            covered += slot_count_of(&elections->config, group->shard);
    }
    return covered;
}

bool slots_uncovered(const struct elections *elections, instant_ms now)
{
    for (size_t i = 0; i < elections->config.shard_count; i++)
        if (slot_count_of(&elections->config, &elections->config.shards[i]) > 0)
            return slots_covered(elections, now) < SLOT_COUNT;
    return false;
}

/* The replicas that stream now, and lag by no more than `lag_ms` if that is not 0. */
static uint32_t count_replicas(const struct group *group, duration_ms lag_ms)
{
    uint32_t count = 0;
    for (const struct peer *peer = group->peers; peer < group->peers + group->peer_count; peer++)
        count += peer->admitted && peer->service.linked && in_sync_replica_present(group, peer) &&
                 (lag_ms == 0 || peer->lag.ms <= lag_ms);
    return count;
}

static enum write_verdict judge(const struct elections *elections, const struct group *group, char *text,
                                size_t size)
{
    uint32_t floor = group->shard->min_replicas_to_write;
    uint32_t needed = group->committed.acks > floor ? group->committed.acks : floor;
    duration_ms max_lag_ms = group->shard->min_replicas_max_lag_ms;
    if (!lease_held(group) || !group->term.serving || group->service.run_id != group->record.run_id) {
        text_format(text, size, "%s does not hold the lease on %s",
                    group_member_name(group, group_self(group)), group->name);
        return WRITE_NO_LEASE;
    }
    if (group->term.switchover.quiescing) {
        text_format(text, size, "%s is being handed over", group->name);
        return WRITE_SWITCHING_OVER;
    }
    if (count_replicas(group, 0) < needed) {
        text_format(text, size, "%s has %" PRIu32 " of the %" PRIu32 " replicas that a write needs",
                    group->name, count_replicas(group, 0), needed);
        return WRITE_TOO_FEW_REPLICAS;
    }
    if (count_replicas(group, max_lag_ms) < needed) {
        text_format(text, size, "fewer than %" PRIu32 " replicas of %s lag by %" PRId64 " ms or less", needed,
                    group->name, max_lag_ms);
        return WRITE_REPLICAS_LAG;
    }
    if (elections->config.require_full_coverage && slots_uncovered(elections, group_now(group))) {
        text_format(text, size, "%zu slots have no primary, and require_full_coverage is set",
                    SLOT_COUNT - slots_covered(elections, group_now(group)));
        return WRITE_SLOTS_UNCOVERED;
    }
    text_format(text, size, "%s holds the lease on %s", group_member_name(group, group_self(group)),
                group->name);
    return WRITE_SAFE;
}

bool check_write(const struct elections *elections, const struct group *group, struct answer *answer)
{
    if (group->record.primary != group_self(group))
        return false;
    answer->verdict = judge(elections, group, answer->text, sizeof answer->text);
    return true;
}
