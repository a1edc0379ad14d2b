#include "drivers/redis/plan.h"

#include "drivers/redis/users.h"
#include "hub/net.h"

#include <string.h>

/* A replica of an address where nothing can listen is read-only and silent, and keeps its replication ID,
 * offset and backlog for a partial resync later. */
#define NOWHERE "127.0.0.1", "0"
/* As min-replicas-to-write it refuses every write, and as min-replicas-max-lag it is no bound. */
#define UNREACHABLE_NUMBER "1000000000"

enum {
    NUMBER_SIZE = 24,
    /* Held writes run when a pause ends, so it must outlast any lease even if the sidecar dies. */
    PAUSE_MARGIN_MS = 60000,
    PAUSE_NODE_TIMEOUTS = 10,
    PAUSE_RENEWAL_MS = 10000,
    /* Idle replicas acknowledge once a second, and lag is counted in whole seconds. */
    SHORTEST_LAG_S = 2
};

static bool is_set(const struct facts *facts, enum redis_setting setting, const char *value)
{
    return strcmp(facts->settings[setting], value) == 0;
}

static void set(struct plan *plan, enum redis_setting setting, const char *value)
{
    if (!is_set(plan->facts, setting, value))
        batch_add(plan->batch, "CONFIG", "SET", redis_setting_names[setting], value);
}

static void set_number(struct plan *plan, enum redis_setting setting, int64_t value)
{
    char text[NUMBER_SIZE];
    text_format(text, sizeof text, "%lld", (long long)value);
    set(plan, setting, text);
}

static bool nothing_planned(const struct plan *plan)
{
    return plan->batch->count == 0;
}

static void hold_writes(struct plan *plan)
{
    char span[NUMBER_SIZE];
    text_format(span, sizeof span, "%lld",
                (long long)plan->limits->node_timeout_ms * PAUSE_NODE_TIMEOUTS + PAUSE_MARGIN_MS);
    batch_add(plan->batch, "CLIENT", "PAUSE", span, "WRITE");
    plan->notes->pause = PAUSE_ON;
    plan->notes->paused_at = plan->now;
}

static void release_writes(struct plan *plan)
{
    if (plan->notes->pause != PAUSE_OFF)
        batch_add(plan->batch, "CLIENT", "UNPAUSE");
    plan->notes->pause = PAUSE_OFF;
}

/* Many clients look for the primary again only when their connection closes. Held writes go with them. */
static void end_sessions(struct plan *plan)
{
    batch_add(plan->batch, "CLIENT", "KILL", "TYPE", "normal");
    batch_add(plan->batch, "CLIENT", "KILL", "TYPE", "pubsub");
}

static void send_held_clients_away(struct plan *plan)
{
    if (!plan->notes->holding)
        return;
    plan->notes->holding = false;
    end_sessions(plan);
    release_writes(plan);
}

static void stay_read_only(struct plan *plan)
{
    set(plan, SETTING_READ_ONLY, "yes");
    users_admit(plan->batch, plan->facts, nullptr, 0);
    if (plan->notes->holding && plan->order->hold_clients)
        return;
    send_held_clients_away(plan);
    release_writes(plan);
}

void plan_fence(struct plan *plan)
{
    struct notes *notes = plan->notes;
    batch_add(plan->batch, "REPLICAOF", NOWHERE);
    if (!plan->facts->replication.replica || notes->promoting) {
        notes->deposed = true;
        notes->holding = plan->order->hold_clients && notes->pause == PAUSE_ON;
        if (!notes->holding)
            end_sessions(plan);
        batch_add(plan->batch, "CLIENT", "KILL", "TYPE", "replica");
    }
    stay_read_only(plan);
}

static bool is_detached(const struct facts *facts)
{
    return facts->replication.replica && facts->replication.upstream_port == 0;
}

static bool detach(struct plan *plan)
{
    if (is_detached(plan->facts))
        stay_read_only(plan);
    else
        plan_fence(plan);
    return nothing_planned(plan);
}

static bool follows(const struct plan *plan, const char *host, uint16_t port, const struct login *login)
{
    const struct replication *replication = &plan->facts->replication;
    /* Left alone, a replica tries again only once a second. */
    bool idle = !replication->linked && !replication->copying && plan->notes->followed != plan->order->serial;
    return replication->replica && !idle && replication->upstream_port == port &&
           strcmp(replication->upstream_host, host) == 0 &&
           is_set(plan->facts, SETTING_UPSTREAM_USER, login->user);
}

