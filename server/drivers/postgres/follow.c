/* The roles of a standby: ROLE_DETACHED, ROLE_DONOR and ROLE_REPLICA. */
#include "drivers/postgres/upstream.h"

#include "hub/clock.h"

#include <signal.h>
#include <string.h>

enum {
    VET_SOONEST_MS = 20,
    VET_LATEST_MS = 2000,
    LINK_PATIENCE_MS = 250, /* for a receiver that has just been asked to connect */
    SLOW_LINK_MS = 1000,
    REBUILD_SOONEST_MS = 2000,
    REBUILD_LATEST_MS = 5 * 60 * 1000,
};

void keeper_detach(struct keeper *keeper, enum role role)
{
    const struct look *look = &keeper->look;
    keeper->following.vetted = false;
    keeper->following.vet_due = 0;
    keeper->led = false;
    bool settled = settle_server(keeper, &NO_SOURCE);
    /* Replay ends the receiver too, but not while it waits for a query. */
    postmaster_signal_child(&keeper->postmaster, look->receiver, SIGTERM);
    /* Replay that is starved, or has work left, reads the settings before it asks for a receiver again. */
    if (settled && !look->receiver && (look->starved || look->received > look->applied))
        keeper_obeyed(keeper, role);
    else
        keeper->hurry = true;
}

void keeper_unblock_replay(struct keeper *keeper)
{
    if (keeper->look.blocked)
        session_run(&keeper->session,
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                    " WHERE backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()",
                    NULL);
}

static struct following *following_of(struct keeper *keeper)
{
    const struct order *order = &keeper->brief.order;
    struct following *following = &keeper->following;
    if (following->epoch != order->epoch || following->upstream.run_id != order->upstream.run_id ||
        strcmp(following->upstream.address, order->upstream.address) != 0)
        *following = (struct following){.upstream = order->upstream, .epoch = order->epoch};
    if (!following->unlinked_since)
        following->unlinked_since = clock_now();
    return following;
}

/* The loop wakes us once it has resolved a new upstream's address. */
static bool vet_is_due(const struct keeper *keeper)
{
    const struct brief *brief = &keeper->brief;
    return strcmp(brief->upstream.address, brief->order.upstream.address) == 0 &&
           clock_now() >= keeper->following.vet_due;
}

/* The longer it has failed, the less often it is tried. */
static enum verdict vet(struct keeper *keeper, uint64_t offset)
{
    struct following *following = &keeper->following;
    enum verdict verdict = upstream_vet(keeper, offset, &following->problem);
    duration_ms pause = (verdict == VERDICT_FOLLOW ? LINK_PATIENCE_MS : VET_SOONEST_MS) +
                        (clock_now() - following->unlinked_since) / 4;
    following->vet_due = clock_now() + (pause < VET_LATEST_MS ? pause : VET_LATEST_MS);
    if (verdict != VERDICT_UNKNOWN)
        following->vetted = verdict == VERDICT_FOLLOW;
    return verdict;
}

static void rebuild(struct keeper *keeper, bool (*how)(struct keeper *, struct error *))
{
    struct following *following = &keeper->following;
    if (clock_now() < following->rebuild_due)
        return;
    following->rebuild_problem.text[0] = '\0';
    following->vetted = how(keeper, &following->rebuild_problem);
    /* What keeps failing is retried ever more seldom, so that it does not wear the primary down. */
    duration_ms pause = REBUILD_SOONEST_MS + (clock_now() - following->unlinked_since);
    following->rebuild_due = clock_now() + (pause < REBUILD_LATEST_MS ? pause : REBUILD_LATEST_MS);
    if (following->vetted)
        following->unlinked_since = following->rebuild_due = 0;
}

static void report_problem(struct keeper *keeper)
{
    const struct following *following = &keeper->following;
    const struct error *problem =
        *following->problem.text ? &following->problem : &following->rebuild_problem;
    if (*problem->text)
        keeper_complain(keeper, "%s", problem->text);
}

/* Replay would wait for wal_retrieve_retry_interval before it tried again. */
static void retry_link(struct keeper *keeper)
{
    struct following *following = &keeper->following;
    if (clock_now() - following->unlinked_since > SLOW_LINK_MS && keeper->look.starved) {
        upstream_free_slot(keeper);
        error_set(&following->problem,
                  "cannot stream from %s: see PostgreSQL's log; the WAL that it needs may be gone",
                  following->upstream.name);
        advise_clone(keeper, &following->problem);
    }
    postmaster_signal_child(&keeper->postmaster, keeper->look.startup, SIGHUP);
}

static void examine(struct keeper *keeper)
{
    struct following *following = &keeper->following;
    bool attached = following->vetted;
    enum verdict verdict = vet(keeper, keeper->look.applied);
    if (verdict == VERDICT_FOLLOW && attached)
        retry_link(keeper);
    /* What someone else set up stays as it is until there is something better. */
    if (verdict == VERDICT_REWIND || (verdict == VERDICT_REFUSE && attached))
        settle_server(keeper, &NO_SOURCE);
    if (verdict == VERDICT_REWIND)
        rebuild(keeper, rewind_standby);
}

/* New settings, or a new address for the upstream's name, call for a new connection. */
static bool source_is_current(const struct keeper *keeper)
{
    const struct brief *brief = &keeper->brief;
    return strcmp(options_conninfo(&brief->options, &brief->upstream, PURPOSE_STANDBY).text,
                  keeper->following.source.conninfo.text) == 0;
}

void keeper_follow(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    struct following *following = following_of(keeper);
    keeper->led = false;
    bool streaming = following->vetted && look->streaming && source_is_current(keeper);
    if (!streaming && vet_is_due(keeper))
        examine(keeper);
    if (keeper->report.state == SERVICE_UP && following->vetted &&
        settle_server(keeper, &following->source) &&
        (!look->receiver || look->receiver != keeper->tenure.stale_receiver)) {
        keeper_obeyed(keeper, ROLE_REPLICA);
        keeper->report.linked = look->streaming;
    }
    if (!keeper->report.linked) {
        if (following->vetted)
            keeper_unblock_replay(keeper);
        report_problem(keeper);
        keeper->hurry = true;
        return;
    }
    following->unlinked_since = 0;
    following->rewinds = 0;
    following->rebuild_problem.text[0] = '\0';
    if (streaming)
        following->problem.text[0] = '\0';
    report_problem(keeper);
    slots_drop(keeper);
}

/* After a clone or a rewind it opens only once it has streamed enough WAL. Any other standby opens on its own
 * WAL, and should not meet the upstream's timelines before we know that it can follow them. */
void follow_unseen(struct keeper *keeper)
{
    struct following *following = following_of(keeper);
    bool stuck = keeper->control.state == CONTROL_IN_ARCHIVE_RECOVERY &&
                 clock_now() - keeper->tenure.since > SLOW_LINK_MS;
    if (!following->vetted && stuck && vet_is_due(keeper))
        vet(keeper, 0);
    if (following->vetted)
        settle_file(keeper, &following->source, &following->problem);
    report_problem(keeper);
}

void follow_blank(struct keeper *keeper)
{
    following_of(keeper);
    if (vet_is_due(keeper) && vet(keeper, 0) == VERDICT_FOLLOW)
        rebuild(keeper, create_standby);
    report_problem(keeper);
    keeper->hurry = true;
}
