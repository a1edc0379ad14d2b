#include "rig.h"

#include "checks.h"
#include "core/base/memory.h"
#include "core/view.h"
#include "driver.h"
#include "server.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TICKS_PER_TIMEOUT = 100
};

world_us rig_timeout(const struct rig *rig)
{
    return rig->plan.timeout_ms * WORLD_MS;
}

struct rig_link *rig_link(const struct rig *rig, size_t from, size_t to)
{
    return &rig->links[from * rig->host_count + to];
}

void rig_trace(const struct rig *rig, size_t host, const char *format, ...)
{
    if (!rig->plan.trace)
        return;
    char text[2 * TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%10.3f ms  %-3s %s\n", (double)world_now(rig->world) / WORLD_MS,
           host == NO_HOST ? "" : rig->hosts[host].name, text);
}

void rig_violation(struct rig *rig, size_t host, const char *format, ...)
{
    if (rig->violation[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(rig->violation, sizeof rig->violation, format, arguments);
    va_end(arguments);
    rig_trace(rig, host, "VIOLATION %s", rig->violation);
}

static void setup(void *context, size_t index, struct node_setup *setup)
{
    const struct rig *rig = context;
    const struct rig_host *host = &rig->hosts[index];
    setup->profile = (struct profile){.name = host->name,
                                      .bus = host->bus,
                                      .grpc = "",
                                      .sentinel = "",
                                      .shard = rig->listed[index].shard,
                                      .service = host->shard == NO_HOST ? "" : host->service,
                                      .zone = "",
                                      .rack = "",
                                      .schema = "",
                                      .priority = host->priority};
    struct listed_member *others = rig->listed + rig->host_count;
    for (size_t i = 0; i < rig->host_count; i++)
        if (i != index)
            others[setup->listed_count++] = rig->listed[i];
    setup->listed = others;
    setup->config = &rig->config;
}

static struct fate carry(void *context, size_t from, size_t to, const bus_message *)
{
    struct rig *rig = context;
    const struct rig_link *link = rig_link(rig, from, to);
    struct fate fate = {};
    if (link->bus_cut || (rig->loss > 0 && rng_chance(rig->rng, rig->loss)))
        return fate;
    fate.copies = rig->duplication > 0 && rng_chance(rig->rng, rig->duplication) ? 2 : 1;
    fate.delays[0] = rig->latency + link->delay + rng_between(rig->rng, 0, rig->jitter);
    /* A copy can be so late that it lands in another election. */
    if (fate.copies == 2)
        fate.delays[1] = rng_between(rig->rng, rig->latency, 3 * rig_timeout(rig));
    return fate;
}

static struct write_fate write_to_disk(void *context, size_t index, const char *)
{
    struct rig *rig = context;
    const struct rig_host *host = &rig->hosts[index];
    return (struct write_fate){rng_between(rig->rng, 200, 600 + host->disk_delay),
                               host->disk_fails ? "no space left on device" : nullptr};
}

static void take_order(struct rig *rig, size_t host, const struct order *order)
{
    if (order->serial != rig->hosts[host].driver.order.serial)
        rig_trace(rig, host, "order: %s, run %" PRIu64 ", acks %" PRIu32 " of %zu %s", role_name(order->role),
                  order->run_id, order->guard.acks, order->guard.count, order->upstream.name);
    check_order(rig, host, order);
    driver_order(rig, host, order);
}

static void take_outcome(struct rig *rig, size_t host, const struct outcome *outcome)
{
    rig_trace(rig, host, "outcome %d: %s", (int)outcome->code, outcome->text);
    rig->answered_command = outcome->id;
    rig->outcome = outcome->code;
    rig->verdict = outcome->verdict;
    text_copy(rig->outcome_text, sizeof rig->outcome_text, outcome->text);
    if (rig->hosts[host].shutdown_command == outcome->id)
        world_crash(rig->world, host);
}

static void take_entry(struct rig *rig, size_t host, const struct journal_entry *entry)
{
    if (entry->kind != JOURNAL_MEMBER_JOINED)
        rig_trace(rig, host, "%s", entry->text);
    for (size_t i = 0; entry->kind == JOURNAL_SWITCHOVER_STARTED && i < rig->host_count; i++)
        if (strcmp(rig->hosts[i].name, entry->member) == 0)
            rig->shards[rig->hosts[host].shard].successor = i;
    if (entry->kind == JOURNAL_RESIGNED)
        check_resignation(rig, host, strstr(entry->text, cause_name(CAUSE_SWITCHOVER)) != nullptr);
    if (entry->kind == JOURNAL_ELECTED && strstr(entry->text, "no proof"))
        check_unproved_winner(rig, host, entry->epoch);
    if (rig->witness)
        rig->witness(rig->witness_context, host, entry);
}

static void take_effect(void *context, size_t index, const struct effect *effect)
{
    struct rig *rig = context;
    struct rig_host *host = &rig->hosts[index];
    bool crashes = host->crash_countdown == 1;
    if (host->crash_countdown)
        host->crash_countdown--;
    if (crashes) {
        rig_trace(rig, index, "FAULT sidecar crashes between two effects");
        world_crash(rig->world, index);
    } else if (effect->kind == EFFECT_SEND) {
        check_vote(rig, index, effect->send.to, effect->send.message);
    } else if (effect->kind == EFFECT_ORDER) {
        take_order(rig, index, effect->order);
    } else if (effect->kind == EFFECT_OUTCOME) {
        take_outcome(rig, index, effect->outcome);
    } else if (effect->kind == EFFECT_JOURNAL) {
        take_entry(rig, index, effect->journal);
    } else if (effect->kind == EFFECT_CHANGE && effect->change.kind == CHANGE_SHARD) {
        host->view_changed = true;
    }
}

static void stepped(void *context, size_t host, const struct node_event *)
{
    struct rig *rig = context;
    if (rig->hosts[host].view_changed)
        check_view(rig, host, rig->shards[0].name);
    rig->hosts[host].view_changed = false;
}

static void tick(void *context, uint64_t)
{
    struct rig *rig = context;
    servers_tick(rig);
    world_after(rig->world, rng_between(rig->rng, 1, 2 * rig_timeout(rig) / TICKS_PER_TIMEOUT), tick, rig, 0);
}

static void configure(struct rig *rig)
{
    const struct rig_plan *plan = &rig->plan;
    struct cluster_config *config = &rig->config;
    cluster_config_init(config);
    config->node_timeout_ms = config->gossip_interval_ms = config->election_rank_delay_ms = plan->timeout_ms;
    config->election_delay_ms = plan->timeout_ms / 2;
    for (size_t i = 0; plan->voters[i]; i++)
        if (plan->voters[i] == 'v')
            name_list_add(&config->voters, rig->hosts[i].name);
    config->shard_count = plan->shard_count;
    config->shards = memory_new(plan->shard_count, sizeof *config->shards);
    for (size_t i = 0; i < plan->shard_count; i++) {
        struct shard_config *shard = &config->shards[i];
        shard_config_init(shard, rig->shards[i].name);
        shard->voter_mode = plan->voter_mode;
        shard->prefer = plan->prefer;
        shard->min_replicas_to_write = plan->min_replicas;
        shard->service_timeout_ms = 2 * plan->timeout_ms;
    }
}

static void add_host(struct rig *rig, size_t index)
{
    struct rig_host *host = &rig->hosts[index];
    size_t shard = index / rig->plan.members_per_shard;
    host->shard = shard < rig->plan.shard_count ? shard : NO_HOST;
    host->priority = PRIORITY_DEFAULT;
    if (rig->host_count <= 'z' - 'a')
        text_format(host->name, sizeof host->name, "%c", (char)('a' + index));
    else
        text_format(host->name, sizeof host->name, "m%zu", index);
    text_format(host->bus, sizeof host->bus, "%s:7400", host->name);
    text_format(host->service, sizeof host->service, "%s:6379", host->name);
    rig->listed[index] =
        (struct listed_member){host->name, host->bus, host->shard == NO_HOST ? "" : rig->shards[shard].name};
    /* Any two clocks differ by just under 1%. */
    if (rig->plan.drift)
        world_set_clock(rig->world, index, rng_chance(rig->rng, 0.5) ? 0.9951 : 1.0049, 0);
    if (host->shard != NO_HOST)
        server_start(rig, index, RESTART_EMPTY);
}

struct rig *rig_new(const struct rig_plan *plan)
{
    struct rig *rig = memory_new(1, sizeof *rig);
    size_t count = plan->shard_count * plan->members_per_shard + plan->outsider_count;
    *rig = (struct rig){.plan = *plan,
                        .host_count = count,
                        .hosts = memory_new(count, sizeof *rig->hosts),
                        .shards = memory_new(plan->shard_count, sizeof *rig->shards),
                        .links = memory_new(count * count, sizeof *rig->links),
                        .listed = memory_new(2 * count, sizeof *rig->listed),
                        .histories = memory_new(1, sizeof *rig->histories),
                        .latency = 50,
                        .jitter = 100,
                        .writing = true};
    rig->world = world_new(count, plan->seed,
                           (struct world_hooks){setup, carry, write_to_disk, take_effect, stepped, rig});
    rig->rng = world_rng(rig->world);
    for (size_t i = 0; i < plan->shard_count; i++) {
        text_format(rig->shards[i].name, sizeof rig->shards[i].name, "s%02zu", i);
        rig->shards[i].epoch_holder = NO_HOST;
    }
    for (size_t i = 0; i < count; i++)
        add_host(rig, i);
    configure(rig);
    return rig;
}

void rig_start(struct rig *rig)
{
    for (size_t i = 0; i < rig->host_count; i++)
        rig_start_sidecar(rig, i);
    tick(rig, 0);
}

void rig_free(struct rig *rig)
{
    world_free(rig->world);
    cluster_config_fini(&rig->config);
    free(rig->hosts);
    free(rig->shards);
    free(rig->links);
    free(rig->listed);
    free(rig->histories);
    free(rig);
}