static void begin_following(struct plan *plan, const char *host, uint16_t port)
{
    char port_text[NUMBER_SIZE];
    text_format(port_text, sizeof port_text, "%u", port);
    batch_add(plan->batch, "REPLICAOF", host, port_text);
    /* Those who came back before they had heard of the new primary. */
    if (plan->notes->deposed)
        end_sessions(plan);
    plan->notes->deposed = false;
    plan->notes->followed = plan->order->serial;
}

static bool follow(struct plan *plan)
{
    const struct order *order = plan->order;
    char host[ADDRESS_SIZE];
    uint16_t port;
    if (!net_split(order->upstream.address, host, &port, &plan->problem)) {
        detach(plan);
        return error_wrap(&plan->problem, "cannot follow %s", order->upstream.name);
    }
    struct login login = login_derive(plan->secret, order->upstream.run_id, plan->self);
    /* A live link keeps the user that it logged in as, so the user changes only while detached. */
    if (follows(plan, host, port, &login))
        stay_read_only(plan);
    else
        detach(plan);
    set(plan, SETTING_UPSTREAM_USER, login.user);
    set(plan, SETTING_UPSTREAM_PASSWORD, login.password);
    if (plan->tls)
        set(plan, SETTING_UPSTREAM_TLS, "yes");
    if (nothing_planned(plan) && is_detached(plan->facts))
        begin_following(plan, host, port);
    return nothing_planned(plan);
}

static void admit_replicas(struct plan *plan)
{
    const struct guard *guard = &plan->order->guard;
    struct login logins[SHARD_MEMBERS_MAX];
    for (size_t i = 0; i < guard->count; i++)
        logins[i] = login_derive(plan->secret, plan->order->run_id, guard->replicas[i].id);
    users_forbid_acks(plan->batch, plan->facts);
    users_admit(plan->batch, plan->facts, logins, guard->count);
    set(plan, SETTING_SYNC_DELAY, "0");
    /* A running sidecar drops a silent replica by itself, and within this time. Without one, Redis would
     * count a half-open link for a minute. */
    const struct driver_limits *limits = plan->limits;
    duration_ms lag_ms =
        limits->max_lag_ms ? limits->max_lag_ms : limits->service_timeout_ms + limits->node_timeout_ms;
    int64_t lag_s = (lag_ms + 999) / 1000;
    set_number(plan, SETTING_MAX_LAG, lag_s > SHORTEST_LAG_S ? lag_s : SHORTEST_LAG_S);
}

static void begin_grace(struct plan *plan)
{
    const struct replication *replication = &plan->facts->replication;
    struct notes *notes = plan->notes;
    bool adopted = !notes->led && replication->replicas > 0 && !users_on_server(plan->facts);
    if (replication->replica || adopted) {
        notes->grace = replication->replica ? GRACE_PROMOTED : GRACE_ADOPTED;
        notes->grace_until = plan->now + plan->limits->node_timeout_ms;
    }
    notes->led = true;
}

static bool grace_is_over(const struct plan *plan)
{
    const struct replication *replication = &plan->facts->replication;
    bool attached = replication->replicas - replication->strangers >= plan->order->guard.acks;
    /* Many more writes would cost the replicas a full copy. */
    bool crowded = replication->position.offset - replication->position.fork > replication->backlog_size / 4;
    return plan->now >= plan->notes->grace_until ||
           (plan->notes->grace == GRACE_PROMOTED && (attached || crowded));
}

static void require_replicas(struct plan *plan)
{
    uint32_t count = plan->order->guard.acks, floor = plan->limits->min_replicas_to_write;
    if (plan->notes->grace == GRACE_ADOPTED)
        count = 0;
    else if (plan->notes->grace == GRACE_PROMOTED && floor < count)
        count = floor;
    set_number(plan, SETTING_MIN_REPLICAS, count);
}

static void promote(struct plan *plan)
{
    if (!plan->facts->replication.replica)
        return;
    batch_add(plan->batch, "REPLICAOF", "NO", "ONE");
    plan->notes->promoting = true;
    plan->notes->deposed = false;
}

