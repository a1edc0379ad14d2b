/* A function that the loop runs at PRIORITY_PROTOCOL. It may free its own task. */
#pragma once

#include "core/base/types.h"

struct event_base;

/* With precise timers and the hub's priorities. Work for users yields to the protocol every millisecond. */
struct event_base *task_loop_new(void);

/* Runs when asked to. */
struct task *task_new(struct event_base *loop, void (*run)(void *context), void *context);
struct task *task_on_readable(struct event_base *loop, int fd, void (*run)(void *context), void *context);
struct task *task_on_signal(struct event_base *loop, int signal, void (*run)(void *context), void *context);
/* NULL is allowed. */
void task_free(struct task *task);

/* Later in this loop turn, once, however often it is asked. */
void task_soon(struct task *task);
/* Both replace the time that was set before. */
void task_at(struct task *task, instant_ms when);
void task_after(struct task *task, duration_ms delay);
bool task_is_set(const struct task *task);
