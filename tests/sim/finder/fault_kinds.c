#include "faults.h"

#include "core/view.h"
#include "tests/sim/rig/server.h"

#include <stdlib.h>

static void crash_sidecar(struct storm *storm, const struct fault *fault)
{
    world_crash(storm->rig->world, fault->host);
}

static void arm_crash(struct storm *storm, const struct fault *fault)
{
    storm->rig->hosts[fault->host].crash_countdown = 1 + (unsigned)(fault->choice % 12);
}

static void shut_down(struct storm *storm, const struct fault *fault)
{
    rig_command(storm->rig, fault->host, (struct command){.kind = COMMAND_SHUT_DOWN});
}

static void start_sidecar(struct storm *storm, const struct fault *fault)
{
    storm->rig->hosts[fault->host].crash_countdown = 0;
    rig_start_sidecar(storm->rig, fault->host);
}

static void restart_sidecar(struct storm *storm, const struct fault *fault)
{
    crash_sidecar(storm, fault);
    start_sidecar(storm, fault);
}

/* More than one could leave a shard with no member that remembers it. */
static void wipe_disk(struct storm *storm, const struct fault *fault)
{
    if (storm->wiped != NO_HOST && storm->wiped != fault->host)
        return;
    storm->wiped = fault->host;
    world_wipe(storm->rig->world, fault->host);
}

static void pause_sidecar(struct storm *storm, const struct fault *fault)
{
    world_pause(storm->rig->world, fault->host);
}

static void resume_sidecar(struct storm *storm, const struct fault *fault)
{
    rig_resume_sidecar(storm->rig, fault->host);
}

static void crash_server(struct storm *storm, const struct fault *fault)
{
    server_crash(storm->rig, fault->host);
}

static void start_server(struct storm *storm, const struct fault *fault)
{
    server_start(storm->rig, fault->host, (enum restart)(fault->choice % 3));
}

static void freeze_server(struct storm *storm, const struct fault *fault)
{
    server_freeze(storm->rig, fault->host, fault->active);
}

static void stall_replication(struct storm *storm, const struct fault *fault)
{
    storm->rig->hosts[fault->host].server.stalled = fault->active;
}

static void freeze_host(struct storm *storm, const struct fault *fault)
{
    freeze_server(storm, fault);
    (fault->active ? pause_sidecar : resume_sidecar)(storm, fault);
}

static void lose_power(struct storm *storm, const struct fault *fault)
{
    crash_sidecar(storm, fault);
    crash_server(storm, fault);
}

/* Its clock starts again from another reading. */
static void reboot(struct storm *storm, const struct fault *fault)
{
    struct rig *rig = storm->rig;
    if (world_state(rig->world, fault->host) == HOST_DOWN)
        world_set_clock(rig->world, fault->host, 1, (duration_ms)(fault->choice % 20000) - 10000);
    start_server(storm, fault);
    start_sidecar(storm, fault);
}

static int change(const struct fault *fault)
{
    return fault->active ? 1 : -1;
}

static void isolate(struct storm *storm, const struct fault *fault)
{
    rig_isolate(storm->rig, fault->host, change(fault));
}

static bool on_side(const struct fault *fault, size_t host)
{
    return host == fault->host || (fault->choice >> (8 + host) & 3) == 0;
}

/* The low bits choose which directions are cut, and whether replication is too. */
static void split(struct storm *storm, const struct fault *fault)
{
    struct rig *rig = storm->rig;
    bool outward = fault->choice % 4 != 1;
    bool inward = fault->choice % 4 != 2;
    for (size_t from = 0; from < rig->host_count; from++) {
        for (size_t to = 0; to < rig->host_count; to++) {
            bool cut =
                on_side(fault, from) != on_side(fault, to) && (on_side(fault, from) ? outward : inward);
            rig_link(rig, from, to)->bus_cut += cut ? change(fault) : 0;
            rig_link(rig, from, to)->replication_cut += cut && fault->choice & 4 ? change(fault) : 0;
        }
    }
}

static void cut_link(struct storm *storm, const struct fault *fault)
{
    rig_link(storm->rig, fault->host, fault->other)->bus_cut += change(fault);
    if (fault->choice & 1)
        rig_link(storm->rig, fault->other, fault->host)->bus_cut += change(fault);
}

static void delay_host(struct storm *storm, const struct fault *fault)
{
    struct rig *rig = storm->rig;
    world_us delay = (world_us)(fault->choice >> 8) % (3 * rig_timeout(rig) / 2) * change(fault);
    for (size_t other = 0; other < rig->host_count; other++)
        if (fault->choice & 2 || other == fault->other)
            (fault->choice & 1 ? rig_link(rig, fault->host, other) : rig_link(rig, other, fault->host))
                ->delay += delay;
}

