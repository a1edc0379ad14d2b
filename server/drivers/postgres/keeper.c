#include "drivers/postgres/keeper.h"

#include "core/base/memory.h"
#include "hub/clock.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    SHORTEST_REST_US = 300,
    CLOSE_WATCH_US = 1000,
    HURRY_SHARE = 32,  /* in a hurry, rest for this fraction of the time that it has lasted */
    LOOK_GRACE_MS = 20 /* a new connection would cost more than waiting for the answer */
};

void keeper_publish(struct keeper *keeper)
{
    keeper->report.run_id = keeper->run_id;
    if (keeper->report.state != SERVICE_UNKNOWN)
        waiter_publish(&keeper->waiter, &keeper->report);
    else if (*keeper->report.problem)
        waiter_hint(&keeper->waiter, keeper->report.problem);
}

void keeper_complain(struct keeper *keeper, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(keeper->report.problem, TEXT_SIZE, format, arguments);
    va_end(arguments);
}

void keeper_announce(struct keeper *keeper, const char *format, ...)
{
    struct observation *report = &keeper->report;
    report->state = SERVICE_BUSY;
    report->role = ROLE_DETACHED;
    report->position = (struct position){.family = report->position.family, .blank = report->position.blank};
    report->linked = false;
    report->obeyed = 0;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(report->problem, TEXT_SIZE, format, arguments);
    va_end(arguments);
    keeper_publish(keeper);
}

enum role keeper_role(const struct keeper *keeper)
{
    const struct order *order = &keeper->brief.order;
    return keeper->run_id && order->run_id == keeper->run_id ? order->role : ROLE_UNTOUCHED;
}

void keeper_obeyed(struct keeper *keeper, enum role role)
{
    keeper->report.role = role;
    keeper->report.obeyed = keeper->brief.order.serial;
}

static void store_password(struct keeper *keeper)
{
    struct error error;
    if (keeper->stored_options_version == keeper->brief.options_version)
        return;
    if (options_store_password(&keeper->brief.options, &error))
        keeper->stored_options_version = keeper->brief.options_version;
    else
        keeper_complain(keeper, "%s", error.text);
}

static void tend(struct keeper *keeper)
{
    const struct options *options = &keeper->brief.options;
    keeper->hurry = false;
    keeper->session.timeout_ms = options->limits.service_timeout_ms;
    keeper->control = pgdata_control(options->pgdata);
    keeper->report = (struct observation){
        .role = ROLE_DETACHED,
        .home = XXH3_64bits(options->pgdata, strlen(options->pgdata)) | 1,
        .position.family = keeper->control.system_identifier,
    };
    store_password(keeper);
    if (keeper->postmaster.pid && postmaster_exited(&keeper->postmaster, 0))
        run_release(keeper);
    if (keeper->postmaster.pid || run_find(keeper))
        tend_running(keeper);
    else
        tend_stopped(keeper);
    keeper_publish(keeper);
}

static int64_t rest_us(const struct keeper *keeper, int64_t hurried_us)
{
    int64_t usual = keeper->brief.order.watch_closely
                        ? CLOSE_WATCH_US
                        : driver_interval_ms(&keeper->brief.options.limits) * 1000;
    int64_t hurried = SHORTEST_REST_US + hurried_us / HURRY_SHARE;
    return keeper->hurry && hurried < usual ? hurried : usual;
}

void *keeper_run(void *mailbox)
{
    struct keeper *keeper = memory_new(1, sizeof *keeper);
    keeper->waiter = (struct waiter){.mailbox = mailbox, .alarm_fd = -1};
    keeper->session = (struct session){.waiter = &keeper->waiter, .grace_ms = LOOK_GRACE_MS};
    keeper->postmaster.fd = -1;
    int64_t hurried_since_us = 0;
    for (;;) {
        uint64_t serial = keeper->brief.order.serial;
        waiter_take_brief(&keeper->waiter, &keeper->brief);
        if (keeper->brief.closing)
            break;
        if (!keeper->hurry || serial != keeper->brief.order.serial)
            hurried_since_us = clock_now_us();
        tend(keeper);
        waiter_rest(&keeper->waiter, rest_us(keeper, clock_now_us() - hurried_since_us));
    }
    session_close(&keeper->session);
    postmaster_release(&keeper->postmaster);
    look_fini(&keeper->look);
    lineage_fini(&keeper->lineage);
    explicit_bzero(keeper, sizeof *keeper);
    free(keeper);
    return nullptr;
}
