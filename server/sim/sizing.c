#include "sim/sizing.h"

#include <math.h>
#include <string.h>

enum {
    /* The links that forming opened have closed by then. */
    SETTLE_MS = 35 * 1000,
    PATIENCE_TIMEOUTS = 30,
};

void sizing_plan_init(struct sizing_plan *plan)
{
    *plan = (struct sizing_plan){
        .members = 100, .weather.latency = WORLD_MS, .idle_ms = 60 * 1000L, .trials = 10, .seed = 1};
    cluster_config_init(&plan->settings);
}

static struct crowd *gather(const struct sizing_plan *plan)
{
    struct crowd *crowd = crowd_new(plan->members, plan->seed);
    struct name_list voters = crowd->config.voters;
    crowd->config = plan->settings;
    crowd->config.voters = voters;
    crowd->config.shard_count = 0;
    crowd->config.shards = nullptr;
    crowd->weather = plan->weather;
    /* All at one instant, so that their rounds are in step, as the model's are. */
    for (size_t host = 0; host < crowd->size; host++)
        world_start(crowd->world, host);
    return crowd;
}

static world_us patience(const struct crowd *crowd)
{
    return PATIENCE_TIMEOUTS * (crowd->config.node_timeout_ms + crowd->config.gossip_interval_ms) * WORLD_MS;
}

static bool knows_everyone(const struct crowd *crowd, size_t viewer, size_t)
{
    return view_member_count(world_node(crowd->world, viewer)) == crowd->size;
}

/* Called with -1 before a span and with 1 after it. */
static void count_idle(const struct crowd *crowd, struct sizing_report *report, double sign, double seconds)
{
    for (size_t host = 0; host < crowd->size; host++) {
        struct idle_cost *cost = host < CROWD_VOTERS ? &report->voter : &report->ordinary;
        double share = 1 / (double)(host < CROWD_VOTERS ? CROWD_VOTERS : crowd->size - CROWD_VOTERS);
        cost->bytes_per_second +=
            sign * share * (double)world_traffic(crowd->world, host)->wire_bytes / seconds;
        if (sign > 0)
            cost->links += share * (double)world_link_count(crowd->world, host);
    }
}

/* Every member tells of each verdict, so one witness is asked; and another for verdicts on the first. */
static void count_alarm(struct crowd *crowd, size_t host, const struct effect *effect)
{
    struct sizing_report *report = crowd->context;
    if (effect->kind != EFFECT_JOURNAL)
        return;
    bool about_first = strcmp(effect->journal->member, crowd->hosts[0].name) == 0;
    report->false_pfails += effect->journal->kind == JOURNAL_MEMBER_PFAIL;
    report->false_fails += effect->journal->kind == JOURNAL_MEMBER_FAIL && host == (about_first ? 1 : 0);
}

static void watch_idle(struct crowd *crowd, const struct sizing_plan *plan, struct sizing_report *report)
{
    double seconds = (double)plan->idle_ms / 1000;
    world_run_for(crowd->world, (SETTLE_MS + 3 * crowd->config.node_timeout_ms) * WORLD_MS);
    crowd->context = report;
    crowd->observe = count_alarm;
    count_idle(crowd, report, -1, seconds);
    world_run_for(crowd->world, plan->idle_ms * WORLD_MS);
    count_idle(crowd, report, 1, seconds);
    crowd->observe = nullptr;
}

static size_t random_ordinary(struct crowd *crowd)
{
    return CROWD_VOTERS + rng_below(world_rng(crowd->world), crowd->size - CROWD_VOTERS);
}

struct outbreak {
    struct crowd *crowd;
    size_t source;
};

/* From just before one round to just before the next. */
static size_t run_round(void *context)
{
    const struct outbreak *outbreak = context;
    world_us interval = outbreak->crowd->config.gossip_interval_ms * WORLD_MS;
    world_us now = world_now(outbreak->crowd->world);
    world_run_for(outbreak->crowd->world, interval - (now + 1) % interval);
    return crowd_count(outbreak->crowd, crowd_sees_latest, outbreak->source);
}

