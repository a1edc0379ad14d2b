/* The loop: look at the server, plan the next step, and send it with the next look. */
#include "drivers/redis/redis.h"

#include "config/address.h"
#include "config/settings.h"
#include "core/base/memory.h"
#include "core/base/rng.h"
#include "drivers/redis/contact.h"
#include "drivers/redis/plan.h"
#include "drivers/redis/users.h"
#include "hub/clock.h"
#include "hub/log.h"
#include "hub/task.h"

#include <stdlib.h>

enum {
    THOROUGH_LOOK_MS = 100,
    LOADING_LOOK_MS = 10,
    /* More than any order needs. Beyond it the server is not doing as told, and is asked at leisure. */
    STEPS_MAX = 6
};

struct redis {
    struct driver driver;
    struct driver_host host;
    struct driver_limits limits;
    struct order order;
    struct observation observation;
    struct contact *contact;
    bool serves_other_hosts;
    struct task *tick; /* ten times per node_timeout, whatever the server does */
    struct task *soon; /* for a look in between */

    uint64_t server_run_id;
    bool connected;
    bool known; /* the facts were read on the present link */
    struct facts facts;
    struct notes notes;
    struct position stopped_at; /* where it stopped writing, while writes are held */

    size_t in_flight;
    bool fence_in_flight;
    int steps;
    duration_ms link_wait_ms;
    instant_ms thorough_at;
    /* Counted in ticks, so that a stall of our own is not held against the server. */
    duration_ms silent_ms;
    struct error trouble; /* why we have no facts */
};

static void publish(struct redis *redis)
{
    struct observation copy = redis->observation;
    redis->host.observed(redis->host.context, &copy);
}

static void set_problem(struct redis *redis, const char *problem)
{
    if (problem[0])
        text_format(redis->observation.problem, TEXT_SIZE, "Redis at %s: %s", contact_address(redis->contact),
                    problem);
    else
        redis->observation.problem[0] = '\0';
}

static void lose_sight(struct redis *redis, enum service_state state, const char *problem)
{
    redis->observation = (struct observation){
        .state = state, .run_id = redis->observation.run_id, .home = redis->observation.home};
    set_problem(redis, problem);
}

static uint64_t run_id(const struct redis *redis)
{
    return redis->facts.replication.lost_data ? rng_mix(redis->server_run_id) : redis->server_run_id;
}

static bool order_applies(const struct redis *redis)
{
    return redis->known && (redis->order.role == ROLE_UNTOUCHED || redis->order.run_id == run_id(redis));
}

static struct plan plan_begin(struct redis *redis)
{
    return (struct plan){.order = &redis->order,
                         .facts = &redis->facts,
                         .limits = &redis->limits,
                         .self = redis->host.self,
                         .secret = contact_password(redis->contact),
                         .tls = contact_uses_tls(redis->contact),
                         .now = clock_now(),
                         .notes = &redis->notes,
                         .batch = batch_new()};
}

static void send_with_look(struct redis *redis, struct batch *batch)
{
    instant_ms now = clock_now();
    bool acts = batch->count > 0, thorough = acts || !redis->known || now >= redis->thorough_at;
    if (thorough)
        redis->thorough_at = now + THOROUGH_LOOK_MS - 1;
    if (acts)
        redis->link_wait_ms = 0;
    facts_ask(batch, thorough);
    batch->serial = redis->order.serial;
    redis->in_flight++;
    contact_send(redis->contact, batch);
}

static void advance(struct redis *redis)
{
    if (!redis->connected || redis->in_flight > 0)
        return;
    struct plan plan = plan_begin(redis);
    if (order_applies(redis))
        plan_step(&plan);
    send_with_look(redis, plan.batch);
}

static void look_again_soon(struct redis *redis)
{
    const struct replication *replication = &redis->facts.replication;
    duration_ms delay_ms = NEVER;
    if (replication->loading)
        delay_ms = LOADING_LOOK_MS;
    else if (redis->order.watch_closely || (redis->notes.grace == GRACE_PROMOTED &&
                                            redis->order.role == ROLE_PRIMARY && order_applies(redis)))
        delay_ms = 1;
    else if (redis->order.role == ROLE_REPLICA && !replication->linked &&
             redis->link_wait_ms < driver_interval_ms(&redis->limits))
        delay_ms = redis->link_wait_ms += 1 + redis->link_wait_ms / 4;
    if (delay_ms < driver_interval_ms(&redis->limits))
        task_after(redis->soon, delay_ms);
}

