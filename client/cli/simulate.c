/* Sizes a cluster by running the real core in the simulator. */
#include "client/cli/commands.h"
#include "client/cli/json.h"
#include "client/cli/table.h"
#include "sim/sizing.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    TRIALS_MAX = 1000,
    FANOUT_MAX = 16,
    /* Heartbeats are simulated one by one, so a span of more timeouts than this would take too long. */
    INTERVAL_TIMEOUTS_MAX = 100,
    IDLE_TIMEOUTS_MAX = 100 * 1000,
    TIMEOUT_MS_MIN = 20,
    SPAN_MS_MAX = 24 * 3600 * 1000,
};

static const char *const modes[] = {[GOSSIP_PUSH_PULL] = "push-pull",
                                    [GOSSIP_PUSH] = "push",
                                    [GOSSIP_PULL] = "pull",
                                    [GOSSIP_SAMPLE] = "sample",
                                    nullptr};
static const char *const detectors[] = {[DETECTOR_TIMEOUT] = "timeout", [DETECTOR_PHI] = "phi", nullptr};

static bool read_choice(const struct invocation *invocation, const char *name, const char *const *choices,
                        unsigned *out)
{
    const char *text = option_text(invocation, name);
    for (unsigned i = 0; text && choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *out = i;
            return true;
        }
    }
    return !text || !usage_error(invocation, "--%s cannot be \"%s\"", name, text);
}

static bool read_span(const struct invocation *invocation, const char *name, duration_ms low,
                      duration_ms high, duration_ms *out)
{
    return option_duration(invocation, name, out) &&
           ((*out >= low && *out <= high) || !usage_error(invocation, "--%s must be from %lldms to %lldms",
                                                          name, (long long)low, (long long)high));
}

static bool read_loss(const struct invocation *invocation, double *out)
{
    const char *text = option_text(invocation, "loss");
    if (!text)
        return true;
    char *end = nullptr;
    *out = strtod(text, &end);
    bool percent = end != text && strcmp(end, "%") == 0;
    *out /= percent ? 100 : 1;
    return (end != text && (percent || !*end) && *out >= 0 && *out <= 0.5) ||
           !usage_error(invocation, "--loss must be a share of up to a half, such as 0.02 or 2%%");
}

static bool read_settings(const struct invocation *invocation, struct cluster_config *settings)
{
    uint64_t fanout = settings->gossip_fanout;
    uint64_t threshold = (uint64_t)settings->phi_threshold;
    bool read = read_choice(invocation, "mode", modes, &settings->gossip_mode) &&
                read_choice(invocation, "detector", detectors, &settings->detector) &&
                option_number(invocation, "fanout", 1, FANOUT_MAX, &fanout) &&
                option_number(invocation, "phi-threshold", 1, 100, &threshold) &&
                read_span(invocation, "timeout", TIMEOUT_MS_MIN, SPAN_MS_MAX, &settings->node_timeout_ms) &&
                read_span(invocation, "interval", 10, INTERVAL_TIMEOUTS_MAX * settings->node_timeout_ms,
                          &settings->gossip_interval_ms);
    settings->gossip_fanout = (uint32_t)fanout;
    settings->phi_threshold = (double)threshold;
    return read;
}

static bool read_plan(const struct invocation *invocation, struct sizing_plan *plan)
{
    uint64_t members = plan->members;
    uint64_t trials = plan->trials;
    duration_ms latency_ms = plan->weather.latency / WORLD_MS;
    duration_ms drift_ms = 0;
    bool read = read_settings(invocation, &plan->settings) && read_loss(invocation, &plan->weather.loss) &&
                option_number(invocation, "members", SIZING_MEMBERS_MIN, SIZING_MEMBERS_MAX, &members) &&
                option_number(invocation, "trials", 1, TRIALS_MAX, &trials) &&
                option_number(invocation, "seed", 0, UINT64_MAX, &plan->seed) &&
                read_span(invocation, "latency", 0, plan->settings.node_timeout_ms, &latency_ms) &&
                read_span(invocation, "drift", 0, plan->settings.node_timeout_ms, &drift_ms) &&
                read_span(invocation, "idle", 1000, IDLE_TIMEOUTS_MAX * plan->settings.node_timeout_ms,
                          &plan->idle_ms);
    plan->members = members;
    plan->trials = trials;
    plan->weather.latency = latency_ms > 0 ? latency_ms * WORLD_MS : WORLD_MS / 10;
    plan->weather.drift = drift_ms * WORLD_MS;
    return read;
}

