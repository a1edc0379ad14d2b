#include "hub/task.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/hub.h"

#include <event2/event.h>
#include <stdlib.h>

struct task {
    struct event *event;
    void (*run)(void *context);
    void *context;
};

struct event_base *task_loop_new(void)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                      EVENT_BASE_FLAG_IGNORE_ENV);
    struct timeval slice = clock_span(1);
    event_config_set_max_dispatch_interval(config, &slice, -1, PRIORITY_USERS);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    if (!loop)
        abort();
    event_base_priority_init(loop, PRIORITY_COUNT);
    return loop;
}

static void on_event(evutil_socket_t, short, void *context)
{
    const struct task *task = context;
    task->run(task->context);
}

static struct task *make(struct event_base *loop, int fd, short what, void (*run)(void *), void *context)
{
    struct task *task = memory_new(1, sizeof *task);
    *task = (struct task){event_new(loop, fd, what, on_event, task), run, context};
    event_priority_set(task->event, PRIORITY_PROTOCOL);
    if (what)
        event_add(task->event, nullptr);
    return task;
}

struct task *task_new(struct event_base *loop, void (*run)(void *context), void *context)
{
    return make(loop, -1, 0, run, context);
}

struct task *task_on_readable(struct event_base *loop, int fd, void (*run)(void *context), void *context)
{
    return make(loop, fd, EV_READ | EV_PERSIST, run, context);
}

struct task *task_on_signal(struct event_base *loop, int signal, void (*run)(void *context), void *context)
{
    return make(loop, signal, EV_SIGNAL | EV_PERSIST, run, context);
}

void task_free(struct task *task)
{
    if (task)
        event_free(task->event);
    free(task);
}

void task_soon(struct task *task)
{
    event_active(task->event, EV_READ, 0);
}

void task_at(struct task *task, instant_ms when)
{
    struct timeval delay = clock_until(when);
    event_add(task->event, &delay);
}

void task_after(struct task *task, duration_ms delay)
{
    struct timeval span = clock_span(delay);
    event_add(task->event, &span);
}

bool task_is_set(const struct task *task)
{
    return event_pending(task->event, EV_TIMEOUT, nullptr) != 0;
}
