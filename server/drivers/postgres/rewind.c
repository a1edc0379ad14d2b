/* Takes a standby that has diverged back onto its upstream's timeline. */
#include "drivers/postgres/own_files.h"
#include "drivers/postgres/tool.h"
#include "drivers/postgres/upstream.h"

#include "hub/clock.h"
#include "hub/log.h"

#include <poll.h>
#include <signal.h>

/* In data_dir, for as long as pgdata is neither the old data nor the new. */
static const char REWINDING[] = "postgres.rewinding";

enum {
    CHECKPOINT_PATIENCE_MS = 30 * 60 * 1000,
    REWINDS_MAX = 2
};

/* pg_rewind reads the timeline from the control file, which learns of a promotion at the next checkpoint.
 * This fails on a source that is not a primary yet. */
static const char CHECKPOINT_IS_STALE[] =
    "SELECT lpad(upper(to_hex(timeline_id)), 8, '0') <> left(pg_walfile_name(pg_current_wal_lsn()), 8)"
    " FROM pg_control_checkpoint()";

bool advise_clone(const struct keeper *keeper, struct error *error)
{
    const char *pgdata = keeper->brief.options.pgdata;
    struct error cause = *error;
    /* The advice must not be what is cut off. */
    return error_set(error, "%.200s. To keep the old data and clone afresh: mv -T %s %s.old", cause.text,
                     pgdata, pgdata);
}

bool rewind_was_cut_short(const struct keeper *keeper)
{
    return file_exists(keeper->brief.options.data_dir, REWINDING);
}

void rewind_forget(const struct keeper *keeper)
{
    struct error error;
    if (!file_remove(keeper->brief.options.data_dir, REWINDING, &error))
        log_warning("%s", error.text);
}

static bool await_checkpoint(struct keeper *keeper, struct error *error)
{
    struct session session;
    if (!upstream_open(keeper, &session, error))
        return false;
    keeper_announce(keeper, "waiting for a checkpoint on %s, to rewind", keeper->brief.order.upstream.name);
    session.timeout_ms = CHECKPOINT_PATIENCE_MS;
    char stale[NAME_SIZE];
    bool done = session_value(&session, CHECKPOINT_IS_STALE, 0, stale, sizeof stale) &&
                (*stale != 't' || session_run(&session, "CHECKPOINT", nullptr));
    session_close(&session);
    return done ||
           error_set(error, "no checkpoint on %s: %s", keeper->brief.order.upstream.name, session.error.text);
}

static bool shut_down(struct keeper *keeper, struct error *error)
{
    /* Only a shutdown with no restartpoint to make records how far replay got, which pg_rewind goes by. */
    session_run(&keeper->session, "CHECKPOINT", nullptr);
    if (waiter_overtaken(&keeper->waiter) || postmaster_exited(&keeper->postmaster, 0))
        return error_set(error, "the rewind was interrupted");
    keeper->hold = HOLD_RESTART;
    postmaster_signal(&keeper->postmaster, SIGINT);
    if (!waiter_await(&keeper->waiter, keeper->postmaster.fd, POLLIN, clock_now() + CHECKPOINT_PATIENCE_MS,
                      0))
        return error_set(error, "the rewind was interrupted");
    run_release(keeper);
    return true;
}

/* Before version 16, pg_rewind takes the timeline of our last checkpoint for ours. A primary that was deposed
 * soon after its promotion has none on its own timeline, and a standby cannot write one. */
static bool checkpoint_own_timeline(struct keeper *keeper, struct error *error)
{
    const struct options *options = &keeper->brief.options;
    const struct lineage *lineage = &keeper->lineage;
    return pgdata_control(options->pgdata).checkpoint_timeline ==
               lineage->timelines[lineage->count - 1].number ||
           recover_alone(keeper, error) || advise_clone(keeper, error);
}

static bool run_pg_rewind(struct keeper *keeper, struct error *error)
{
    const struct options *options = &keeper->brief.options;
    struct conninfo conninfo = options_conninfo(options, &keeper->brief.upstream, PURPOSE_SQL);
    char activity[TEXT_SIZE];
    text_format(activity, sizeof activity, "rewinding to %s", keeper->brief.order.upstream.name);
    struct tool rewind = {.arguments = {"pg_rewind", "--target-pgdata", options->pgdata, "--source-server",
                                        conninfo.text, "--progress", "--no-ensure-shutdown"},
                          .activity = activity,
                          .must_finish = true,
                          .landmark = "need to copy"}; /* its last words before it first writes */
    if (!file_write(options->data_dir, REWINDING, "", error))
        return false;
    struct own_files files = own_files_save(options->pgdata);
    bool rewound = tool_run(keeper, &rewind, error);
    rewound = own_files_restore(&files, options->pgdata, error) && rewound &&
              pgdata_set_standby(options->pgdata, true, error);
    if (rewound || !rewind.passed_landmark)
        rewind_forget(keeper);
    return rewound || advise_clone(keeper, error);
}

/* We open only once we have all that the source had written, and an idle one puts off flushing that. */
static void flush_source(struct keeper *keeper)
{
    struct session session;
    struct error only_slower;
    if (upstream_open(keeper, &session, &only_slower))
        session_run(&session, "SET synchronous_commit = local; SELECT pg_current_xact_id()", nullptr);
    session_close(&session);
}

bool rewind_standby(struct keeper *keeper, struct error *error)
{
    struct following *following = &keeper->following;
    if (!keeper->look.rewindable || following->rewinds >= REWINDS_MAX) {
        error_set(error, "this server has diverged from %s, and %s", following->upstream.name,
                  keeper->look.rewindable ? "pg_rewind did not mend that"
                                          : "cannot be rewound without wal_log_hints and full_page_writes");
        return advise_clone(keeper, error);
    }
    if (!await_checkpoint(keeper, error) || !shut_down(keeper, error) ||
        !checkpoint_own_timeline(keeper, error) || !run_pg_rewind(keeper, error))
        return false;
    following->rewinds++;
    flush_source(keeper);
    run_start(keeper, waiter_overtaken(&keeper->waiter) ? &NO_SOURCE : &following->source);
    return true;
}
