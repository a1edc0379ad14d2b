/* A round with a postmaster. */
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"
#include "hub/log.h"

enum {
    OPENING_PATIENCE_MS = 1000
};

static enum stage stage_of(const struct keeper *keeper)
{
    struct lock_file lock = pgdata_lock_file(keeper->brief.options.pgdata);
    return lock.pid == keeper->postmaster.pid ? lock.stage : STAGE_STARTING;
}

/* From the files alone, so that a server that hangs or refuses us is fenced as fast as any. */
static bool may_take_writes(const struct keeper *keeper, enum stage stage)
{
    uint32_t state = keeper->control.state;
    bool recovering = state == CONTROL_IN_CRASH_RECOVERY || state == CONTROL_IN_ARCHIVE_RECOVERY ||
                      state == CONTROL_SHUT_DOWN_IN_RECOVERY;
    return keeper->tenure.was_primary || keeper->tenure.promoting ||
           !file_exists(keeper->brief.options.pgdata, STANDBY_SIGNAL) ||
           (stage != STAGE_STARTING && !recovering);
}

/* No setting makes a primary read-only for every session, and any gentler shutdown waits for something. */
static void stop_at_once(struct keeper *keeper, enum hold hold, const char *reason)
{
    postmaster_kill(&keeper->postmaster);
    if (keeper->hold == HOLD_NONE)
        log_info("stopping PostgreSQL at once: %s", reason);
    keeper->hold = hold;
    keeper->hurry = true;
}

static enum contact connect_locally(struct keeper *keeper)
{
    struct session *session = &keeper->session;
    enum contact contact = session_open(session, &keeper->brief.options, &keeper->brief.local, PURPOSE_SQL);
    if (contact != CONTACT_MADE)
        return contact;
    bool ours = postmaster_has_child(&keeper->postmaster, libpq.PQbackendPID(session->connection)) ||
                error_set(&session->error, "it is not the server that runs in pgdata %s",
                          keeper->brief.options.pgdata);
    keeper->address_proved = keeper->address_proved || ours;
    if (ours && look_prepare(session))
        return CONTACT_MADE;
    contact = session->connection ? CONTACT_DENIED : CONTACT_SILENT;
    session_close(session);
    return contact;
}

static enum contact take_look(struct keeper *keeper, enum stage stage)
{
    if (stage != STAGE_READY) {
        /* A smart shutdown would wait for our session. */
        session_close(&keeper->session);
        error_set(&keeper->session.error, "it is %s", stage == STAGE_STARTING ? "starting" : "shutting down");
        return stage == STAGE_STARTING ? CONTACT_NOT_READY : CONTACT_SILENT;
    }
    enum contact contact = keeper->session.connection ? CONTACT_MADE : connect_locally(keeper);
    if (contact != CONTACT_MADE || look_take(&keeper->look, &keeper->session))
        return contact;
    session_close(&keeper->session);
    return CONTACT_SILENT;
}

bool keeper_seems_stuck(const struct keeper *keeper)
{
    instant_ms since = keeper->tenure.replaying_since;
    return since && clock_now() - since > OPENING_PATIENCE_MS;
}

/* Reporting nothing leaves it to service_timeout. */
static void tend_unseen(struct keeper *keeper, enum contact contact)
{
    enum role role = keeper_role(keeper);
    struct error error;
    keeper_complain(keeper, "PostgreSQL at %s: %s", keeper->brief.local.address, keeper->session.error.text);
    keeper->hurry = contact != CONTACT_DENIED && contact != CONTACT_NO_LISTENER;
    if (contact == CONTACT_NOT_READY && !keeper->tenure.opening)
        keeper->report.state = SERVICE_BUSY;
    else if (!keeper->hurry && !keeper->tenure.seen)
        keeper->report.state = SERVICE_UNREACHABLE;
    /* A crashed primary gets to this state only at the end of its own WAL. */
    if (contact != CONTACT_NOT_READY || keeper->control.state != CONTROL_IN_ARCHIVE_RECOVERY)
        keeper->tenure.replaying_since = 0;
    else if (!keeper->tenure.replaying_since)
        keeper->tenure.replaying_since = clock_now();
    if (role != ROLE_UNTOUCHED && alone_is_needed(keeper))
        stop_at_once(keeper, HOLD_RECOVER, "it cannot open as a standby without a checkpoint");
    else if (role == ROLE_REPLICA && contact == CONTACT_NOT_READY)
        follow_unseen(keeper);
    else if (role == ROLE_DETACHED && !settle_file(keeper, &NO_SOURCE, &error))
        keeper_complain(keeper, "%s", error.text);
}

static bool describe(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    const char *pgdata = keeper->brief.options.pgdata;
    struct observation *report = &keeper->report;
    /* Just after a restart, a standby holds more WAL than either number shows. */
    if (look->standby && !look->received && !look->starved) {
        keeper->report.state = SERVICE_BUSY;
        keeper_complain(keeper, "PostgreSQL is replaying its WAL");
        keeper->hurry = true;
        return false;
    }
    if (look->timeline
            ? !lineage_load(&keeper->lineage, pgdata, look->timeline)
            : !lineage_find(&keeper->lineage, pgdata, look->end, look->passed, look->segment_size)) {
        keeper_complain(keeper, "cannot tell the timeline from the files in %s/pg_wal", pgdata);
        return false;
    }
    report->state = SERVICE_UP;
    report->position = lineage_position(&keeper->lineage, keeper->control.system_identifier, look->end);
    if (!look->standby)
        report->role = ROLE_PRIMARY;
    else if (*look->conninfo || look->receiver)
        report->role = ROLE_REPLICA;
    if (look->paused)
        keeper_complain(keeper,
                        "replay is paused: see PostgreSQL's log, or run SELECT pg_wal_replay_resume()");
    else if (!look->rewindable)
        keeper_complain(keeper, "after a failover this server could not be rewound; turn on wal_log_hints "
                                "and full_page_writes, and restart it");
    return true;
}

