#include "faults.h"

static void heal(struct storm *storm, struct fault *fault)
{
    if (!fault->active)
        return;
    fault->active = false;
    if (!fault->kind->heal)
        return;
    rig_trace(storm->rig, fault->host, "HEAL  %s", fault->kind->name);
    fault->kind->heal(storm, fault);
}

static void heal_later(void *context, uint64_t index)
{
    struct storm *storm = context;
    heal(storm, &storm->faults[index]);
}

static const struct fault_kind *pick_kind(struct storm *storm)
{
    for (;;) {
        size_t index = rng_below(storm->rig->rng, fault_kind_count);
        if (storm->enabled >> index & 1)
            return &fault_kinds[index];
    }
}

/* From an instant to several timeouts, and often about one, where the races are. */
static world_us pick_duration(struct rig *rig)
{
    world_us timeout = rig_timeout(rig);
    switch (rng_below(rig->rng, 4)) {
    case 0:
        return rng_between(rig->rng, 1, timeout >> rng_below(rig->rng, 10));
    case 1:
        return rng_between(rig->rng, 3 * timeout / 4, 5 * timeout / 4);
    default:
        return rng_between(rig->rng, timeout / 2, 4 * timeout);
    }
}

static void strike_again(void *context, uint64_t index);

static void strike(struct storm *storm, struct fault fault)
{
    struct rig *rig = storm->rig;
    if (storm->over || storm->count == STORM_FAULTS_MAX)
        return;
    size_t index = storm->count++;
    world_us duration = pick_duration(rig);
    fault.active = true;
    storm->faults[index] = fault;
    rig_trace(rig, fault.host, "FAULT %s (other %s, choice %#x)", fault.kind->name,
              rig->hosts[fault.other].name, (unsigned)(fault.choice & 0xffff));
    fault.kind->strike(storm, &storm->faults[index]);
    world_after(rig->world, duration, heal_later, storm, index);
    /* It flaps. */
    if (rng_chance(rig->rng, 0.15))
        world_after(rig->world, duration + pick_duration(rig) / 4, strike_again, storm, index);
}

static void strike_again(void *context, uint64_t index)
{
    struct storm *storm = context;
    strike(storm, storm->faults[index]);
}

static void strike_with(struct storm *storm, const struct fault_kind *kind, size_t host)
{
    struct rig *rig = storm->rig;
    struct fault fault = {.kind = kind, .host = host};
    fault.other = rng_below(rig->rng, rig->host_count);
    fault.choice = rng_next(rig->rng);
    if (kind->needs_server && rig->hosts[host].shard == NO_HOST)
        fault.host = rng_below(rig->rng, rig->plan.members_per_shard);
    strike(storm, fault);
}

static void strike_host(void *context, uint64_t host)
{
    strike_with(context, pick_kind(context), host);
}

static void strike_suddenly(void *context, uint64_t host)
{
    struct storm *storm = context;
    strike_with(storm, &fault_kinds[rng_below(storm->rig->rng, SUDDEN_FAULT_KINDS)], host);
}

static size_t pick_host(struct rig *rig)
{
    size_t primary = rig->shards[rng_below(rig->rng, rig->plan.shard_count)].epoch_holder;
    return primary != NO_HOST && rng_chance(rig->rng, 0.4) ? primary : rng_below(rig->rng, rig->host_count);
}

static void strike_at_random(void *context, uint64_t)
{
    struct storm *storm = context;
    if (storm->over)
        return;
    strike_host(storm, pick_host(storm->rig));
    world_after(storm->rig->world, rng_between(storm->rig->rng, 1, 2 * storm->gap), strike_at_random, storm,
                0);
}

/* A handover is over in one hop, and goes wrong only if several things do within it. */
static void waylay(struct storm *storm, size_t host, const struct journal_entry *entry)
{
    struct rig *rig = storm->rig;
    size_t heir = rig->shards[rig->hosts[host].shard].successor;
    storm->waylays = entry->kind != JOURNAL_RESIGNED;
    if (heir == NO_HOST)
        return;
    if (entry->kind == JOURNAL_SWITCHOVER_STARTED) {
        strike_with(storm, &fault_kinds[FAULT_CUT_LINK], host);
        return;
    }
    world_after(rig->world, 0, strike_suddenly, storm, heir);
    world_after(rig->world, rng_between(rig->rng, 0, 2 * rig->latency), strike_suddenly, storm, host);
}

/* An election is over in milliseconds, so faults at random times would seldom land inside one. */
static void ambush(void *context, size_t host, const struct journal_entry *entry)
{
    struct storm *storm = context;
    struct rig *rig = storm->rig;
    if (storm->waylays && rig->hosts[host].shard != NO_HOST &&
        (entry->kind == JOURNAL_SWITCHOVER_STARTED || entry->kind == JOURNAL_RESIGNED))
        waylay(storm, host, entry);
    if (storm->over || (!entry->shard[0] && entry->kind != JOURNAL_CONFIG_CHANGED) ||
        entry->kind == JOURNAL_PRIMARY_CHANGED || !rng_chance(rig->rng, storm->ambush))
        return;
    world_us delay = rng_between(rig->rng, 0, (world_us)20000 >> rng_below(rig->rng, 10));
    world_after(rig->world, delay, strike_host, storm, rng_chance(rig->rng, 0.6) ? host : pick_host(rig));
}

void storm_begin(struct storm *storm, struct rig *rig)
{
    static const double ambushes[] = {0, 0.05, 0.15, 0.3};
    *storm = (struct storm){.rig = rig, .wiped = NO_HOST};
    storm->gap = rig_timeout(rig) * 2 >> rng_below(rig->rng, 3);
    storm->ambush = ambushes[rng_below(rig->rng, COUNT_OF(ambushes))];
    for (uint64_t kinds = 2 + rng_below(rig->rng, 10); kinds > 0; kinds--)
        storm->enabled |= (uint64_t)1 << rng_below(rig->rng, fault_kind_count);
    rig->witness = ambush;
    rig->witness_context = storm;
    strike_at_random(storm, 0);
}

void storm_end(struct storm *storm)
{
    storm->over = true;
    for (size_t i = 0; i < storm->count; i++)
        heal(storm, &storm->faults[i]);
}
