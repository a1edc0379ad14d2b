/* We cannot stop an application, so it leads only on a lease that it checks against its own clock. At most
 * one run holds an unexpired lease from this member, and none outlasts the member's own. */
#include "drivers/app/app.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/random.h"
#include "hub/task.h"

#include <stdlib.h>

enum {
    /* Twice what clocks may differ by, and the millisecond that each reading drops. */
    DRIFT_PERCENT = 2,
    ROUNDING_MS = 2,
    CLOSE_WATCH_MS = 2
};

static constexpr int64_t OWN_CLOCK_MAX = INT64_MAX / 2;
#define NOT_ATTACHED "no application is attached: start it, and have it call WorkloadService.Attach"

struct app {
    struct driver driver;
    struct driver_host host;
    struct driver_limits limits;
    struct order order;
    struct observation observation;
    struct task *tick, *news;
    instant_ms started_at;

    struct app_stream *stream;
    instant_ms heard_at;
    int64_t own_heard_ms; /* read by the application no later than `heard_at` */
    struct assignment assignment;
    uint64_t assigned_order; /* the serial of the order behind it */

    instant_ms leased_until; /* every lease that was handed out is over by then */
    uint64_t holder;         /* the run that may hold one; 0 while we cannot know */
};

static bool others_may_lead(const struct app *app)
{
    return app->holder != app->observation.run_id && clock_now() < app->leased_until;
}

/* The application read its clock before we heard it, so a lease counted from that reading ends no later than
 * the same span counted from our hearing, however late either message was. */
static bool grant(struct app *app)
{
    instant_ms end = app->heard_at + app->limits.node_timeout_ms;
    if (end > app->order.lease_expiry)
        end = app->order.lease_expiry;
    if (app->observation.state != SERVICE_UP || others_may_lead(app) || end <= clock_now())
        return false;
    duration_ms span_ms = end - app->heard_at;
    app->assignment.own_lease_end_ms =
        app->own_heard_ms + span_ms * (100 - DRIFT_PERCENT) / 100 - ROUNDING_MS;
    app->holder = app->observation.run_id;
    if (end > app->leased_until)
        app->leased_until = end;
    return true;
}

static bool order_applies(const struct app *app)
{
    return app->order.role == ROLE_UNTOUCHED || app->order.run_id == app->observation.run_id;
}

static void assign(struct app *app)
{
    if (!app->stream)
        return;
    struct assignment *assignment = &app->assignment;
    assignment->own_lease_end_ms = 0;
    enum role role = order_applies(app) ? app->order.role : ROLE_UNTOUCHED;
    if (role == ROLE_PRIMARY && !grant(app))
        role = ROLE_UNTOUCHED;
    if (role != assignment->role || app->assigned_order != app->order.serial)
        assignment->serial++;
    assignment->role = role;
    assignment->report_interval_ms =
        app->order.watch_closely ? CLOSE_WATCH_MS : driver_interval_ms(&app->limits);
    app->assigned_order = app->order.serial;
    app->stream->assign(app->stream, assignment);
}

static bool stops_writes(enum role role)
{
    return role != ROLE_UNTOUCHED && role != ROLE_PRIMARY;
}

/* Notes what the report shows of the lease, the role and the order. */
static void judge(struct app *app, const struct app_report *report, enum role role_before)
{
    struct observation *seen = &app->observation;
    const struct assignment *assignment = &app->assignment;
    bool leads = report->own_lease_end_ms > report->own_now_ms;
    bool confirms = report->obeyed == assignment->serial && !(leads && stops_writes(assignment->role));
    /* Our predecessor, too, let only one run hold a lease. */
    if (leads && !app->holder)
        app->holder = seen->run_id;
    if (app->holder == seen->run_id &&
        (seen->state == SERVICE_DOWN || (confirms && stops_writes(assignment->role))))
        app->leased_until = 0;

    if (confirms && assignment->role != ROLE_UNTOUCHED)
        seen->role = assignment->role;
    else
        seen->role = leads ? ROLE_PRIMARY : stops_writes(role_before) ? role_before : ROLE_DETACHED;
    seen->linked = seen->state == SERVICE_UP && seen->role == ROLE_REPLICA &&
                   (seen->stateless || report->service.linked);
    bool fenced = !stops_writes(app->order.role) || !others_may_lead(app);
    if (confirms && fenced && order_applies(app) && assignment->role == app->order.role)
        seen->obeyed = app->assigned_order;
}

static bool is_silent(const struct app *app)
{
    return clock_now() - app->heard_at >= app->limits.service_timeout_ms;
}

static void dismiss(struct app *app)
{
    struct app_stream *stream = app->stream;
    app->stream = nullptr;
    if (stream)
        stream->dismiss(stream);
}

