/* The roles of a standby: ROLE_DETACHED, ROLE_DONOR and ROLE_REPLICA. */
#include "drivers/postgres/upstream.h"

#include "hub/clock.h"

#include <signal.h>
#include <string.h>

enum {
    VET_SOONEST_MS = 20,
    VET_LATEST_MS = 2000,
    LOSS_PATIENCE_MS = 100, /* after which a lost link is not just the start of a switchover or failover */
    LINK_PATIENCE_MS = 250, /* for a receiver that has just been asked to connect */
    SLOW_LINK_MS = 1000,
    REBUILD_SOONEST_MS = 2000,
    REBUILD_LATEST_MS = 5 * 60 * 1000,
};

/* Whether the server has no link, and will make none. */
static bool cut_link(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    bool settled = settle_server(keeper, &NO_SOURCE);
    /* Replay ends the receiver too, but not while it waits for a query. */
    postmaster_signal_child(&keeper->postmaster, look->receiver, SIGTERM);
    /* Replay that sleeps, or has work left, reads the settings before it asks for a receiver again. */
    return settled && !look->receiver && (look->starved || look->paused || look->received > look->applied);
}

void keeper_detach(struct keeper *keeper, enum role role)
{
    struct following *following = &keeper->following;
    following->vetted = following->streamed = following->helped = following->awaits_replay = false;
    following->vet_due = 0;
    following->cleared_to = 0;
    following->replay = REPLAY_UNCHECKED;
    keeper->led = false;
    if (cut_link(keeper))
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
                    nullptr);
}

static struct following *following_of(struct keeper *keeper)
{
    const struct order *order = &keeper->brief.order;
    struct following *following = &keeper->following;
    bool moved = strcmp(following->upstream.address, order->upstream.address) != 0;
    if (moved || following->epoch != order->epoch || following->upstream.run_id != order->upstream.run_id)
        *following = (struct following){
            .upstream = order->upstream, .epoch = order->epoch, .leaving = moved && following->vetted};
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

/* Whether replay has read all that was received. What is left then is part of a record. */
static bool replay_has_ended(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    enum replay *replay = &keeper->following.replay;
    if (look->received <= look->applied || (*replay == REPLAY_SLEPT && look->starved))
        return true;
    if (*replay == REPLAY_UNCHECKED) {
        postmaster_signal_child(&keeper->postmaster, look->startup, SIGHUP);
        *replay = REPLAY_WOKEN;
    } else if (process_sleeps(look->startup)) {
        *replay = REPLAY_SLEPT;
    }
    return false;
}

static bool leads_upstream(const struct keeper *keeper, const char *conninfo)
{
    const struct brief *brief = &keeper->brief;
    return strcmp(options_conninfo(&brief->options, &brief->upstream, PURPOSE_STANDBY).text, conninfo) == 0;
}

static void examine_own_link(struct keeper *keeper)
{
    bool attached = keeper->following.vetted;
    enum verdict verdict = vet(keeper, keeper->look.applied);
    if (verdict == VERDICT_FOLLOW && attached)
        retry_link(keeper);
    if (verdict == VERDICT_REWIND || (verdict == VERDICT_REFUSE && attached))
        settle_server(keeper, &NO_SOURCE);
    if (verdict == VERDICT_REWIND)
        rebuild(keeper, rewind_standby);
}

/* The verdict holds only if the link brings no more WAL before it is cut. What someone else set up stays as
 * it is until there is something better. */
static void examine_other_link(struct keeper *keeper)
{
    struct following *following = &keeper->following;
    enum verdict verdict = vet(keeper, keeper->look.end);
    following->vetted = false;
    following->previewed = true;
    following->cleared_to = verdict == VERDICT_FOLLOW ? keeper->look.end : 0;
    following->leaving = following->leaving || verdict == VERDICT_FOLLOW || verdict == VERDICT_REWIND;
    if (following->leaving)
        following->vet_due = 0;
}

/* A receiver starts by confirming all that has been replayed, on whichever timeline. So a server may connect
 * only if nothing that it can still replay lies past the fork. */
static void examine_unlinked(struct keeper *keeper)
{
    struct following *following = &keeper->following;
    following->vetted = following->cleared_to == keeper->look.end;
    following->cleared_to = 0;
    if (following->vetted) {
        following->vet_due = clock_now() + LINK_PATIENCE_MS;
        return;
    }
    bool ended = replay_has_ended(keeper);
    if (following->awaits_replay && !ended) {
        keeper_unblock_replay(keeper);
        return;
    }
    if (!vet_is_due(keeper))
        return;
    enum verdict verdict = vet(keeper, ended ? keeper->look.applied : keeper->look.received);
    following->awaits_replay = !ended && (verdict == VERDICT_REWIND || verdict == VERDICT_REFUSE);
    if (following->awaits_replay) {
        following->problem.text[0] = '\0';
        following->vet_due = 0;
    } else if (verdict == VERDICT_REWIND) {
        rebuild(keeper, rewind_standby);
    }
}

static void examine(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    struct following *following = &keeper->following;
    bool own = following->vetted || leads_upstream(keeper, look->conninfo);
    if (own || (*look->conninfo && !following->leaving)) {
        following->replay = REPLAY_UNCHECKED;
        if (vet_is_due(keeper))
            (own ? examine_own_link : examine_other_link)(keeper);
    } else if (cut_link(keeper)) {
        examine_unlinked(keeper);
    } else if (following->leaving && !following->previewed && vet_is_due(keeper)) {
        examine_other_link(keeper); /* while the server reloads */
    }
}

void keeper_follow(struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    struct following *following = following_of(keeper);
    keeper->led = false;
    /* New settings, or a new address for the upstream's name, call for a new connection. */
    bool streaming =
        following->vetted && look->streaming && leads_upstream(keeper, following->source.conninfo.text);
    if (!streaming && following->streamed)
        following->vet_due = clock_now() + LOSS_PATIENCE_MS;
    following->streamed = streaming;
    if (!streaming)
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

/* After a clone or a rewind it opens only once it has streamed enough WAL. Any other standby tends to open on
 * its own. One that does not may have diverged for all we know, so it must confirm nothing. */
void follow_unseen(struct keeper *keeper)
{
    const struct brief *brief = &keeper->brief;
    struct following *following = following_of(keeper);
    if (!following->vetted && !following->helped && keeper_seems_stuck(keeper) && vet_is_due(keeper)) {
        following->helped = vet(keeper, 0) == VERDICT_FOLLOW;
        following->vetted = false;
    }
    struct source source = following->source;
    if (!following->vetted)
        source.conninfo = options_conninfo(&brief->options, &brief->upstream, PURPOSE_REPLICATION);
    if (following->vetted || following->helped)
        settle_file(keeper, &source, &following->problem);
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
