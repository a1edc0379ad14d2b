#include "drivers/postgres/upstream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char DUPLICATE_OBJECT[] = "42710";

static const char PROVE_RUN[] = "SELECT CASE WHEN split_part(mark, '@', 2) ="
                                " extract(epoch FROM pg_postmaster_start_time())::text THEN mark END"
                                " FROM current_setting('hearsay.run', true) AS mark";

static bool open_session(struct keeper *keeper, struct session *session, enum purpose purpose)
{
    const struct brief *brief = &keeper->brief;
    /* Short of service_timeout, for we report nothing on our own server meanwhile. */
    *session = (struct session){.waiter = &keeper->waiter,
                                .timeout_ms = brief->options.limits.service_timeout_ms / 2};
    return session_open(session, &brief->options, &brief->upstream, purpose) == CONTACT_MADE;
}

static bool is_the_run(const struct keeper *keeper, const char *mark, struct error *error)
{
    struct slot_name prefix = run_mark_prefix(keeper->brief.order.upstream.run_id);
    return strncmp(mark, prefix.text, strlen(prefix.text)) == 0 ||
           error_set(error, "the server there is not the one that was elected");
}

static bool fetch_lineage(struct session *session, uint32_t number, struct lineage *lineage)
{
    if (number == 1)
        return lineage_parse(lineage, number, "");
    char command[NAME_SIZE];
    text_format(command, sizeof command, "TIMELINE_HISTORY %" PRIu32, number);
    PGresult *result = session_ask(session, command, nullptr);
    bool fetched = result && (lineage_parse(lineage, number, first_row(result, 1)) ||
                              error_set(&session->error, "its timeline history is malformed"));
    libpq.PQclear(result);
    return fetched;
}

static enum verdict judge_kinship(const struct keeper *keeper, enum kinship kinship, struct error *error)
{
    if (kinship == KINSHIP_BEHIND)
        return VERDICT_FOLLOW;
    if (kinship == KINSHIP_DIVERGED)
        return VERDICT_REWIND;
    error_set(error, kinship == KINSHIP_AHEAD
                         ? "this server is ahead of it on its own timeline"
                         : "both have made a timeline of the same number, which pg_rewind cannot undo");
    advise_clone(keeper, error);
    return VERDICT_REFUSE;
}

static enum verdict judge_data(struct keeper *keeper, struct session *session, uint64_t offset)
{
    PGresult *system = session_ask(session, "IDENTIFY_SYSTEM", nullptr);
    if (!system)
        return VERDICT_UNKNOWN;
    uint64_t family = strtoull(first_row(system, 0), nullptr, 10);
    uint32_t number = (uint32_t)strtoul(first_row(system, 1), nullptr, 10);
    uint64_t their_offset = lsn_parse(first_row(system, 2));
    libpq.PQclear(system);
    uint64_t own_family = keeper->control.system_identifier;
    if (own_family && own_family != family) {
        error_set(&session->error,
                  "this is another database (system identifier %" PRIu64 ", not %" PRIu64 ")", own_family,
                  family);
        advise_clone(keeper, &session->error);
        return VERDICT_REFUSE;
    }
    if (!offset)
        return VERDICT_FOLLOW;
    struct lineage theirs = {};
    enum verdict verdict = VERDICT_UNKNOWN;
    if (fetch_lineage(session, number, &theirs))
        verdict = judge_kinship(keeper, lineage_compare(&keeper->lineage, offset, &theirs, their_offset),
                                &session->error);
    lineage_fini(&theirs);
    return verdict;
}

/* To stream with no slot is better than not to stream. The primary reports why there is none. */
static bool choose_source(struct keeper *keeper, struct session *session)
{
    const struct brief *brief = &keeper->brief;
    struct slot_name slot = slot_name_of(brief->options.name);
    char command[2 * NAME_SIZE];
    text_format(command, sizeof command, "CREATE_REPLICATION_SLOT %s PHYSICAL RESERVE_WAL", slot.text);
    bool exists = session_run(session, command, nullptr) || strcmp(session->sqlstate, DUPLICATE_OBJECT) == 0;
    if (!session->connection)
        return false;
    keeper->following.source = (struct source){
        options_conninfo(&brief->options, &brief->upstream, PURPOSE_STANDBY), exists ? slot : NO_SOURCE.slot};
    return true;
}

static enum verdict judge(struct keeper *keeper, struct session *session, uint64_t offset)
{
    char mark[NAME_SIZE];
    /* The server's own error means that it has no such parameter. */
    if (!session_value(session, "SHOW hearsay.run", 0, mark, sizeof mark) && !session->connection)
        return VERDICT_UNKNOWN;
    if (!is_the_run(keeper, mark, &session->error))
        return VERDICT_REFUSE;
    enum verdict verdict = judge_data(keeper, session, offset);
    bool usable = verdict == VERDICT_FOLLOW || verdict == VERDICT_REWIND;
    return usable && !choose_source(keeper, session) ? VERDICT_UNKNOWN : verdict;
}

enum verdict upstream_vet(struct keeper *keeper, uint64_t offset, struct error *error)
{
    const struct service_peer *upstream = &keeper->brief.order.upstream;
    struct session session;
    enum verdict verdict = open_session(keeper, &session, PURPOSE_REPLICATION)
                               ? judge(keeper, &session, offset)
                               : VERDICT_UNKNOWN;
    session_close(&session);
    error->text[0] = '\0';
    if (verdict == VERDICT_UNKNOWN || verdict == VERDICT_REFUSE)
        error_set(error, "cannot follow %s at %s: %s", upstream->name, upstream->address, session.error.text);
    return verdict;
}

bool upstream_open(struct keeper *keeper, struct session *session, struct error *error)
{
    char mark[NAME_SIZE];
    if (open_session(keeper, session, PURPOSE_SQL) &&
        session_value(session, PROVE_RUN, 0, mark, sizeof mark) && is_the_run(keeper, mark, &session->error))
        return true;
    session_close(session);
    return error_set(error, "cannot copy from %s: %s", keeper->brief.order.upstream.name,
                     session->error.text);
}

void upstream_free_slot(struct keeper *keeper)
{
    struct session session;
    if (open_session(keeper, &session, PURPOSE_SQL))
        session_run(&session,
                    "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1",
                    keeper->following.source.slot.text);
    session_close(&session);
}