static enum app_verdict check(const struct app *app, const struct app_stream *stream,
                              const struct app_report *report, struct observation *next, struct error *error)
{
    bool attached = stream == app->stream;
    if (!report->service.run_id || !report->service.run_id[0])
        error_set(error, "run_id is empty: pick a random one each time the application starts");
    else if (report->own_now_ms <= 0 || report->own_now_ms > OWN_CLOCK_MAX)
        error_set(error, "clock_ms must be a positive reading of a monotonic clock");
    else if (!report_apply(&report->service, next, error))
        return APP_INVALID;
    else if (attached && next->run_id != app->observation.run_id)
        error_set(error, "run_id has changed: a new run needs a new stream");
    else if (attached && report->own_now_ms < app->own_heard_ms)
        error_set(error, "clock_ms went backward: use a monotonic clock");
    else if (app->stream && next->run_id != app->observation.run_id && !is_silent(app))
        return error_set(error, "another application is attached to this member"), APP_OCCUPIED;
    else
        return APP_ACCEPTED;
    return APP_INVALID;
}

enum app_verdict app_report(struct app *app, struct app_stream *stream, const struct app_report *report,
                            struct error *error)
{
    struct observation next = app->observation;
    enum app_verdict verdict = check(app, stream, report, &next, error);
    if (verdict != APP_ACCEPTED)
        return verdict;
    enum role role_before = app->observation.role;
    if (stream != app->stream) {
        dismiss(app);
        app->stream = stream;
        app->assignment.serial++;
        role_before = ROLE_DETACHED;
    }
    app->observation = next;
    app->heard_at = clock_now();
    app->own_heard_ms = report->own_now_ms;
    judge(app, report, role_before);
    if (report->service.state == SERVICE_DOWN)
        dismiss(app);
    assign(app);
    task_soon(app->news);
    return APP_ACCEPTED;
}

void app_stream_closed(struct app *app, struct app_stream *stream)
{
    if (stream != app->stream)
        return;
    app->stream = nullptr;
    report_missing(&app->observation, SERVICE_UNREACHABLE, NOT_ATTACHED);
    task_soon(app->news);
}

static void publish(void *context)
{
    struct app *app = context;
    struct observation copy = app->observation;
    /* The core takes a new run as proof that the old one has ended, which here only its lease can be. */
    if (others_may_lead(app)) {
        report_missing(&copy, app->holder ? SERVICE_UNREACHABLE : SERVICE_UNKNOWN, "");
        copy.run_id = app->holder;
        task_at(app->news, app->leased_until);
    }
    bool absent = copy.state == SERVICE_UNREACHABLE || copy.state == SERVICE_DOWN;
    if (absent && app->order.role == ROLE_DETACHED && order_applies(app)) {
        if (clock_now() >= app->leased_until) {
            copy.role = ROLE_DETACHED;
            copy.obeyed = app->order.serial;
        } else {
            task_at(app->news, app->leased_until);
        }
    }
    app->host.observed(app->host.context, &copy);
}

static void on_tick(void *context)
{
    struct app *app = context;
    task_after(app->tick, driver_interval_ms(&app->limits));
    if (is_silent(app) && app->observation.state != SERVICE_DOWN)
        report_missing(&app->observation, SERVICE_UNREACHABLE,
                       app->stream ? "the application is attached, but has stopped reporting" : NOT_ATTACHED);
    publish(app);
}

static void obey(struct driver *driver, const struct order *order)
{
    struct app *app = (struct app *)driver;
    bool news = order->serial != app->order.serial;
    bool lease_was_over = app->assignment.role != order->role && order->role == ROLE_PRIMARY;
    bool pace_changes = order->watch_closely != app->order.watch_closely;
    app->order = *order;
    if (!app->holder && order->earlier_lease_expiry > app->leased_until)
        app->leased_until = order->earlier_lease_expiry;
    /* A renewal can wait for the next report. */
    if (news || lease_was_over || pace_changes)
        assign(app);
    if (news && app->observation.state != SERVICE_UP)
        task_soon(app->news);
}

static void configure(struct driver *driver, const struct settings *, const struct driver_limits *limits)
{
    struct app *app = (struct app *)driver;
    app->limits = *limits;
    /* The longest lease that we could have handed out before a restart. */
    if (!app->holder && app->started_at + limits->node_timeout_ms > app->leased_until)
        app->leased_until = app->started_at + limits->node_timeout_ms;
    task_after(app->tick, 0);
}

static void app_free(struct driver *driver)
{
    struct app *app = (struct app *)driver;
    dismiss(app);
    task_free(app->tick);
    task_free(app->news);
    free(app);
}

static const struct driver_operations operations = {obey, configure, app_free};

struct app *app_of(struct driver *driver)
{
    return driver && driver->operations == &operations ? (struct app *)driver : nullptr;
}

struct driver *app_driver_new(const struct driver_host *host, const struct settings *, struct error *)
{
    struct app *app = memory_new(1, sizeof *app);
    app->driver.operations = &operations;
    app->host = *host;
    app->started_at = app->heard_at = clock_now();
    /* Random, so that no report on an earlier sidecar's assignment can confirm one of ours. Small enough for
     * a double, which is how JavaScript reads it. */
    app->assignment = (struct assignment){.serial = random_id() >> 16, .order = &app->order};
    report_missing(&app->observation, SERVICE_UNKNOWN, NOT_ATTACHED);
    app->tick = task_new(host->loop, on_tick, app);
    app->news = task_new(host->loop, publish, app);
    return &app->driver;
}
