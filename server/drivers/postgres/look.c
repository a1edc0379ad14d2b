#include "drivers/postgres/look.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_VERSION = 130000 /* the first to take a new primary_conninfo without a restart */
};

/* The processes are read before the positions, so that "no receiver" means that `received` is its last. */
static const char PREPARE[] =
    "SET log_statement = none;"
    /* A setting of our own role or database hides the one that other sessions get. */
    "SELECT set_config('hearsay.hidden', (source IN ('user', 'database', 'database user'))::text, false)"
    " FROM pg_settings WHERE name = 'synchronous_commit';"
    "PREPARE look AS SELECT standby,"
    " CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END AS applied,"
    " CASE WHEN standby THEN coalesce(link.flushed_lsn, pg_last_wal_receive_lsn()) END AS received,"
    " CASE WHEN standby THEN to_hex(link.received_tli)"
    "  ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END AS timeline,"
    " CASE WHEN standby AND receiver IS NULL THEN (SELECT min_recovery_end_timeline || ' ' ||"
    "  min_recovery_end_lsn FROM pg_control_recovery()) END AS passed,"
    " pg_size_bytes(current_setting('wal_segment_size')) AS segment_size,"
    " extract(epoch FROM pg_postmaster_start_time()) AS started,"
    " coalesce(link.pid, receiver) AS receiver, link.status = 'streaming'"
    /* A receiver is "streaming" before it learns that the WAL it asks for is gone. */
    "  AND (link.written_lsn > link.receive_start_lsn"
    "   OR pg_last_wal_replay_lsn() <= link.receive_start_lsn) AS streaming,"
    " startup, starved, blocked, paused, checkpointer, checkpointer_idle, helpers,"
    " current_setting('primary_conninfo') AS conninfo, current_setting('primary_slot_name') AS slot,"
    " current_setting('synchronous_standby_names') AS standby_names,"
    " current_setting('hearsay.run', true) AS run_mark,"
    " CASE WHEN current_setting('hearsay.hidden')::bool THEN (SELECT setting FROM pg_file_settings"
    "  WHERE lower(name) = 'synchronous_commit' ORDER BY seqno DESC LIMIT 1)"
    "  ELSE current_setting('synchronous_commit') END NOT IN ('on', 'remote_apply') AS commits_skip_standbys,"
    " current_setting('restore_command') <> '' AS reads_archive,"
    " concat(current_setting('recovery_target'), current_setting('recovery_target_lsn'),"
    "  current_setting('recovery_target_name'), current_setting('recovery_target_time'),"
    "  current_setting('recovery_target_xid')) <> '' AS has_target,"
    " current_setting('wal_keep_size') = '0' AS keeps_no_wal,"
    " current_setting('max_slot_wal_keep_size') = '-1' AS slots_unbounded,"
    " current_setting('full_page_writes') = 'on'"
    "  AND 'on' IN (current_setting('wal_log_hints'), current_setting('data_checksums')) AS rewindable "
    "FROM (SELECT pg_is_in_recovery() AS standby,"
    " max(pid) FILTER (WHERE backend_type = 'walreceiver') AS receiver,"
    " max(pid) FILTER (WHERE backend_type = 'startup') AS startup,"
    " bool_or(backend_type = 'startup' AND wait_event = 'RecoveryRetrieveRetryInterval') AS starved,"
    " bool_or(backend_type = 'startup' AND (wait_event LIKE 'RecoveryConflict%'"
    "  OR wait_event_type IN ('Lock', 'BufferPin'))) AS blocked,"
    " bool_or(wait_event = 'RecoveryPause') AS paused,"
    " max(pid) FILTER (WHERE backend_type = 'checkpointer') AS checkpointer,"
    " bool_or(wait_event IN ('CheckpointerMain', 'CheckpointWriteDelay')) AS checkpointer_idle,"
    " string_agg(pid::text, ' ')"
    "  FILTER (WHERE backend_type IN ('walsender', 'startup', 'checkpointer')) AS helpers"
    " FROM pg_stat_get_activity(NULL)) AS processes, pg_stat_get_wal_receiver() AS link";

bool look_prepare(struct session *session)
{
    const char *superuser = libpq.PQparameterStatus(session->connection, "is_superuser");
    if (libpq.PQserverVersion(session->connection) < OLDEST_VERSION)
        return error_set(&session->error, "Hearsay needs PostgreSQL 13 or later");
    if (!superuser || strcmp(superuser, "on") != 0)
        return error_set(&session->error, "user \"%s\" lacks rights; run: ALTER ROLE \"%s\" SUPERUSER",
                         libpq.PQuser(session->connection), libpq.PQuser(session->connection));
    return session_run(session, PREPARE, nullptr);
}

static const char *text(const PGresult *row, const char *column)
{
    int index = libpq.PQfnumber(row, column);
    return index < 0 ? "" : first_row(row, index);
}

static bool flag(const PGresult *row, const char *column)
{
    return *text(row, column) == 't';
}

static pid_t process(const PGresult *row, const char *column)
{
    return (pid_t)strtol(text(row, column), nullptr, 10);
}

bool look_take(struct look *look, struct session *session)
{
    PGresult *row = session_ask(session, "EXECUTE look", nullptr);
    if (!row)
        return false;
    look_fini(look);
    *look = (struct look){
        .row = row,
        .standby = flag(row, "standby"),
        .applied = lsn_parse(text(row, "applied")),
        .received = lsn_parse(text(row, "received")),
        .timeline = (uint32_t)strtoul(text(row, "timeline"), nullptr, 16),
        .passed = waypoint_parse(text(row, "passed")),
        .segment_size = strtoull(text(row, "segment_size"), nullptr, 10),
        .started = text(row, "started"),
        .receiver = process(row, "receiver"),
        .streaming = flag(row, "streaming"),
        .startup = process(row, "startup"),
        .starved = flag(row, "starved"),
        .blocked = flag(row, "blocked"),
        .paused = flag(row, "paused"),
        .checkpointer = process(row, "checkpointer"),
        .checkpointer_idle = flag(row, "checkpointer_idle"),
        .helpers = text(row, "helpers"),
        .conninfo = text(row, "conninfo"),
        .slot = text(row, "slot"),
        .standby_names = text(row, "standby_names"),
        .run_mark = text(row, "run_mark"),
        .commits_skip_standbys = flag(row, "commits_skip_standbys"),
        .reads_archive = flag(row, "reads_archive"),
        .has_target = flag(row, "has_target"),
        .keeps_no_wal = flag(row, "keeps_no_wal"),
        .slots_unbounded = flag(row, "slots_unbounded"),
        .rewindable = flag(row, "rewindable"),
    };
    look->end = look->received > look->applied ? look->received : look->applied;
    /* A receiver starts over at the beginning of a segment, and perhaps on another timeline. */
    if (look->standby && look->received <= look->applied &&
        !(look->streaming && look->received == look->applied))
        look->timeline = 0;
    return true;
}

void look_fini(struct look *look)
{
    libpq.PQclear(look->row);
    *look = (struct look){};
}
