/* Runs a program without blocking the loop. It gets a process group of its own, no input, default signal
 * handling and none of our descriptors. */
#pragma once

#include "core/base/types.h"

struct event_base;

enum {
    PROCESS_OUTPUT_SIZE = 8192
};

enum process_end {
    PROCESS_EXITED,
    PROCESS_SIGNALLED,
    PROCESS_TIMED_OUT,
    PROCESS_NOT_STARTED
};

struct process_result {
    bool succeeded; /* it exited with status 0 */
    enum process_end end;
    int code;           /* the exit status, the signal, or the errno that kept it from starting */
    const char *output; /* the end of its stdout */
    const char *errors; /* the end of its stderr */
    /* To follow the program's name in a message: "exited with status 2: the last line of stderr". */
    char summary[TEXT_SIZE];
};

/* Nothing here is used after process_start() returns, but the callbacks and their context. */
struct process_request {
    const char *const *arguments;   /* ends with NULL; the first is looked up in PATH unless it has a slash */
    const char *const *environment; /* "NAME=value" entries that override ours, ending with NULL; or NULL */
    const char *directory;          /* or NULL */
    duration_ms timeout_ms;         /* after which the whole group is killed; 0: never */
    /* Runs once, when the program itself has ended, and never from inside a call to this module. The
     * process is gone by then. What the program started in the background is left running. */
    void (*done)(void *context, const struct process_result *result);
    /* Optional: the last line of stderr, whenever more arrives. It must not cancel the process. */
    void (*progress)(void *context, const char *line);
    void *context;
};

/* A program that cannot be started is reported through `done`. */
struct process *process_start(struct event_base *loop, const struct process_request *request);
/* Signals the whole group. `done` still runs. */
void process_signal(struct process *process, int signal);
/* Kills the whole group, and `done` never runs. NULL is allowed. */
void process_cancel(struct process *process);
