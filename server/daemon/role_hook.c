#include "daemon/role_hook.h"

#include "core/base/memory.h"
#include "drivers/exec/hooks.h"
#include "drivers/process/process.h"
#include "hub/task.h"

#include <stdlib.h>

struct role_hook {
    struct event_base *loop;
    struct hub *hub;
    const struct text_list *command;
    struct hooks common; /* it runs as the exec driver's hooks do */
    struct order order;
    enum role told_role; /* ROLE_UNTOUCHED at first */
    member_id told_upstream;
    struct task *start;
    struct process *running;
};

static bool has_news(const struct role_hook *hook)
{
    return hook->order.role != hook->told_role ||
           (hook->order.role == ROLE_REPLICA && hook->order.upstream.id != hook->told_upstream);
}

static void on_done(void *context, const struct process_result *result)
{
    struct role_hook *hook = context;
    hook->running = nullptr;
    char problem[TEXT_SIZE];
    text_format(problem, sizeof problem, "the on_role_change hook %s", result->summary);
    hub_set_problem(hook->hub, "role hook", result->succeeded ? nullptr : problem);
    task_soon(hook->start);
}

static void run(struct role_hook *hook)
{
    struct arena arena = {};
    struct process_request request = {
        .arguments = hook->command->items,
        .environment = hooks_environment(&hook->common, &hook->order, &arena),
        .directory = hook->common.directory,
        .timeout_ms = hook->common.timeout_ms,
        .done = on_done,
        .context = hook,
    };
    hook->running = process_start(hook->loop, &request);
    arena_fini(&arena);
}

static void on_start(void *context)
{
    struct role_hook *hook = context;
    if (hook->running || !has_news(hook))
        return;
    if (hook->command->count > 0)
        run(hook);
    hook->told_role = hook->order.role;
    hook->told_upstream = hook->order.upstream.id;
}

struct role_hook *role_hook_new(struct event_base *loop, struct hub *hub)
{
    struct role_hook *hook = memory_new(1, sizeof *hook);
    *hook = (struct role_hook){.loop = loop, .hub = hub, .start = task_new(loop, on_start, hook)};
    return hook;
}

void role_hook_free(struct role_hook *hook)
{
    process_cancel(hook->running);
    hooks_fini(&hook->common);
    task_free(hook->start);
    free(hook);
}

void role_hook_configure(struct role_hook *hook, const struct settings *settings,
                         duration_ms service_timeout_ms)
{
    hook->command = &settings->shard->hooks.on_role_change;
    hooks_configure(&hook->common, settings, service_timeout_ms);
}

void role_hook_tell(struct role_hook *hook, const struct order *order)
{
    hook->order = *order;
    /* Starting a program takes a moment, so the turn's messages and updates leave first. */
    if (has_news(hook))
        task_soon(hook->start);
}

bool role_hook_is_busy(const struct role_hook *hook)
{
    return hook->running || has_news(hook);
}
