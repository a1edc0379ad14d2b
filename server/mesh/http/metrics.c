#include "mesh/http/metrics.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "mesh/routes.h"

#include <event2/buffer.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    CAUSE_COUNT = CAUSE_REELECTION + 1,
    LABEL_SIZE = 2 * ADDRESS_SIZE
};

/* Each family's samples must stand together, so each has a buffer while the view is read once. */
enum family {
    INFO,
    CLUSTER_OK,
    IN_TOUCH,
    CONFIG_VERSION,
    PROBLEMS,
    MEMBERS,
    PHI,
    HAS_PRIMARY,
    IS_PRIMARY,
    EPOCH,
    PAUSED,
    IN_SYNC,
    ACKS,
    TOLERATED,
    LEASE_MARGIN,
    LAG_BYTES,
    LAG_SECONDS,
    FAILOVERS,
    PHASE_SECONDS,
    FAMILY_COUNT
};

static const struct {
    const char *name;
    const char *help;
} families[FAMILY_COUNT] = {
    [INFO] = {"hearsay_info", "This member's names and version."},
    [CLUSTER_OK] = {"hearsay_cluster_ok", "Whether the cluster's state is ok."},
    [IN_TOUCH] = {"hearsay_in_touch", "Whether this member hears enough of the others to trust its view."},
    [CONFIG_VERSION] = {"hearsay_config_version",
                        "The committed configuration's version; 0 if none is known."},
    [PROBLEMS] = {"hearsay_problems", "Problems of this member or the cluster that hearsay status names."},
    [MEMBERS] = {"hearsay_members", "Members by health, but for those stopped on purpose."},
    [PHI] = {"hearsay_member_phi", "The suspicion level of each member that this one watches."},
    [HAS_PRIMARY] = {"hearsay_shard_has_primary", "Whether a primary is known to serve."},
    [IS_PRIMARY] = {"hearsay_shard_is_primary", "Whether this member is its shard's primary."},
    [EPOCH] = {"hearsay_shard_epoch", "The shard's epoch."},
    [PAUSED] = {"hearsay_shard_paused", "Whether the shard is paused."},
    [IN_SYNC] = {"hearsay_shard_replicas_in_sync", "Replicas that could take over."},
    [ACKS] = {"hearsay_shard_acks", "Replicas that must hold a write to confirm it; 0 is no copy."},
    [TOLERATED] = {"hearsay_shard_failures_tolerated", "Further members that the shard can lose."},
    [LEASE_MARGIN] = {"hearsay_lease_margin_seconds", "On a primary, the time until it would fence itself."},
    [LAG_BYTES] = {"hearsay_replica_lag_bytes", "How far a replica is behind its primary."},
    [LAG_SECONDS] = {"hearsay_replica_lag_seconds", "How long a replica is behind its primary."},
    [FAILOVERS] = {"hearsay_failovers_total", "Elections won since this member started, by cause."},
    [PHASE_SECONDS] = {"hearsay_failover_phase_seconds", "How long each phase of the last election took."},
};

struct failovers {
    char shard[NAME_SIZE];
    uint64_t by_cause[CAUSE_COUNT];
    UT_hash_handle hh;
};

struct metrics {
    struct hub *hub;
    struct subscription *subscription;
    struct failovers *failovers;
    struct arena arena;
};

struct label {
    const char *name;
    const char *value;
};

#define LABELS(...)          \
    (const struct label[])   \
    {                        \
        __VA_ARGS__,         \
        {                    \
            nullptr, nullptr \
        }                    \
    }

static void write_label(struct evbuffer *out, char separator, const struct label *label)
{
    char text[NAME_SIZE + LABEL_SIZE];
    char *at = stpcpy(text + 1, label->name);
    text[0] = separator;
    at = stpcpy(at, "=\"");
    for (const char *from = label->value; *from && at < text + sizeof text - 3; from++) {
        if (strchr("\\\"\n", *from))
            *at++ = '\\';
        *at++ = (char)(*from == '\n' ? 'n' : *from);
    }
    *at++ = '"';
    evbuffer_add(out, text, (size_t)(at - text));
}