static bool is_closed(const struct facts *facts)
{
    return is_set(facts, SETTING_MIN_REPLICAS, UNREACHABLE_NUMBER);
}

static bool lead(struct plan *plan)
{
    bool writable =
        !plan->facts->replication.replica && !is_closed(plan->facts) && plan->notes->pause == PAUSE_OFF;
    if (!writable && plan->now >= plan->order->lease_expiry)
        return false;
    begin_grace(plan);
    /* Admitting cuts off an adopted primary's replicas; otherwise lowering the count may open the server. */
    if (plan->notes->grace == GRACE_ADOPTED)
        require_replicas(plan);
    admit_replicas(plan);
    if (plan->notes->grace != GRACE_ADOPTED)
        require_replicas(plan);
    if (nothing_planned(plan)) {
        promote(plan);
        release_writes(plan);
    }
    bool in_force = nothing_planned(plan);
    if (in_force && plan->notes->grace != GRACE_NONE && grace_is_over(plan)) {
        plan->notes->grace = GRACE_NONE;
        require_replicas(plan);
    }
    return in_force;
}

/* A replica with no upstream refuses to be copied, so a donor too is a primary. The pause also keeps keys
 * from expiring or being evicted. */
static bool serve_without_writes(struct plan *plan)
{
    bool donor = plan->order->role == ROLE_DONOR;
    if (plan->notes->pause != PAUSE_ON)
        hold_writes(plan);
    admit_replicas(plan);
    if (donor && !is_closed(plan->facts)) {
        set(plan, SETTING_MIN_REPLICAS, UNREACHABLE_NUMBER);
        if (!plan->facts->replication.replica)
            end_sessions(plan);
    }
    if (!donor)
        set_number(plan, SETTING_MIN_REPLICAS, plan->order->guard.acks);
    if (nothing_planned(plan))
        promote(plan);
    bool in_force = nothing_planned(plan);
    if (in_force && plan->now - plan->notes->paused_at >= PAUSE_RENEWAL_MS)
        hold_writes(plan);
    return in_force;
}

/* A server that is loading refuses REPLICAOF, and a primary would take writes the moment it has finished. */
static bool wait_for_load(struct plan *plan)
{
    if (!plan->facts->replication.replica && plan->order->role != ROLE_PRIMARY) {
        set(plan, SETTING_MAX_LAG, UNREACHABLE_NUMBER);
        set(plan, SETTING_MIN_REPLICAS, UNREACHABLE_NUMBER);
    }
    return false;
}

static void keep_up(struct plan *plan)
{
    struct notes *notes = plan->notes;
    size_t before = plan->batch->count;
    if (!notes->unsaving)
        users_unsave(plan->batch, plan->facts, &notes->saves);
    notes->unsaving = plan->batch->count > before;
    notes->saves = plan->facts->saves;
    if (plan->order->role == ROLE_REPLICA)
        users_allow_acks(plan->batch, plan->facts);
}

bool plan_step(struct plan *plan)
{
    static bool (*const steps[])(struct plan *) = {
        [ROLE_DETACHED] = detach,
        [ROLE_REPLICA] = follow,
        [ROLE_DONOR] = serve_without_writes,
        [ROLE_QUIESCED] = serve_without_writes,
        [ROLE_PRIMARY] = lead,
    };
    /* A pause must not leave a fenced server's clients waiting. */
    if (plan->order->role == ROLE_UNTOUCHED) {
        send_held_clients_away(plan);
        return nothing_planned(plan);
    }
    if (plan->order->role != ROLE_PRIMARY)
        plan->notes->grace = GRACE_NONE;
    if (plan->facts->replication.loading)
        return wait_for_load(plan);
    if (!plan->notes->led && !users_on_server(plan->facts))
        plan->notes->saves = plan->facts->saves;
    if (!steps[plan->order->role](plan))
        return false;
    keep_up(plan);
    return true;
}

enum role plan_observed_role(const struct facts *facts, const struct notes *notes)
{
    if (facts->replication.replica)
        return is_detached(facts) && is_set(facts, SETTING_READ_ONLY, "yes") ? ROLE_DETACHED : ROLE_REPLICA;
    if (notes->pause != PAUSE_ON)
        return ROLE_PRIMARY;
    return is_closed(facts) ? ROLE_DONOR : ROLE_QUIESCED;
}
