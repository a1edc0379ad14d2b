/* One hook runs at a time, and each that acts is followed by `observe`. An order is obeyed once its hook has
 * succeeded and `observe` has shown the role. */
#include "drivers/exec/exec.h"

#include "core/base/memory.h"
#include "drivers/exec/hooks.h"
#include "drivers/exec/output.h"
#include "drivers/process/process.h"
#include "hub/clock.h"
#include "hub/task.h"

#include <signal.h>
#include <stdlib.h>

enum {
    CLOSE_WATCH_MS = 5 /* each look costs a process */
};

struct exec {
    struct driver driver;
    struct driver_host host;
    struct driver_limits limits;
    struct hooks hooks;
    struct order order;
    uint64_t wanted; /* the order's fingerprint */
    uint64_t done;   /* that of the last order whose hook succeeded, until another hook acts */
    struct observation observation;
    enum role reported_role; /* in the last observation's own words */
    struct task *tick, *next;

    struct process *process;
    enum hook running;
    uint64_t running_serial, running_fingerprint;
    bool overtaken;

    bool acted;             /* since `observe` last ran */
    instant_ms act_at;      /* a hook that has failed is not repeated before this */
    instant_ms blind_since; /* when the first `observe` that has not succeeded began; or NEVER */
    struct error action_trouble;
};

static enum hook hook_for(const struct exec *exec)
{
    if (exec->order.role == ROLE_PRIMARY)
        return HOOK_PROMOTE;
    return exec->order.role == ROLE_REPLICA && exec->hooks.commands[HOOK_FOLLOW] ? HOOK_FOLLOW : HOOK_FENCE;
}

static bool shows_role(const struct exec *exec)
{
    static const enum role results[HOOK_COUNT] = {
        [HOOK_PROMOTE] = ROLE_PRIMARY, [HOOK_FOLLOW] = ROLE_REPLICA, [HOOK_FENCE] = ROLE_DETACHED};
    return exec->reported_role == results[hook_for(exec)];
}

static bool order_applies(const struct exec *exec)
{
    return exec->order.role != ROLE_UNTOUCHED && exec->order.run_id == exec->observation.run_id;
}

static bool must_act(const struct exec *exec)
{
    instant_ms now = clock_now();
    bool up = exec->observation.state == SERVICE_UP;
    if (!order_applies(exec) || exec->acted || now < exec->act_at)
        return false;
    if (hook_for(exec) == HOOK_FENCE)
        return exec->done != exec->wanted || (up ? !shows_role(exec) : exec->reported_role == ROLE_PRIMARY);
    if (hook_for(exec) == HOOK_PROMOTE && now >= exec->order.lease_expiry)
        return false;
    return up && (exec->done != exec->wanted || !shows_role(exec));
}

static void publish(struct exec *exec)
{
    struct observation copy = exec->observation;
    if (exec->action_trouble.text[0])
        text_copy(copy.problem, sizeof copy.problem, exec->action_trouble.text);
    exec->host.observed(exec->host.context, &copy);
}

static void judge(struct exec *exec)
{
    struct observation *seen = &exec->observation;
    if (exec->running_serial != exec->order.serial)
        return;
    if (exec->order.role == ROLE_UNTOUCHED) {
        seen->obeyed = exec->order.serial;
    } else if (!order_applies(exec) || exec->done != exec->wanted) {
        return;
    } else if (!shows_role(exec)) {
        if (exec->acted && seen->state == SERVICE_UP)
            error_set(&exec->action_trouble, "the %s hook succeeded, but observe does not show the new role",
                      hook_names[hook_for(exec)]);
    } else if (exec->order.role == ROLE_REPLICA && hook_for(exec) == HOOK_FENCE && !seen->stateless) {
        text_copy(seen->problem, TEXT_SIZE, "a service that reports an offset needs a follow hook");
    } else {
        seen->obeyed = exec->order.serial;
        seen->role = exec->order.role;
        seen->linked |= seen->state == SERVICE_UP && seen->stateless && seen->role == ROLE_REPLICA;
        exec->action_trouble.text[0] = '\0';
    }
}

static bool read_output(struct exec *exec, const struct process_result *result, struct error *error)
{
    if (!result->succeeded)
        return error_set(error, "the observe hook (%s) %s", exec->hooks.commands[HOOK_OBSERVE][0],
                         result->summary);
    char text[PROCESS_OUTPUT_SIZE];
    text_copy(text, sizeof text, result->output);
    struct report report;
    if (!output_parse(text, &report, error) || !report_apply(&report, &exec->observation, error))
        return error_wrap(error, "the observe hook's output");
    exec->reported_role = report.role;
    return true;
}