/* A primary's pings move its offset while writes are held. They carry nothing for a replica to wait for. */
static struct position current_position(struct redis *redis)
{
    const struct replication *replication = &redis->facts.replication;
    if (replication->replica || redis->notes.pause != PAUSE_ON) {
        redis->stopped_at.history = 0;
        return replication->position;
    }
    if (redis->stopped_at.history != replication->position.history)
        redis->stopped_at = replication->position;
    return redis->stopped_at;
}

static const char *what_is_under_way(const struct redis *redis)
{
    const struct replication *replication = &redis->facts.replication;
    if (replication->loading)
        return "loading its data";
    if (replication->copying)
        return "receiving a full copy of its primary's data";
    if (replication->lost_data)
        return "a full copy failed, and it needs another: see its log";
    if (redis->facts.stopped_by_disk)
        return "it cannot save to its disk, and refuses writes until it can: see its log";
    if (redis->order.role == ROLE_PRIMARY && redis->serves_other_hosts && replication->replicas == 0 &&
        users_must_be_local(&redis->facts))
        return PROTECTED_MODE;
    if (replication->strangers > 0 && redis->order.role == ROLE_PRIMARY)
        return "a replica that Hearsay did not admit is attached, and is dropped whenever it acknowledges: "
               "add it to the shard, or point it at a replica";
    return "";
}

static void observe(struct redis *redis)
{
    const struct replication *replication = &redis->facts.replication;
    redis->observation = (struct observation){.state = replication->loading ? SERVICE_BUSY : SERVICE_UP,
                                              .role = plan_observed_role(&redis->facts, &redis->notes),
                                              .run_id = run_id(redis),
                                              .home = facts_home(&redis->facts),
                                              .position = current_position(redis),
                                              .linked = replication->linked};
    set_problem(redis, what_is_under_way(redis));
}

static bool steps_succeeded(const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->first_question; i++) {
        const struct request *request = &batch->requests[i];
        if (!request_failed(request, ""))
            continue;
        request_explain(request, error);
        if (!request->optional)
            return false;
        log_warning("Redis: %s", error->text);
    }
    return true;
}

/* Judges the order by fresh facts, and takes the next step if there is one. */
static void reconcile(struct redis *redis, bool read_under_order)
{
    struct plan plan = plan_begin(redis);
    if (order_applies(redis) && plan_step(&plan) && read_under_order) {
        redis->observation.obeyed = redis->order.serial;
        redis->steps = 0;
    }
    if (plan.problem.text[0])
        set_problem(redis, plan.problem.text);
    if (plan.batch->count > 0 || !read_under_order) {
        redis->steps++;
        send_with_look(redis, plan.batch);
    } else {
        batch_free(plan.batch);
        look_again_soon(redis);
    }
}

static void forget_link(struct redis *redis)
{
    redis->connected = redis->known = redis->fence_in_flight = false;
    redis->in_flight = 0;
    redis->notes.pause = PAUSE_UNKNOWN;
}

static void on_answered(void *context, const struct batch *batch)
{
    struct redis *redis = context;
    redis->in_flight--;
    struct error failure;
    bool succeeded = steps_succeeded(batch, &failure);
    if (!succeeded)
        redis->notes.pause = PAUSE_UNKNOWN;
    if (!facts_read(&redis->facts, batch, &redis->trouble)) {
        /* Logging in again tells a lasting cause from one that passes. */
        forget_link(redis);
        contact_drop(redis->contact);
        return;
    }
    redis->known = true;
    redis->silent_ms = 0;
    redis->trouble.text[0] = '\0';
    if (redis->in_flight > 0)
        return;
    redis->fence_in_flight = redis->notes.promoting = false;
    observe(redis);
    if (succeeded && redis->steps < STEPS_MAX)
        reconcile(redis, batch->serial == redis->order.serial);
    else if (!redis->facts.replication.loading)
        set_problem(redis, succeeded ? "it does not keep the settings that Hearsay gives it" : failure.text);
    publish(redis);
}

static void on_begun(void *context, uint64_t server_run_id)
{
    struct redis *redis = context;
    forget_link(redis);
    if (server_run_id != redis->server_run_id) {
        redis->notes = (struct notes){};
        redis->facts.replication.lost_data = false;
    }
    redis->server_run_id = server_run_id;
    redis->connected = true;
    redis->trouble.text[0] = '\0';
    advance(redis);
}