static void count_rounds(struct crowd *crowd, const struct sizing_plan *plan, struct sizing_report *report)
{
    crowd->rumours_lost = true;
    for (size_t trial = 0; trial < plan->trials; trial++) {
        struct outbreak outbreak = {crowd, random_ordinary(crowd)};
        run_round(&outbreak);
        crowd_mark(crowd, outbreak.source);
        epidemic_add_trial(&report->simulated, crowd->size, run_round, &outbreak);
    }
    crowd->rumours_lost = false;
    epidemic_predict(&report->predicted, crowd->size, crowd->config.gossip_mode, crowd->config.gossip_fanout,
                     plan->seed);
}

static world_us time_tag(struct crowd *crowd, size_t host)
{
    crowd_mark(crowd, host);
    return crowd_await(crowd, crowd_sees_latest, host, patience(crowd));
}

static world_us time_freeze(struct crowd *crowd, size_t host)
{
    world_pause(crowd->world, host);
    world_us taken = crowd_await(crowd, crowd_sees_failed, host, patience(crowd));
    world_resume(crowd->world, host);
    return taken;
}

static world_us time_kill(struct crowd *crowd, size_t host)
{
    world_crash(crowd->world, host);
    world_us taken = crowd_await(crowd, crowd_sees_failed, host, patience(crowd));
    world_start(crowd->world, host);
    return taken;
}

/* Trials fall at any point between two heartbeats, and evenly over a cycle of the drift. */
static struct timing time_trials(struct crowd *crowd, size_t trials,
                                 world_us (*trial)(struct crowd *, size_t))
{
    struct timing timing = {};
    world_us timeout = crowd->config.node_timeout_ms * WORLD_MS;
    world_us spacing = crowd->weather.drift > 0 ? CROWD_DRIFT_PERIOD / (world_us)trials : 0;
    for (size_t i = 0; i < trials; i++) {
        world_us began = world_now(crowd->world);
        size_t host = random_ordinary(crowd);
        world_us taken = trial(crowd, host);
        double taken_ms = (double)taken / WORLD_MS;
        if (taken < 0) {
            timing.unfinished++;
        } else {
            timing.mean_ms += (taken_ms - timing.mean_ms) / (double)(i + 1 - timing.unfinished);
            timing.worst_ms = fmax(timing.worst_ms, taken_ms);
        }
        crowd_await(crowd, crowd_sees_alive, host, patience(crowd));
        world_us rest = began + spacing - world_now(crowd->world) - timeout / 2;
        world_run_for(crowd->world, (rest > 2 * timeout ? rest : 2 * timeout) +
                                        rng_between(world_rng(crowd->world), 0, timeout));
    }
    return timing;
}

static void announce(const struct sizing_plan *plan, const char *stage)
{
    if (plan->progress)
        plan->progress(stage);
}

bool sizing_run(const struct sizing_plan *plan, struct sizing_report *report, struct error *error)
{
    announce(plan, "forming the cluster");
    struct crowd *crowd = gather(plan);
    world_us formed = crowd_await(crowd, knows_everyone, 0, 4 * patience(crowd));
    *report = (struct sizing_report){.formed_ms = (double)formed / WORLD_MS};
    if (formed >= 0) {
        announce(plan, "watching it idle");
        watch_idle(crowd, plan, report);
        announce(plan, "counting rounds");
        count_rounds(crowd, plan, report);
        announce(plan, "timing tags, freezes and kills");
        report->tag = time_trials(crowd, plan->trials, time_tag);
        report->freeze = time_trials(crowd, plan->trials, time_freeze);
        report->kill = time_trials(crowd, plan->trials, time_kill);
    }
    crowd_free(crowd);
    return formed >= 0 ||
           error_set(error, "the cluster does not form on so bad a network; raise the timeout");
}
