#include "run.h"

#include "core/election/position.h"
#include "core/node_state.h"
#include "faults.h"
#include "tests/sim/rig/server.h"

#include <inttypes.h>
#include <string.h>

/* In timeouts. A storm can double the timeout. */
enum {
    STORM_LENGTH = 10,
    RECOVERY_LIMIT = 30,
    FAILOVER_LIMIT = 8
};

static struct rig_plan pick_plan(uint64_t seed, bool trace)
{
    static const struct rig_plan shapes[] = {
        {.shard_count = 1, .members_per_shard = 3, .voters = "vvv"},
        {.shard_count = 1, .members_per_shard = 3, .voters = "vvv"},
        {.shard_count = 1, .members_per_shard = 3, .voters = "vvv", .voter_mode = VOTERS_MEMBERS},
        {.shard_count = 1, .members_per_shard = 2, .outsider_count = 1, .voters = "vvv"},
        {.shard_count = 1, .members_per_shard = 2, .outsider_count = 3, .voters = "..vvv"},
        {.shard_count = 1, .members_per_shard = 3, .outsider_count = 2, .voters = "vvvvv"},
        {.shard_count = 1, .members_per_shard = 3, .outsider_count = 3, .voters = "...vvv"},
        {.shard_count = 1, .members_per_shard = 4, .voters = "vvv."},
        {.shard_count = 1, .members_per_shard = 5, .voters = "vvvvv"},
        {.shard_count = 3, .members_per_shard = 2, .voters = "v.v.v.", .voter_mode = VOTERS_PRIMARIES},
    };
    struct rng rng = {rng_mix(seed)};
    struct rig_plan plan = shapes[rng_below(&rng, COUNT_OF(shapes))];
    plan.seed = seed;
    plan.trace = trace;
    plan.timeout_ms = rng_chance(&rng, 0.8) ? 1000 : 200;
    plan.drift = rng_chance(&rng, 0.7);
    plan.prefer = rng_chance(&rng, 0.08) ? PREFER_AVAILABILITY : PREFER_DURABILITY;
    plan.min_replicas = rng_chance(&rng, 0.15);
    return plan;
}

/* The latest record that any member holds. */
static const struct record *latest_record(const struct rig *rig, const char *group)
{
    const struct record *latest = nullptr;
    for (size_t host = 0; host < rig->host_count; host++) {
        const struct record *record =
            &elections_group(&world_node(rig->world, host)->elections, group)->record;
        if (!latest || stamp_newer(record->stamp, latest->stamp))
            latest = record;
    }
    return latest;
}

static size_t host_with_id(const struct rig *rig, member_id id)
{
    for (size_t host = 0; host < rig->host_count; host++)
        if (world_id(rig->world, host) == id)
            return host;
    return NO_HOST;
}

static bool survives(const struct rig *rig, member_id id, uint64_t run_id)
{
    size_t host = host_with_id(rig, id);
    return host != NO_HOST && rig->hosts[host].server.run_id == run_id;
}

static size_t surviving_voters(const struct rig *rig, const struct record *record)
{
    size_t voters = 0;
    for (size_t i = 0; i < record->voters.count; i++)
        voters += host_with_id(rig, record->voters.ids[i]) != NO_HOST;
    return voters;
}

static bool majority_survives(const struct rig *rig, const struct record *record)
{
    return surviving_voters(rig, record) >= id_set_majority(&record->voters);
}

/* A replica may have been copied into a history that no stored record names. Then nobody can tell what it
 * has. */
static bool placeable(const struct rig *rig, const struct record *record, member_id id)
{
    struct position position = server_position(rig, &rig->hosts[host_with_id(rig, id)].server);
    position = record_place(record, &position);
    return position.history == record_replica(record, id)->old_history ||
           position_related(&position, &record->position);
}

/* Whether promise 5 is owed: the primary, or all but `acks` - 1 of its in-sync replicas, still run as before.
 */
static bool data_survives(const struct rig *rig, const struct record *record)
{
    size_t lost = 0;
    for (size_t i = 0; i < record->replica_count; i++)
        lost += !survives(rig, record->replicas[i].id, record->replicas[i].run_id) ||
                !placeable(rig, record, record->replicas[i].id);
    return survives(rig, record->primary, record->run_id) || lost < record->acks;
}

static bool needs_recover(const struct rig *rig)
{
    bool needed = !majority_survives(rig, latest_record(rig, ""));
    for (size_t shard = 0; shard < rig->plan.shard_count; shard++)
        needed = needed || !majority_survives(rig, latest_record(rig, rig->shards[shard].name));
    return needed;
}