static void on_lost(void *context, enum loss loss, const char *cause)
{
    struct redis *redis = context;
    forget_link(redis);
    error_set(&redis->trouble, "%s", cause);
    if (loss == LOSS_BROKEN)
        return;
    enum service_state before = redis->observation.state;
    if (loss == LOSS_EXITED) {
        redis->silent_ms = 0;
        lose_sight(redis, SERVICE_DOWN, "connection refused: it is not running, or listens elsewhere");
    } else {
        lose_sight(redis, SERVICE_UNREACHABLE, cause);
    }
    if (redis->observation.state != before)
        publish(redis);
}

static void on_silence(struct redis *redis)
{
    const char *cause = redis->trouble.text[0] ? redis->trouble.text : "it does not answer";
    contact_doubt(redis->contact, redis->limits.service_timeout_ms);
    if (redis->silent_ms >= redis->limits.service_timeout_ms)
        lose_sight(redis, SERVICE_UNREACHABLE, cause);
    else if (redis->observation.state == SERVICE_DOWN && redis->silent_ms > 0)
        lose_sight(redis, SERVICE_UNKNOWN, "it does not answer yet"); /* nothing refuses us any more */
    redis->silent_ms += driver_interval_ms(&redis->limits);
    publish(redis);
}

static void on_tick(void *context)
{
    struct redis *redis = context;
    task_after(redis->tick, driver_interval_ms(&redis->limits));
    redis->steps = 0;
    if (redis->silent_ms > 0 || !redis->connected) {
        on_silence(redis);
        return;
    }
    redis->silent_ms = driver_interval_ms(&redis->limits);
    advance(redis);
}

static void on_soon(void *context)
{
    advance(context);
}

static bool must_overtake(const struct redis *redis)
{
    bool leads = !redis->facts.replication.replica || redis->notes.promoting;
    enum role role = redis->order.role;
    return redis->in_flight > 0 && !redis->fence_in_flight && order_applies(redis) &&
           !redis->facts.replication.loading && (role == ROLE_DETACHED || (role == ROLE_REPLICA && leads));
}

static void obey(struct driver *driver, const struct order *order)
{
    struct redis *redis = (struct redis *)driver;
    bool lease_was_over = redis->order.role == ROLE_PRIMARY && redis->order.lease_expiry <= clock_now();
    bool news = order->serial != redis->order.serial || order->watch_closely > redis->order.watch_closely;
    redis->order = *order;
    if (!news && !lease_was_over)
        return;
    redis->steps = 0;
    if (!must_overtake(redis)) {
        advance(redis);
        return;
    }
    struct plan plan = plan_begin(redis);
    plan_fence(&plan);
    send_with_look(redis, plan.batch);
    redis->fence_in_flight = true;
}

static void configure(struct driver *driver, const struct settings *settings,
                      const struct driver_limits *limits)
{
    struct redis *redis = (struct redis *)driver;
    redis->limits = *limits;
    redis->serves_other_hosts = !address_is_local(settings->self->profile.service);
    struct error error;
    if (!contact_configure(redis->contact, settings, &error))
        log_error("%s; the earlier settings for Redis stay in use", error.text);
    task_after(redis->tick, driver_interval_ms(&redis->limits));
}

static void redis_free(struct driver *driver)
{
    struct redis *redis = (struct redis *)driver;
    contact_free(redis->contact);
    task_free(redis->tick);
    task_free(redis->soon);
    facts_fini(&redis->facts);
    free(redis);
}

struct driver *redis_driver_new(const struct driver_host *host, const struct settings *settings,
                                struct error *error)
{
    static const struct driver_operations operations = {obey, configure, redis_free};
    static const struct contact_handlers handlers = {on_begun, on_answered, on_lost};
    struct redis *redis = memory_new(1, sizeof *redis);
    redis->driver.operations = &operations;
    redis->host = *host;
    redis->contact = contact_new(host->loop, &handlers, redis);
    redis->tick = task_new(host->loop, on_tick, redis);
    redis->soon = task_new(host->loop, on_soon, redis);
    login_derive("", 0, NOBODY); /* OpenSSL's first use takes milliseconds: not in a failover */
    if (contact_configure(redis->contact, settings, error))
        return &redis->driver;
    redis_free(&redis->driver);
    return nullptr;
}