static void leave_alone(struct keeper *keeper)
{
    struct error error;
    if (keeper->brief.order.role != ROLE_UNTOUCHED)
        return;
    keeper->report.linked = keeper->look.streaming;
    keeper->report.obeyed = keeper->brief.order.serial;
    /* While the shard is paused, the operator's restart of a primary should give a primary. */
    if (keeper->led && !keeper->look.standby &&
        !pgdata_set_standby(keeper->brief.options.pgdata, false, &error))
        keeper_complain(keeper, "%s", error.text);
    keeper->led = false;
}

/* It would confirm commits past the target, and drop them at its promotion. Only a start reads the change. */
static void drop_target(struct keeper *keeper)
{
    struct error error;
    keeper->report.state = SERVICE_BUSY;
    keeper_complain(keeper, "this standby has a recovery target: remove it, and restart PostgreSQL");
    if (!settle_file(keeper, &NO_SOURCE, &error)) {
        keeper_complain(keeper, "%s", error.text);
    } else if (!keeper->dropped_target) {
        keeper->dropped_target = true;
        stop_at_once(keeper, HOLD_RESTART, "it has a recovery target");
    }
}

static void tend_seen(struct keeper *keeper)
{
    keeper->tenure.seen = true;
    keeper->tenure.opening = false;
    keeper->tenure.was_primary = !keeper->look.standby;
    keeper->start_problem.text[0] = '\0';
    enum role role = keeper_role(keeper);
    keeper->tenure.replaying_since = 0;
    if (keeper->look.standby && keeper->look.has_target && role != ROLE_UNTOUCHED) {
        drop_target(keeper);
        return;
    }
    keeper->dropped_target = keeper->dropped_target && keeper->look.has_target;
    if (!describe(keeper))
        return;
    if (role == ROLE_UNTOUCHED)
        leave_alone(keeper);
    else if (role == ROLE_PRIMARY)
        keeper_lead(keeper);
    else if (!keeper->look.standby && role == ROLE_QUIESCED)
        keeper_quiesce(keeper);
    else if (!keeper->look.standby)
        stop_at_once(keeper, HOLD_RESTART, "it was promoted by someone else");
    else if (role == ROLE_REPLICA)
        keeper_follow(keeper);
    else
        keeper_detach(keeper, role == ROLE_DONOR ? ROLE_DONOR : ROLE_DETACHED);
}

/* The postmaster lingers until every standby has confirmed the last record, which a frozen one never does. */
static void tend_quiescing(struct keeper *keeper)
{
    bool finished = report_quiesced(keeper);
    keeper->hurry = !finished;
    if (!finished)
        keeper_end_laggards(keeper);
    else if (keeper_role(keeper) == ROLE_PRIMARY)
        stop_at_once(keeper, HOLD_QUIESCED, "it is to take writes again");
}

/* It has written its last record, and so is fenced already. */
static void tend_retired(struct keeper *keeper)
{
    const struct options *options = &keeper->brief.options;
    keeper->report.state = SERVICE_BUSY;
    if (keeper_role(keeper) == ROLE_DETACHED)
        keeper_obeyed(keeper, ROLE_DETACHED);
    /* The next primary takes the last segments for archived, so nobody else would fill that gap. */
    if (pgdata_awaits_archiver(options->pgdata) &&
        clock_now() - keeper->tenure.quiescing_since < options->limits.service_timeout_ms) {
        keeper_complain(keeper, "PostgreSQL has shut down, and is archiving its last WAL");
        keeper->hurry = true;
    } else {
        keeper_publish(keeper);
        stop_at_once(keeper, HOLD_RESTART, "it has handed over");
    }
}

void tend_running(struct keeper *keeper)
{
    enum role role = keeper_role(keeper);
    enum stage stage = stage_of(keeper);
    bool must_not_write = role == ROLE_DETACHED || role == ROLE_REPLICA || role == ROLE_DONOR;
    if (role != ROLE_UNTOUCHED && postmaster_moved(&keeper->postmaster, keeper->brief.options.pgdata)) {
        stop_at_once(keeper, HOLD_NONE, "its pgdata was moved away");
    } else if (must_not_write && keeper->hold == HOLD_QUIESCED &&
               keeper->control.state == CONTROL_SHUT_DOWN) {
        tend_retired(keeper);
    } else if (must_not_write && may_take_writes(keeper, stage)) {
        stop_at_once(keeper, HOLD_RESTART, "it must take no more writes");
    } else if (keeper->hold == HOLD_QUIESCED) {
        tend_quiescing(keeper);
    } else {
        enum contact contact = take_look(keeper, stage);
        /* When one backend crashes, the postmaster ends all the others and recovers. */
        bool recovering = contact == CONTACT_MADE
                              ? keeper->look.standby
                              : contact == CONTACT_NOT_READY && stage_of(keeper) == STAGE_READY;
        if (keeper->tenure.was_primary && recovering)
            run_renew(keeper);
        if (contact == CONTACT_MADE)
            tend_seen(keeper);
        else
            tend_unseen(keeper, contact);
    }
}
