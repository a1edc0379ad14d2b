/* ROLE_PRIMARY and ROLE_QUIESCED. */
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"
#include "hub/log.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A shutdown waits until each subscriber has confirmed all, and each other sender has emptied its buffer. */
static const char LAGGARDS[] =
    "SELECT string_agg(pid::text, ' ') FROM pg_stat_replication JOIN pg_stat_activity USING (pid)"
    " WHERE datid IS NOT NULL OR sent_lsn < (SELECT redo_lsn FROM pg_control_checkpoint())";

bool keeper_has_lease(const struct keeper *keeper)
{
    return clock_now() < keeper->brief.order.lease_expiry;
}

/* As pg_ctl does, but for its sleeps. */
static void promote(struct keeper *keeper)
{
    struct path trigger = path_in(keeper->brief.options.pgdata, "promote");
    if (keeper->tenure.promoting || !keeper_has_lease(keeper) || waiter_overtaken(&keeper->waiter))
        return;
    int fd = open(trigger.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        keeper_complain(keeper, "cannot write %s: %m", trigger.text);
        return;
    }
    close(fd);
    keeper->tenure.promoting = true;
    postmaster_signal(&keeper->postmaster, SIGUSR1);
    log_info("promoting PostgreSQL");
}

/* With standby.signal in place, no restart by anyone can bring this server back writable. */
static bool secure(struct keeper *keeper, struct error *error)
{
    const char *pgdata = keeper->brief.options.pgdata;
    if (keeper->tenure.promoting &&
        !timeline_sign(pgdata, keeper->look.timeline, keeper->brief.order.epoch, error))
        return false;
    keeper->tenure.promoting = false;
    keeper->led = true;
    return pgdata_set_standby(pgdata, true, error);
}

void keeper_lead(struct keeper *keeper)
{
    struct error error;
    keeper->following = (struct following){};
    /* That is stricter than any guard, so the order's can follow. An archive must be within reach first: it
     * knows which timeline numbers are taken. */
    if (keeper->look.standby && settle_confirms_nothing(keeper) && !keeper->look.reads_archive)
        promote(keeper);
    if (!settle_server(keeper, nullptr))
        return;
    if (keeper->brief.order.guard.acks > 0 && !keeper->tenure.commits_wait) {
        keeper->hurry = true;
    } else if (keeper->look.standby) {
        promote(keeper);
        keeper_unblock_replay(keeper);
        if (keeper->tenure.promoting)
            slots_keep(keeper); /* Meanwhile, so that the standbys need not wait for those fsyncs. */
        keeper->hurry = true;
    } else if (secure(keeper, &error)) {
        keeper_obeyed(keeper, ROLE_PRIMARY);
        slots_keep(keeper);
        alone_claim_timeline(keeper);
    } else {
        keeper_complain(keeper, "%s", error.text);
    }
}

/* A fast shutdown ends every session, sends the standbys all the WAL, and leaves nothing to rewind. */
void keeper_quiesce(struct keeper *keeper)
{
    const struct driver_limits *limits = &keeper->brief.options.limits;
    /* What is flushed now, while clients still write, the shutdown need not flush during the outage. */
    keeper->session.timeout_ms = limits->node_timeout_ms / 2;
    session_run(&keeper->session, "CHECKPOINT", nullptr);
    session_value(&keeper->session, LAGGARDS, 0, keeper->tenure.laggards, sizeof keeper->tenure.laggards);
    keeper->hurry = true;
    if (waiter_overtaken(&keeper->waiter))
        return;
    log_info("shutting PostgreSQL down for a switchover");
    session_close(&keeper->session);
    keeper->hold = HOLD_QUIESCED;
    keeper->tenure.quiescing_since = clock_now();
    postmaster_signal(&keeper->postmaster, SIGINT);
}

void keeper_end_laggards(struct keeper *keeper)
{
    struct tenure *tenure = &keeper->tenure;
    if (keeper->control.state != CONTROL_IN_PRODUCTION ||
        clock_now() - tenure->quiescing_since < keeper->brief.options.limits.node_timeout_ms / 4)
        return;
    postmaster_signal_children(&keeper->postmaster, tenure->laggards, SIGTERM);
    tenure->laggards[0] = '\0';
}

bool report_quiesced(struct keeper *keeper)
{
    const struct control *control = &keeper->control;
    if (control->state != CONTROL_SHUT_DOWN)
        return false;
    keeper->report.state = SERVICE_UP;
    keeper->report.role = ROLE_QUIESCED;
    /* The shutdown's own record is the last, and whoever has its first byte has every commit. */
    keeper->report.position =
        lineage_position(&keeper->lineage, control->system_identifier, control->checkpoint + 1);
    if (keeper_role(keeper) == ROLE_QUIESCED)
        keeper_obeyed(keeper, ROLE_QUIESCED);
    return true;
}
