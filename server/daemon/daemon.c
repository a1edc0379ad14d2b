#include "daemon/daemon.h"

#include "daemon/front.h"
#include "daemon/host.h"
#include "daemon/setup.h"
#include "daemon/supervisor.h"
#include "hub/clock.h"
#include "hub/log.h"
#include "hub/task.h"

#include <event2/event.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* Last words have this long to find a link. */
    BACKLOG_WAIT_MS = 250,
    /* nng sends from its own threads, and cannot be asked whether it is done. */
    LINGER_MS = 5,
    FIRST_TRIM_MS = 1000,
    TRIM_GAP_MS = 10000,
};

struct daemon {
    const char *path;
    const char *name;
    struct settings *settings;
    struct event_base *loop;
    struct host *host;
    struct front *front;
    struct task *signals[3];
    struct task *close_front;
    struct task *linger;
    struct task *trim;
    bool stopping;
    bool closing;
    instant_ms give_up_backlog;
};

static void configure_log(const struct settings *settings)
{
    static const enum severity severities[] = {
        [LOG_LEVEL_DEBUG] = SEVERITY_DEBUG,
        [LOG_LEVEL_INFO] = SEVERITY_INFO,
        [LOG_LEVEL_WARNING] = SEVERITY_WARNING,
        [LOG_LEVEL_ERROR] = SEVERITY_ERROR,
    };
    log_configure(severities[settings->log.level], settings->log.format == LOG_FORMAT_JSON);
}

static bool reload(struct daemon *daemon, struct error *error)
{
    struct findings findings = {};
    struct settings *fresh = settings_load(daemon->path, daemon->name, &findings);
    if (!fresh)
        findings_summarize(&findings, error);
    findings_fini(&findings);
    if (!fresh || !setup_can_reload(daemon->settings, fresh, error) ||
        !front_reload(daemon->front, fresh, error)) {
        settings_free(fresh);
        return false;
    }
    configure_log(fresh);
    host_configure(daemon->host, fresh);
    settings_free(daemon->settings);
    daemon->settings = fresh;
    log_info("reloaded %s", fresh->path);
    return true;
}

static void on_hang_up(void *context)
{
    struct daemon *daemon = context;
    if (daemon->closing)
        return;
    char state[TEXT_SIZE];
    text_format(state, sizeof state, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_monotonic_us());
    supervisor_notify(state);
    struct hub *hub = host_hub(daemon->host);
    hub_set_problem(hub, "reload", nullptr);
    struct error error;
    if (!reload(daemon, &error)) {
        error_wrap(&error, "the reload failed, and nothing was changed");
        hub_set_problem(hub, "reload", error.text);
    }
    supervisor_notify("READY=1");
}

static void on_linger(void *context)
{
    struct daemon *daemon = context;
    if (host_runs_hook(daemon->host) ||
        (host_has_backlog(daemon->host) && clock_now() < daemon->give_up_backlog)) {
        task_after(daemon->linger, LINGER_MS);
        return;
    }
    struct timeval linger = clock_span(LINGER_MS);
    event_base_loopexit(daemon->loop, &linger);
}

static void on_front_closed(void *context)
{
    struct daemon *daemon = context;
    task_soon(daemon->linger);
}

static void on_close_front(void *context)
{
    struct daemon *daemon = context;
    if (daemon->closing)
        return;
    daemon->closing = true;
    daemon->give_up_backlog = clock_now() + BACKLOG_WAIT_MS;
    front_shut_down(daemon->front, on_front_closed, daemon);
}

static void exit_at_once(int signal)
{
    _exit(128 + signal);
}

/* From here on a signal needs no loop, so it works even if that waits for a hung disk. */
static void begin_to_stop(struct daemon *daemon)
{
    daemon->stopping = true;
    signal(SIGTERM, exit_at_once);
    signal(SIGINT, exit_at_once);
    supervisor_notify("STOPPING=1");
}

static void on_left(void *context)
{
    struct daemon *daemon = context;
    begin_to_stop(daemon);
    log_info("stopping, as this member has left the cluster");
    task_soon(daemon->close_front);
}

static void on_shut_down(void *context, const struct outcome *outcome)
{
    if (outcome->code != OUTCOME_DONE)
        log_warning("stopping all the same: %s", outcome->text);
    on_close_front(context);
}

static void on_stop_signal(void *context)
{
    struct daemon *daemon = context;
    if (daemon->stopping)
        exit_at_once(SIGTERM);
    begin_to_stop(daemon);
    log_info("stopping; a second signal ends it at once");
    hub_command(host_hub(daemon->host), &(struct command){.kind = COMMAND_SHUT_DOWN}, on_shut_down, daemon);
}

/* Gives back what a burst left free in the middle of the heap, which free() alone does not. */
static void on_trim(void *context)
{
    struct daemon *daemon = context;
    malloc_trim(0);
    task_after(daemon->trim, TRIM_GAP_MS);
}

/* Errors go out bare, as a compiler's do, since the file that would choose the log's format is unread. */
static bool load_settings(struct daemon *daemon)
{
    struct findings findings = {};
    daemon->settings = settings_load(daemon->path, daemon->name, &findings);
    if (daemon->settings)
        configure_log(daemon->settings);
    for (size_t i = 0; i < findings.count; i++)
        if (daemon->settings)
            log_warning("%s", findings.items[i].text);
        else
            fprintf(stderr, "%s\n", findings.items[i].text);
    findings_fini(&findings);
    return daemon->settings != nullptr;
}

static bool start(struct daemon *daemon, struct error *error)
{
    struct event_base *loop = daemon->loop = task_loop_new();
    daemon->signals[0] = task_on_signal(loop, SIGHUP, on_hang_up, daemon);
    daemon->signals[1] = task_on_signal(loop, SIGTERM, on_stop_signal, daemon);
    daemon->signals[2] = task_on_signal(loop, SIGINT, on_stop_signal, daemon);
    daemon->close_front = task_new(loop, on_close_front, daemon);
    daemon->linger = task_new(loop, on_linger, daemon);
    daemon->trim = task_new(loop, on_trim, daemon);
    task_after(daemon->trim, FIRST_TRIM_MS);
    daemon->host = host_new(&(struct host_setup){loop, daemon->settings, on_left, daemon}, error);
    if (!daemon->host)
        return false;
    daemon->front =
        front_new(loop, host_hub(daemon->host), host_driver(daemon->host), daemon->settings, error);
    return daemon->front && host_start(daemon->host, error);
}

bool daemon_run(const char *path, const char *name)
{
    /* nng's threads refer to parts of it until the process is gone. */
    static struct daemon daemon;
    daemon.path = path;
    daemon.name = name;
    if (!load_settings(&daemon))
        return false;
    log_start();
    struct error error;
    if (!start(&daemon, &error)) {
        log_error("%s", error.text);
        return false;
    }
    supervisor_notify("READY=1");
    event_base_dispatch(daemon.loop);
    front_free(daemon.front);
    host_close(daemon.host);
    log_info("stopped");
    return true;
}
