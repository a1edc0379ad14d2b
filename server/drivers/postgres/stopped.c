/* A round with no postmaster. */
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"
#include "hub/log.h"

#include <signal.h>

/* A backend whose postmaster was killed carries on until it is next idle, and may commit. */
static bool orphans_are_gone(struct keeper *keeper)
{
    int signal = keeper->brief.order.role == ROLE_UNTOUCHED ? 0 : SIGKILL;
    keeper->swept = keeper->swept || postmaster_sweep(&keeper->postmaster, signal) == 0;
    if (!keeper->swept) {
        keeper_complain(keeper, "the postmaster is gone, but some of its processes are still running");
        keeper->hurry = true;
    }
    return keeper->swept;
}

/* With the wrong pgdata, user or PID namespace, a running server would look like none. */
static bool address_is_vacant(struct keeper *keeper)
{
    const struct brief *brief = &keeper->brief;
    if (keeper->address_proved)
        return true;
    enum contact contact = session_open(&keeper->session, &brief->options, &brief->local, PURPOSE_SQL);
    session_close(&keeper->session);
    if (contact == CONTACT_SILENT) {
        keeper_complain(keeper, "cannot reach %s: %s", brief->local.address, keeper->session.error.text);
    } else if (contact != CONTACT_NO_LISTENER && !run_find(keeper)) {
        keeper->report.state = SERVICE_UNREACHABLE;
        keeper_complain(keeper,
                        "a server answers at %s, but none runs in pgdata %s: check pgdata, and run hearsayd "
                        "as the server's user and in its PID namespace",
                        brief->local.address, brief->options.pgdata);
    }
    return contact == CONTACT_NO_LISTENER;
}

static void tend_blank(struct keeper *keeper)
{
    if (keeper->hold != HOLD_BLANK) {
        run_renew(keeper);
        rewind_forget(keeper);
        keeper->hold = HOLD_BLANK;
        keeper->start_problem.text[0] = '\0';
    }
    keeper->report.state = SERVICE_UP;
    keeper->report.position.blank = true;
    enum role role = keeper_role(keeper);
    if (role == ROLE_PRIMARY)
        create_primary(keeper);
    else if (role == ROLE_REPLICA)
        follow_blank(keeper);
    else if (role == ROLE_DETACHED || keeper->brief.order.role == ROLE_UNTOUCHED)
        keeper_obeyed(keeper, ROLE_DETACHED);
}

static void report_down(struct keeper *keeper, const char *problem)
{
    keeper->report.state = SERVICE_DOWN;
    keeper_complain(keeper, "%s", problem);
    if (keeper->brief.order.role == ROLE_DETACHED)
        keeper_obeyed(keeper, ROLE_DETACHED);
}

static void tend_database(struct keeper *keeper)
{
    if (keeper->hold == HOLD_BLANK) /* Someone else has filled it. */
        keeper->hold = HOLD_NONE;
    enum role role = keeper_role(keeper);
    bool resumable = keeper->hold == HOLD_QUIESCED && (role == ROLE_QUIESCED || role == ROLE_PRIMARY);
    if (resumable && report_quiesced(keeper)) {
        if (role == ROLE_PRIMARY && keeper_has_lease(keeper))
            run_start(keeper, nullptr);
        return;
    }
    if (keeper->hold == HOLD_RECOVER && role != ROLE_UNTOUCHED) {
        struct error error;
        keeper_announce(keeper, "PostgreSQL is recovering from its crash");
        if (!recover_alone(keeper, &error))
            log_warning("%s", error.text);
        keeper->hold = HOLD_RESTART;
        keeper->hurry = true;
        return;
    }
    if (keeper->hold == HOLD_RESTART && role == ROLE_REPLICA) {
        keeper_announce(keeper, "PostgreSQL is restarting");
        run_start(keeper, &NO_SOURCE);
        return;
    }
    report_down(keeper,
                *keeper->start_problem.text ? keeper->start_problem.text : "PostgreSQL is not running");
    if (keeper->brief.order.role == ROLE_DETACHED && clock_now() >= keeper->start_due) {
        keeper_publish(keeper);
        run_start(keeper, &NO_SOURCE);
        keeper->report.state = SERVICE_UNKNOWN;
    }
}

void tend_stopped(struct keeper *keeper)
{
    if (!orphans_are_gone(keeper) || !address_is_vacant(keeper))
        return;
    struct error error;
    enum contents contents = pgdata_contents(keeper->brief.options.pgdata, &error);
    if (contents == CONTENTS_DATABASE && rewind_was_cut_short(keeper)) {
        error_set(&error, "pg_rewind was cut short, so this copy of the data cannot be started");
        advise_clone(keeper, &error);
        contents = CONTENTS_UNUSABLE;
    }
    if (contents == CONTENTS_NONE) {
        tend_blank(keeper);
    } else if (contents == CONTENTS_DATABASE) {
        tend_database(keeper);
    } else {
        keeper->hold = HOLD_NONE;
        report_down(keeper, error.text);
    }
}
