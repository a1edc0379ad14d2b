#include "drivers/process/process.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "hub/clock.h"
#include "hub/hub.h"
#include "hub/thread.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = PROCESS_OUTPUT_SIZE / 2,
    PIPE_CAPACITY = 65536
};

struct capture {
    struct process *process;
    struct event *readable;
    size_t size;
    char text[PROCESS_OUTPUT_SIZE];
};

struct process {
    pid_t pid; /* 0 if it never started. It is not reaped before the end, so the ID stays its own. */
    int start_error;
    bool timed_out;
    duration_ms timeout_ms;
    struct event *ended;
    struct capture output, errors;
    void (*done)(void *context, const struct process_result *result);
    void (*progress)(void *context, const char *line);
    void *context;
};

static struct event *watch(struct event_base *loop, int descriptor, short what, event_callback_fn callback,
                           void *context)
{
    struct event *event = event_new(loop, descriptor, what, callback, context);
    event_priority_set(event, PRIORITY_PROTOCOL);
    return event;
}

static void unwatch(struct event *event)
{
    if (!event)
        return;
    int descriptor = event_get_fd(event);
    event_free(event);
    if (descriptor >= 0)
        close(descriptor);
}

static void process_free(struct process *process)
{
    unwatch(process->ended);
    unwatch(process->output.readable);
    unwatch(process->errors.readable);
    free(process);
}

static void last_line(const struct capture *capture, char line[TEXT_SIZE])
{
    size_t end = capture->size;
    while (end > 0 && strchr("\r\n ", capture->text[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr("\r\n", capture->text[start - 1]))
        start--;
    text_format(line, TEXT_SIZE, "%.*s", (int)(end - start), capture->text + start);
    text_make_printable(line);
}

static bool read_chunk(struct capture *capture)
{
    char chunk[CHUNK_SIZE];
    ssize_t count = read(event_get_fd(capture->readable), chunk, sizeof chunk);
    if (count == 0)
        event_del(capture->readable);
    if (count <= 0)
        return false;
    size_t room = sizeof capture->text - 1 - (size_t)count;
    if (capture->size > room) {
        memmove(capture->text, capture->text + capture->size - room, room);
        capture->size = room;
    }
    memcpy(capture->text + capture->size, chunk, (size_t)count);
    capture->size += (size_t)count;
    capture->text[capture->size] = '\0';
    return true;
}

/* Bounded, because a background child may hold the pipe and go on writing. */
static void drain(struct capture *capture)
{
    for (size_t size = 0; size < PIPE_CAPACITY && read_chunk(capture); size += CHUNK_SIZE)
        continue;
}

static void on_readable(evutil_socket_t, short, void *context)
{
    struct capture *capture = context;
    struct process *process = capture->process;
    if (!read_chunk(capture) || capture != &process->errors || !process->progress)
        return;
    char line[TEXT_SIZE];
    last_line(capture, line);
    process->progress(process->context, line);
}

static void reap(struct process *process, struct process_result *result)
{
    siginfo_t child = {};
    waitid(P_PID, (id_t)process->pid, &child, WEXITED);
    drain(&process->output);
    drain(&process->errors);
    result->code = child.si_status;
    if (child.si_code == CLD_EXITED) {
        result->end = PROCESS_EXITED;
        result->succeeded = result->code == 0;
        text_format(result->summary, TEXT_SIZE, "exited with status %d", result->code);
    } else if (process->timed_out) {
        result->end = PROCESS_TIMED_OUT;
        text_format(result->summary, TEXT_SIZE, "did not finish in %lld ms and was killed",
                    (long long)process->timeout_ms);
    } else {
        result->end = PROCESS_SIGNALLED;
        text_format(result->summary, TEXT_SIZE, "was ended by signal %d", result->code);
    }
    char line[TEXT_SIZE];
    last_line(&process->errors, line);
    if (!result->succeeded && line[0])
        text_append(result->summary, TEXT_SIZE, ": %s", line);
}

static void on_ended(evutil_socket_t, short what, void *context)
{
    struct process *process = context;
    if (!(what & EV_READ)) {
        process->timed_out = true;
        process_signal(process, SIGKILL);
        event_add(process->ended, nullptr);
        return;
    }
    struct process_result result = {.end = PROCESS_NOT_STARTED,
                                    .code = process->start_error,
                                    .output = process->output.text,
                                    .errors = process->errors.text};
    if (process->pid)
        reap(process, &result);
    else
        text_format(result.summary, TEXT_SIZE, "could not be started: %s", strerror(process->start_error));
    process->done(process->context, &result);
    process_free(process);
}

static size_t count_entries(const char *const *entries)
{
    size_t count = 0;
    while (entries && entries[count])
        count++;
    return count;
}

static bool overridden(const char *entry, const char *const *overrides, size_t count)
{
    size_t name_size = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(entry, overrides[i], name_size) == 0)
            return true;
    return false;
}

static const char **merge_environment(const char *const *overrides)
{
    size_t added = count_entries(overrides), inherited = count_entries((const char *const *)environ);
    const char **merged = memory_new(added + inherited + 1, sizeof *merged);
    size_t count = 0;
    for (; count < added; count++)
        merged[count] = overrides[count];
    for (size_t i = 0; i < inherited; i++)
        if (!overridden(environ[i], overrides, added))
            merged[count++] = environ[i];
    return merged;
}

/* Returns an errno. */
static int spawn(pid_t *pid, const struct process_request *request, int output, int errors)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (request->directory)
        posix_spawn_file_actions_addchdir_np(&files, request->directory);

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    const char **environment = merge_environment(request->environment);
    int failure = posix_spawnp(pid, request->arguments[0], &files, &attributes,
                               (char *const *)request->arguments, (char *const *)environment);
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* Returns the child's end of the pipe, or -1. */
static int open_capture(struct event_base *loop, struct process *process, struct capture *capture)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    evutil_make_socket_nonblocking(ends[0]);
    capture->process = process;
    /* At the users' priority, so that a program that floods its output cannot starve the protocol. */
    capture->readable = event_new(loop, ends[0], EV_READ | EV_PERSIST, on_readable, capture);
    event_add(capture->readable, nullptr);
    return ends[1];
}