/* Runs the command that the shard's status prints. */
static void force_as_advised(struct rig *rig, size_t shard)
{
    size_t host = shard * rig->plan.members_per_shard;
    struct shard_view view;
    view_shard(world_node(rig->world, host), rig->shards[shard].name, world_clock(rig->world, host), &view);
    const char *advice = strstr(view.problem, "--to ");
    if (strstr(view.problem, "hearsay recover")) {
        rig_call(rig, host, (struct command){.kind = COMMAND_RECOVER});
        return;
    }
    if (!advice) {
        rig_violation(rig, host, "promise 4: it has stopped, and does not say what to run: %s", view.problem);
        return;
    }
    char name[] = {advice[strlen("--to ")], '\0'};
    rig_call(
        rig, host,
        (struct command){.kind = COMMAND_FORCE_FAILOVER, .shard = rig->shards[shard].name, .member = name});
}

static bool stuck(const struct rig *rig, size_t shard)
{
    return rig_primary(rig, shard) == NO_HOST &&
           !data_survives(rig, latest_record(rig, rig->shards[shard].name));
}

static bool any_down(const struct rig *rig)
{
    for (size_t host = 0; host < rig->host_count; host++)
        if (world_state(rig->world, host) == HOST_DOWN)
            return true;
    return false;
}

static bool healthy_or_down(const struct rig *rig)
{
    return any_down(rig) || rig_healthy(rig);
}

/* A sidecar that was told to stop may exit after its fault has healed. */
static bool settle(struct rig *rig, double timeouts)
{
    bool settled;
    do {
        for (size_t host = 0; host < rig->host_count; host++)
            rig_start_sidecar(rig, host);
        settled = rig_run_until(rig, timeouts, healthy_or_down);
    } while (any_down(rig) && !rig->violation[0]);
    return settled;
}

/* A member that has lost its disk cannot always tell its own stale server from a stranger's. */
static void empty_as_advised(struct rig *rig, size_t host)
{
    struct shard_view view;
    view_shard(world_node(rig->world, host), rig->shards[rig->hosts[host].shard].name,
               world_clock(rig->world, host), &view);
    for (size_t i = 0; i < view.member_count; i++) {
        if (view.members[i].member->id == world_id(rig->world, host) &&
            strstr(view.members[i].problem, "empty it")) {
            rig_trace(rig, host, "the operator empties its server");
            server_crash(rig, host);
            server_start(rig, host, RESTART_EMPTY);
        }
    }
}

/* The last messages of a member wiped twice can arrive after its successor's, and unseat that one. */
static void rejoin_as_advised(struct rig *rig, size_t host)
{
    struct cluster_view cluster;
    view_cluster(world_node(rig->world, host), &cluster);
    if (strstr(cluster.problem, "empty its data directory")) {
        rig_trace(rig, host, "the operator empties its data directory");
        world_wipe(rig->world, host);
        settle(rig, RECOVERY_LIMIT / 3.0);
    }
}

static void trace_servers(const struct rig *rig)
{
    for (size_t host = 0; host < rig->plan.shard_count * rig->plan.members_per_shard; host++) {
        const struct record *record = latest_record(rig, rig->shards[rig->hosts[host].shard].name);
        const struct replica *replica = record_replica(record, world_id(rig->world, host));
        struct position at = server_position(rig, &rig->hosts[host].server);
        rig_trace(rig, host,
                  "run %" PRIu64 " (recorded %" PRIu64 ") is at %" PRIu64 ":%" PRIu64 ", from %" PRIu64
                  ":%" PRIu64 "; the record is at %" PRIu64 ":%" PRIu64 ", from %" PRIu64 ":%" PRIu64,
                  rig->hosts[host].server.run_id, replica ? replica->run_id : 0, at.history, at.offset,
                  at.parent, at.fork, record->position.history, record->position.offset,
                  record->position.parent, record->position.fork);
        struct election_view election;
        view_election(world_node(rig->world, host), rig->shards[rig->hosts[host].shard].name, &election);
        for (size_t i = 0; i < election.candidate_count; i++)
            if (strcmp(election.candidates[i].name, rig->hosts[host].name) == 0)
                rig_trace(rig, host, "has rank %u and priority %u. %s", election.candidates[i].rank,
                          rig->hosts[host].priority, election.candidates[i].ineligible);
    }
}

static void trace_views(const struct rig *rig)
{
    trace_servers(rig);
    for (size_t i = 0; i < rig->host_count * rig->plan.shard_count; i++) {
        size_t host = i % rig->host_count;
        struct shard_view view;
        char members[TEXT_SIZE] = "";
        view_shard(world_node(rig->world, host), rig->shards[i / rig->host_count].name,
                   world_clock(rig->world, host), &view);
        for (const struct shard_member_view *each = view.members; each < view.members + view.member_count;
             each++)
            text_append(members, sizeof members, " %s(%s%s%s)", each->member->profile.name,
                        role_name(each->role), each->in_sync ? ", in sync" : "",
                        each->readable ? ", readable" : "");
        rig_trace(rig, host, "sees %s, primary %s, acks %u:%s %s", phase_name(view.phase),
                  view.primary ? view.primary->profile.name : "none", view.acks, members, view.problem);
    }
}