static void observed(struct exec *exec, const struct process_result *result)
{
    struct error error;
    if (read_output(exec, result, &error)) {
        exec->blind_since = NEVER;
        judge(exec);
    } else if (result->end == PROCESS_NOT_STARTED || exec->observation.state != SERVICE_UP ||
               clock_now() - exec->blind_since >= exec->limits.service_timeout_ms) {
        report_missing(&exec->observation, SERVICE_UNREACHABLE, error.text);
    } else {
        text_copy(exec->observation.problem, TEXT_SIZE, error.text);
    }
    exec->acted = false;
}

static void acted(struct exec *exec, const struct process_result *result)
{
    bool current = exec->running_fingerprint == exec->wanted;
    exec->acted = current;
    if (current)
        exec->act_at = clock_now() + driver_interval_ms(&exec->limits);
    if (result->succeeded)
        exec->done = exec->running_fingerprint;
    else if (current)
        error_set(&exec->action_trouble, "the %s hook %s", hook_names[exec->running], result->summary);
}

static void on_done(void *context, const struct process_result *result)
{
    struct exec *exec = context;
    exec->process = nullptr;
    bool looked = exec->running == HOOK_OBSERVE && !exec->overtaken;
    if (looked)
        observed(exec, result);
    else if (!exec->overtaken)
        acted(exec, result);
    if (!looked || must_act(exec) || exec->running_serial != exec->order.serial)
        task_soon(exec->next);
    else if (exec->order.watch_closely)
        task_after(exec->next, CLOSE_WATCH_MS);
    if (looked)
        publish(exec);
}

static void run_next(void *context)
{
    struct exec *exec = context;
    if (exec->process)
        return;
    exec->running = must_act(exec) ? hook_for(exec) : HOOK_OBSERVE;
    exec->running_serial = exec->order.serial;
    exec->running_fingerprint = exec->wanted;
    exec->overtaken = false;
    if (exec->running != HOOK_OBSERVE)
        exec->done = 0;
    else if (exec->blind_since == NEVER)
        exec->blind_since = clock_now();
    struct arena arena = {};
    exec->process = process_start(exec->host.loop,
                                  &(struct process_request){
                                      .arguments = exec->hooks.commands[exec->running],
                                      .environment = hooks_environment(&exec->hooks, &exec->order, &arena),
                                      .directory = exec->hooks.directory,
                                      .timeout_ms = exec->hooks.timeout_ms,
                                      .done = on_done,
                                      .context = exec,
                                  });
    arena_fini(&arena);
}

static void on_tick(void *context)
{
    struct exec *exec = context;
    task_after(exec->tick, driver_interval_ms(&exec->limits));
    if (!exec->process) {
        run_next(exec);
        return;
    }
    if (exec->running == HOOK_OBSERVE && exec->observation.state != SERVICE_UNREACHABLE &&
        clock_now() - exec->blind_since >= exec->limits.service_timeout_ms)
        report_missing(&exec->observation, SERVICE_UNREACHABLE, "the observe hook does not finish");
    publish(exec);
}

static bool must_overtake(const struct exec *exec)
{
    bool may_lead = exec->reported_role == ROLE_PRIMARY || exec->running == HOOK_PROMOTE;
    return exec->process && exec->running != HOOK_FENCE && order_applies(exec) &&
           exec->order.role != ROLE_PRIMARY && (may_lead || hook_for(exec) == HOOK_FENCE);
}

static void obey(struct driver *driver, const struct order *order)
{
    struct exec *exec = (struct exec *)driver;
    bool news = order->serial != exec->order.serial;
    uint64_t before = exec->wanted;
    exec->order = *order;
    exec->wanted = hooks_fingerprint(&exec->hooks, order);
    if (exec->wanted != before) {
        exec->acted = false;
        exec->act_at = 0;
        exec->action_trouble.text[0] = '\0';
        /* The fence waits until the hook is dead, or a promotion could land after it. */
        if (must_overtake(exec)) {
            exec->overtaken = true;
            process_signal(exec->process, SIGKILL);
        }
    }
    if (news || must_act(exec))
        task_soon(exec->next);
}

static void configure(struct driver *driver, const struct settings *settings,
                      const struct driver_limits *limits)
{
    struct exec *exec = (struct exec *)driver;
    exec->limits = *limits;
    hooks_configure(&exec->hooks, settings, limits->service_timeout_ms);
    task_after(exec->tick, 0);
}

static void exec_free(struct driver *driver)
{
    struct exec *exec = (struct exec *)driver;
    process_cancel(exec->process);
    task_free(exec->tick);
    task_free(exec->next);
    hooks_fini(&exec->hooks);
    free(exec);
}

struct driver *exec_driver_new(const struct driver_host *host, const struct settings *, struct error *)
{
    /* The loader has checked the hooks, and configure() takes them. */
    static const struct driver_operations operations = {obey, configure, exec_free};
    struct exec *exec = memory_new(1, sizeof *exec);
    exec->driver.operations = &operations;
    exec->host = *host;
    exec->blind_since = NEVER;
    exec->tick = task_new(host->loop, on_tick, exec);
    exec->next = task_new(host->loop, run_next, exec);
    return &exec->driver;
}