static void lose_messages(struct storm *storm, const struct fault *fault)
{
    storm->rig->loss = fault->active ? 0.1 + (double)(fault->choice % 6) / 10 : 0;
}

static void scramble(struct storm *storm, const struct fault *fault)
{
    storm->rig->duplication = fault->active ? 0.3 : 0;
    storm->rig->jitter = fault->active ? rig_timeout(storm->rig) >> (fault->choice % 8) : 100;
}

static void slow_disk(struct storm *storm, const struct fault *fault)
{
    world_us delay = rig_timeout(storm->rig) >> (fault->choice % 6);
    storm->rig->hosts[fault->host].disk_delay = fault->active ? delay : 0;
}

static void fail_disk(struct storm *storm, const struct fault *fault)
{
    storm->rig->hosts[fault->host].disk_fails = fault->active;
}

static void switch_over(struct storm *storm, const struct fault *fault)
{
    struct rig *rig = storm->rig;
    rig_command(rig, fault->other,
                (struct command){.kind = COMMAND_SWITCHOVER,
                                 .shard = rig->shards[rig->hosts[fault->host].shard].name,
                                 .member = fault->choice & 1 ? rig->hosts[fault->host].name : ""});
}

static void switch_over_and_waylay(struct storm *storm, const struct fault *fault)
{
    storm->waylays = true;
    switch_over(storm, fault);
}

static void apply(struct storm *storm, const struct fault *fault, bool voters)
{
    struct rig *rig = storm->rig;
    const struct node *node = world_node(rig->world, fault->host);
    if (!node)
        return;
    struct cluster_view cluster;
    struct cluster_config config;
    view_cluster(node, &cluster);
    cluster_config_copy(&config, view_config(node));
    if (voters) {
        /* A run of three, or one, so that the new set can be disjoint from the old. */
        size_t count = fault->choice & 3 && rig->host_count >= 3 ? 3 : 1;
        config.voters.count = 0;
        for (size_t i = 0; i < count; i++)
            name_list_add(&config.voters, rig->hosts[(fault->other + i) % rig->host_count].name);
    } else {
        config.node_timeout_ms = rig->plan.timeout_ms * (duration_ms)(2 + fault->choice % 7) / 4;
    }
    rig_command(rig, fault->host,
                (struct command){
                    .kind = COMMAND_APPLY_CONFIG, .config = &config, .base_version = cluster.config_version});
    cluster_config_fini(&config);
}

static void change_voters(struct storm *storm, const struct fault *fault)
{
    apply(storm, fault, true);
}

static void change_timeout(struct storm *storm, const struct fault *fault)
{
    apply(storm, fault, false);
}

const struct fault_kind fault_kinds[] = {
    [FAULT_RESTART] = {"sidecar is restarted at once", false, restart_sidecar, nullptr},
    [FAULT_ISOLATION] = {"host is isolated", false, isolate, isolate},
    [FAULT_SPLIT] = {"network splits", false, split, split},
    [FAULT_CUT_LINK] = {"one link is cut", false, cut_link, cut_link},
    {"sidecar is killed", false, crash_sidecar, start_sidecar},
    {"sidecar will crash between two effects", false, arm_crash, start_sidecar},
    {"sidecar is told to stop", false, shut_down, start_sidecar},
    {"sidecar's disk is wiped", false, wipe_disk, start_sidecar},
    {"sidecar is paused", false, pause_sidecar, resume_sidecar},
    {"server crashes", true, crash_server, start_server},
    {"server hangs", true, freeze_server, freeze_server},
    {"replication stalls", true, stall_replication, stall_replication},
    {"host freezes", true, freeze_host, freeze_host},
    {"host loses power", true, lose_power, reboot},
    {"messages are delayed", false, delay_host, delay_host},
    {"messages are lost", false, lose_messages, lose_messages},
    {"messages are duplicated and reordered", false, scramble, scramble},
    {"disk is slow", false, slow_disk, slow_disk},
    {"disk fails", false, fail_disk, fail_disk},
    {"switchover", true, switch_over, nullptr},
    {"switchover, to be interrupted", true, switch_over_and_waylay, nullptr},
    {"voters change", false, change_voters, nullptr},
    {"timeout changes", false, change_timeout, nullptr},
};
const size_t fault_kind_count = COUNT_OF(fault_kinds);