static void write_sample(struct evbuffer *out, const char *name, const struct label *labels, double value)
{
    evbuffer_add(out, name, strlen(name));
    bool labelled = labels && labels->name;
    for (const struct label *label = labels; labelled && label->name; label++)
        write_label(out, label == labels ? '{' : ',', label);
    if (value == floor(value) && fabs(value) < 1e18)
        evbuffer_add_printf(out, "%s %" PRId64 "\n", labelled ? "}" : "", (int64_t)value);
    else
        evbuffer_add_printf(out, "%s %g\n", labelled ? "}" : "", value);
}

static void write_heading(struct evbuffer *out, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');
    evbuffer_add_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                        suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

struct scrape {
    const struct metrics *metrics;
    const struct node *node;
    struct evbuffer *buffers[FAMILY_COUNT];
};

static void sample(const struct scrape *scrape, enum family family, const struct label *labels, double value)
{
    write_sample(scrape->buffers[family], families[family].name, labels, value);
}

static double seconds(duration_ms duration)
{
    return (double)duration / 1000;
}

static void sample_cluster(const struct scrape *scrape)
{
    const struct hub *hub = scrape->metrics->hub;
    struct cluster_view view;
    view_cluster(scrape->node, &view);
    sample(scrape, INFO,
           LABELS({"cluster", hub_cluster_name(hub)}, {"member", view_self(scrape->node)->profile.name},
                  {"version", HEARSAY_VERSION}),
           1);
    sample(scrape, CLUSTER_OK, nullptr, view.ok);
    sample(scrape, IN_TOUCH, nullptr, view.in_touch);
    sample(scrape, CONFIG_VERSION, nullptr, (double)view.config_version);
    sample(scrape, PROBLEMS, nullptr, (double)(hub_problem_count(hub) + (view.problem[0] != '\0')));
}

static void sample_members(const struct scrape *scrape)
{
    size_t counts[HEALTH_FAIL + 1] = {};
    instant_ms now = clock_now();
    for (size_t i = 0; i < view_member_count(scrape->node); i++) {
        const struct member *member = view_member_at(scrape->node, i);
        counts[member->health] += member->status != STATUS_HIBERNATING;
        double phi = view_member_phi(scrape->node, member, now);
        if (phi > 0)
            sample(scrape, PHI, LABELS({"member", member->profile.name}), phi);
    }
    for (enum health health = 0; health < COUNT_OF(counts); health++)
        sample(scrape, MEMBERS, LABELS({"health", health_name(health)}), (double)counts[health]);
}

static void sample_shard(const struct scrape *scrape, const struct shard_view *view)
{
    const char *name = view->config->name;
    const struct label *shard = LABELS({"shard", name});
    const struct member *self = view_self(scrape->node);
    size_t in_sync = 0;
    for (const struct shard_member_view *each = view->members; each < view->members + view->member_count;
         each++) {
        const struct label *replica = LABELS({"shard", name}, {"member", each->member->profile.name});
        in_sync += each->in_sync && each->member != view->primary;
        if (each->lag_known) {
            sample(scrape, LAG_BYTES, replica, (double)each->lag_bytes);
            sample(scrape, LAG_SECONDS, replica, seconds(each->lag_ms));
        }
    }
    sample(scrape, HAS_PRIMARY, shard, view->primary != nullptr);
    sample(scrape, EPOCH, shard, (double)view->epoch);
    sample(scrape, PAUSED, shard, view->config->paused);
    sample(scrape, IN_SYNC, shard, (double)in_sync);
    sample(scrape, ACKS, shard, view->acks);
    sample(scrape, TOLERATED, shard, view->failures_tolerated);
    if (strcmp(self->profile.shard, name) == 0)
        sample(scrape, IS_PRIMARY, shard, view->primary == self);
    if (view->primary == self)
        sample(scrape, LEASE_MARGIN, shard, seconds(view->lease_margin_ms));
}

static void sample_elections(const struct scrape *scrape, const char *shard)
{
    const struct failovers *failovers = nullptr;
    HASH_FIND_STR(scrape->metrics->failovers, shard, failovers);
    /* Zeros too, or increase() would miss the first. */
    for (enum cause cause = 0; cause <= CAUSE_REELECTION; cause++)
        sample(scrape, FAILOVERS, LABELS({"shard", shard}, {"cause", cause_name(cause)}),
               failovers ? (double)failovers->by_cause[cause] : 0);
    struct election_view view;
    if (!view_election(scrape->node, shard, &view) || !view.won)
        return;
    const struct {
        const char *name;
        duration_ms took;
    } phases[] = {{"detect", view.times.detect_ms},
                  {"choose", view.times.choose_ms},
                  {"vote", view.times.vote_ms},
                  {"commit", view.times.commit_ms},
                  {"promote", view.times.promote_ms}};
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        sample(scrape, PHASE_SECONDS, LABELS({"shard", shard}, {"phase", phases[i].name}),
               seconds(phases[i].took));
}

static void write_counters(const struct hub *hub, struct evbuffer *out)
{
    for (size_t i = 0; i < hub_counter_count(hub); i++) {
        const struct counter *counter = hub_counter_at(hub, i);
        if (i == 0 || strcmp(counter->name, hub_counter_at(hub, i - 1)->name) != 0)
            write_heading(out, counter->name, counter->help);
        write_sample(out, counter->name, LABELS({counter->label, counter->value}), (double)counter->count);
    }
}

void metrics_write(const struct metrics *metrics, struct evbuffer *out)
{
    struct scrape scrape = {.metrics = metrics, .node = hub_node(metrics->hub)};
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        scrape.buffers[i] = evbuffer_new();
        write_heading(scrape.buffers[i], families[i].name, families[i].help);
    }
    sample_cluster(&scrape);
    sample_members(&scrape);
    const struct cluster_config *config = view_config(scrape.node);
    for (size_t i = 0; i < config->shard_count; i++) {
        struct shard_view view;
        if (shard_now(metrics->hub, config->shards[i].name, &view))
            sample_shard(&scrape, &view);
        sample_elections(&scrape, config->shards[i].name);
    }
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        evbuffer_add_buffer(out, scrape.buffers[i]);
        evbuffer_free(scrape.buffers[i]);
    }
    write_counters(metrics->hub, out);
}

static void count_failover(void *context, const struct update *update)
{
    struct metrics *metrics = context;
    struct election_view view;
    if (update->kind != UPDATE_HISTORY || update->history->entry.kind != JOURNAL_PRIMARY_CHANGED)
        return;
    const char *shard = update->history->entry.shard;
    if (!view_election(hub_node(metrics->hub), shard, &view))
        return;
    struct failovers *failovers = nullptr;
    HASH_FIND_STR(metrics->failovers, shard, failovers);
    if (!failovers) {
        failovers = arena_new(&metrics->arena, 1, sizeof *failovers);
        text_copy(failovers->shard, sizeof failovers->shard, shard);
        HASH_ADD_STR(metrics->failovers, shard, failovers);
    }
    failovers->by_cause[view.cause]++;
}

struct metrics *metrics_new(struct hub *hub)
{
    struct metrics *metrics = memory_new(1, sizeof *metrics);
    metrics->hub = hub;
    metrics->subscription = hub_subscribe(hub, count_failover, metrics);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    hub_unsubscribe(metrics->subscription);
    HASH_CLEAR(hh, metrics->failovers);
    arena_fini(&metrics->arena);
    free(metrics);
}