static void *wait_for_child(void *pid)
{
    waitpid(*(pid_t *)pid, nullptr, 0);
    free(pid);
    return nullptr;
}

static void discard_child(struct process *process)
{
    if (!process->pid)
        return;
    process_signal(process, SIGKILL);
    pid_t *pid = memory_copy(&process->pid, sizeof *pid);
    if (!thread_start(nullptr, "reaper", wait_for_child, pid))
        wait_for_child(pid);
    process->pid = 0;
}

/* Returns a descriptor that becomes readable when the child ends, or -1. */
static int launch(struct event_base *loop, struct process *process, const struct process_request *request)
{
    int output = open_capture(loop, process, &process->output);
    int errors = output < 0 ? -1 : open_capture(loop, process, &process->errors);
    process->start_error = errors < 0 ? errno : spawn(&process->pid, request, output, errors);
    if (output >= 0)
        close(output);
    if (errors >= 0)
        close(errors);
    if (process->start_error) {
        process->pid = 0;
        return -1;
    }
    int child = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (child < 0) {
        process->start_error = errno;
        discard_child(process);
    }
    return child;
}

struct process *process_start(struct event_base *loop, const struct process_request *request)
{
    struct process *process = memory_new(1, sizeof *process);
    process->timeout_ms = request->timeout_ms;
    process->done = request->done;
    process->progress = request->progress;
    process->context = request->context;
    int child = launch(loop, process, request);
    process->ended = watch(loop, child, child < 0 ? 0 : EV_READ, on_ended, process);
    struct timeval timeout = clock_span(request->timeout_ms);
    if (child < 0)
        event_active(process->ended, EV_READ, 0);
    else
        event_add(process->ended, request->timeout_ms > 0 ? &timeout : nullptr);
    return process;
}

void process_signal(struct process *process, int signal)
{
    if (process->pid)
        kill(-process->pid, signal);
}

void process_cancel(struct process *process)
{
    if (!process)
        return;
    discard_child(process);
    process_free(process);
}