static void recover(const struct storm *storm, struct run_result *result)
{
    struct rig *rig = storm->rig;
    for (int round = 0; round < 4 && !rig->violation[0]; round++) {
        bool healthy = settle(rig, RECOVERY_LIMIT / 3.0);
        if (!healthy && storm->wiped != NO_HOST && !rig->violation[0])
            rejoin_as_advised(rig, storm->wiped);
        if (!rig->violation[0] && needs_recover(rig)) {
            result->needed_operator = true;
            if (rig_call(rig, 0, (struct command){.kind = COMMAND_RECOVER}) != OUTCOME_REFUSED)
                continue;
        }
        if (healthy)
            return;
        if (storm->wiped != NO_HOST && rig->hosts[storm->wiped].shard != NO_HOST && rig_serving(rig))
            empty_as_advised(rig, storm->wiped);
        for (size_t shard = 0; shard < rig->plan.shard_count && !rig->violation[0]; shard++) {
            if (stuck(rig, shard)) {
                result->needed_operator = true;
                force_as_advised(rig, shard);
            }
        }
    }
    if (rig->violation[0] || settle(rig, RECOVERY_LIMIT / 3.0))
        return;
    trace_views(rig);
    rig_violation(rig, NO_HOST, "promise 5: the faults have stopped, and the cluster has not recovered");
}

static bool first_shard_serves(const struct rig *rig)
{
    return rig_primary(rig, 0) != NO_HOST;
}

/* The primary, and as many others as still leave a majority of the voters and of the members. */
static void lose_minority(struct rig *rig)
{
    size_t primary = rig_primary(rig, 0);
    const struct record *record = latest_record(rig, rig->shards[0].name);
    size_t spare_voters = surviving_voters(rig, record) - id_set_majority(&record->voters);
    size_t spare_members = rig->plan.members_per_shard == 2 ? 1 : (rig->plan.members_per_shard - 1) / 2;
    const struct group *group =
        elections_group(&world_node(rig->world, primary)->elections, rig->shards[0].name);
    /* The primary may have been about to drop a replica that has only just come back, or may still count a
     * former member, which is one loss already. And until a change of voters commits, a minority of the new
     * ones may be no minority of the old. */
    if (record->acks < rig->plan.members_per_shard / 2 ||
        record->replica_count >= rig->plan.members_per_shard ||
        record_caught_up_count(record) + 1 < rig->plan.members_per_shard ||
        !id_set_equal(&record->voters, &group->committed.voters))
        return;
    bool heir = false;
    for (size_t i = 0; i < rig->host_count; i++) {
        size_t host = (primary + i) % rig->host_count;
        bool votes = id_set_has(&record->voters, world_id(rig->world, host));
        bool member = rig->hosts[host].shard == 0;
        bool spare = (!votes || spare_voters > 0) && (!member || spare_members > 0);
        if (host == primary && !spare)
            return;
        if (!spare || (member && rig->hosts[host].priority > 0 && host != primary && !heir)) {
            heir = heir || (member && rig->hosts[host].priority > 0);
            continue;
        }
        spare_voters -= votes;
        spare_members -= member;
        rig_trace(rig, host, "FAULT host is lost for good");
        rig_isolate(rig, host, 1);
    }
    rig->hosts[primary].server.frozen = true;
    if (heir && !rig_run_until(rig, FAILOVER_LIMIT, first_shard_serves))
        rig_violation(rig, NO_HOST, "promise 5: only a minority is lost, and no primary was elected");
}

void run_seed(uint64_t seed, bool trace, struct run_result *result)
{
    struct rig_plan plan = pick_plan(seed, trace);
    struct rig *rig = rig_new(&plan);
    struct storm storm;
    *result = (struct run_result){};
    rig_trace(rig, NO_HOST, "%zu shard(s) of %zu, voters %s (mode %d), prefer %d, floor %u", plan.shard_count,
              plan.members_per_shard, plan.voters, (int)plan.voter_mode, (int)plan.prefer, plan.min_replicas);
    if (plan.members_per_shard > 2 && rng_chance(rig->rng, 0.25))
        rig->hosts[rng_below(rig->rng, plan.members_per_shard)].priority = 0;
    rig->latency = rng_chance(rig->rng, 0.7) ? 50 : rng_between(rig->rng, 50, rig_timeout(rig) / 50);
    rig_start(rig);
    if (!rig_run_until(rig, RECOVERY_LIMIT, rig_healthy))
        rig_violation(rig, NO_HOST, "promise 5: the cluster did not form");

    storm_begin(&storm, rig);
    rig_run(rig, STORM_LENGTH);
    storm_end(&storm);
    recover(&storm, result);
    /* Whatever was in flight lands, and must do no harm. */
    rig_run(rig, 1);
    recover(&storm, result);
    if (!rig->violation[0])
        lose_minority(rig);

    text_copy(result->violation, sizeof result->violation, rig->violation);
    result->faults = storm.count;
    for (size_t shard = 0; shard < plan.shard_count; shard++) {
        result->elections += rig->shards[shard].elections;
        result->confirmed += rig->shards[shard].confirmed_count;
    }
    rig_free(rig);
}