static json_t *json_of_epidemic(const struct epidemic *epidemic)
{
    json_t *curve = json_array();
    for (size_t i = 0; i < epidemic->round_count; i++)
        json_array_append_new(curve, json_real(1 - epidemic->unaware[i]));
    return json_pack("{sf sf so}", "to99Percent", epidemic->rounds_to_most, "toAll", epidemic->rounds_to_all,
                     "curve", curve);
}

static json_t *json_of_timing(const struct timing *timing)
{
    return json_pack("{sf sf sI}", "meanMs", timing->mean_ms, "worstMs", timing->worst_ms, "unfinished",
                     (json_int_t)timing->unfinished);
}

static json_t *json_of_cost(const struct idle_cost *cost)
{
    return json_pack("{sf sf}", "bytesPerSecond", cost->bytes_per_second, "links", cost->links);
}

static json_t *json_of_report(const struct sizing_report *report)
{
    return json_pack("{sf s{so so} s{so so} s{sI sI} so so so}", "formedMs", report->formed_ms, "rounds",
                     "simulated", json_of_epidemic(&report->simulated), "predicted",
                     json_of_epidemic(&report->predicted), "idle", "ordinary",
                     json_of_cost(&report->ordinary), "voter", json_of_cost(&report->voter), "falseAlarms",
                     "pfail", (json_int_t)report->false_pfails, "fail", (json_int_t)report->false_fails,
                     "tag", json_of_timing(&report->tag), "freeze", json_of_timing(&report->freeze), "kill",
                     json_of_timing(&report->kill));
}

static void add_pair(struct table *table, const char *title, double first, double second)
{
    table_add(table, STYLE_PLAIN, title, format_text(&table->arena, "%.1f", first),
              format_text(&table->arena, "%.1f", second), nullptr);
}

static void add_timing(struct table *table, const char *title, const struct timing *timing)
{
    if (timing->unfinished > 0)
        title = format_text(&table->arena, "%s (never, in %zu trial%s)", title, timing->unfinished,
                            plural(timing->unfinished));
    add_pair(table, title, timing->mean_ms, timing->worst_ms);
}

static void next_section(struct table *table, const char *title, const char *first, const char *second)
{
    table_add(table, STYLE_HEADING, title, first, second, nullptr);
}

static void print_report(const struct sizing_plan *plan, const struct sizing_report *report)
{
    const struct cluster_config *settings = &plan->settings;
    print_line("%zu members, %s, fanout %u, node_timeout %lldms, %s detector: formed in %.0f ms",
               plan->members, modes[settings->gossip_mode], settings->gossip_fanout,
               (long long)settings->node_timeout_ms, detectors[settings->detector], report->formed_ms);
    print_gap();
    struct table table = {};
    next_section(&table, "ROUNDS, WITH NO RUMOUR", "SIMULATED", "MODEL");
    add_pair(&table, "to reach 99%", report->simulated.rounds_to_most, report->predicted.rounds_to_most);
    add_pair(&table, "to reach all", report->simulated.rounds_to_all, report->predicted.rounds_to_all);
    next_section(&table, "MS UNTIL ALL SHOW", "MEAN", "WORST");
    add_timing(&table, "a new tag", &report->tag);
    add_timing(&table, "a killed member as failed", &report->kill);
    add_timing(&table, "a frozen member as failed", &report->freeze);
    next_section(&table, "IDLE COST OF A MEMBER", "BYTES/S", "LINKS");
    add_pair(&table, "ordinary", report->ordinary.bytes_per_second, report->ordinary.links);
    add_pair(&table, "voter", report->voter.bytes_per_second, report->voter.links);
    table_print(&table);
    print_gap();
    print_line("False alarms in %lld idle seconds: %llu PFAIL, %llu FAIL", (long long)plan->idle_ms / 1000,
               (unsigned long long)report->false_pfails, (unsigned long long)report->false_fails);
}

static void show_stage(const char *stage)
{
    print_note("%s...", stage);
}

int command_simulate(struct invocation *invocation)
{
    struct sizing_plan plan;
    sizing_plan_init(&plan);
    if (!read_plan(invocation, &plan))
        return EXIT_USAGE;
    plan.progress = isatty(STDERR_FILENO) ? show_stage : nullptr;
    struct sizing_report report;
    struct error error;
    if (!sizing_run(&plan, &report, &error))
        return fail("%s", error.text);
    if (invocation->json)
        print_json(json_of_report(&report));
    else
        print_report(&plan, &report);
    return EXIT_DONE;
}
