#include "drivers/postgres/session.h"

#include "hub/clock.h"

#include <poll.h>
#include <string.h>

static const char CANNOT_CONNECT_NOW[] = "57P03";

static void ignore_notice(void *, const char *)
{
}

void session_close(struct session *session)
{
    libpq.PQfinish(session->connection);
    session->connection = nullptr;
}

static bool await(struct session *session, short events, instant_ms deadline)
{
    return waiter_await(session->waiter, libpq.PQsocket(session->connection), events, deadline,
                        session->grace_ms) ||
           error_set(&session->error, "it does not answer");
}

/* libpq starts with the address, which our messages name already. */
static bool explain(struct session *session)
{
    const char *message = libpq.PQerrorMessage(session->connection);
    const char *cause = strstr(message, " failed: ");
    cause = cause ? cause + strlen(" failed: ") : message;
    return error_set(&session->error, "%.*s", (int)strcspn(cause, "\n"), cause);
}

static enum contact establish(struct session *session)
{
    instant_ms deadline = clock_now() + session->timeout_ms;
    bool reached = false;
    PostgresPollingStatusType next =
        libpq.PQstatus(session->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; next != PGRES_POLLING_FAILED; next = libpq.PQconnectPoll(session->connection)) {
        if (next == PGRES_POLLING_OK)
            return CONTACT_MADE;
        reached = reached || libpq.PQstatus(session->connection) != CONNECTION_STARTED;
        if (!await(session, next == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline))
            return CONTACT_SILENT;
    }
    explain(session);
    if (!reached)
        return CONTACT_NO_LISTENER;
    return strstr(session->error.text, CANNOT_CONNECT_NOW) ? CONTACT_NOT_READY : CONTACT_DENIED;
}

enum contact session_open(struct session *session, const struct options *options, const struct target *target,
                          enum purpose purpose)
{
    session_close(session);
    if (target->resolved.count == 0) {
        session->error = target->resolved.error;
        return CONTACT_SILENT;
    }
    session->connection = libpq.PQconnectStart(options_conninfo(options, target, purpose).text);
    libpq.PQsetNoticeProcessor(session->connection, ignore_notice, nullptr);
    /* The one way to learn the SQLSTATE of a refused connection. */
    libpq.PQsetErrorVerbosity(session->connection, PQERRORS_VERBOSE);
    enum contact contact = establish(session);
    if (contact == CONTACT_MADE)
        libpq.PQsetnonblocking(session->connection, 1);
    else
        session_close(session);
    return contact;
}

static bool await_result(struct session *session, instant_ms deadline)
{
    for (;;) {
        int unsent = libpq.PQflush(session->connection);
        if (unsent == 0 && !libpq.PQisBusy(session->connection))
            return true;
        if (unsent >= 0 && !await(session, unsent ? POLLIN | POLLOUT : POLLIN, deadline))
            return false;
        if (unsent < 0 || !libpq.PQconsumeInput(session->connection))
            return explain(session);
    }
}

static PGresult *unless_error(struct session *session, PGresult *result)
{
    if (libpq.PQresultStatus(result) == PGRES_TUPLES_OK || libpq.PQresultStatus(result) == PGRES_COMMAND_OK)
        return result;
    text_copy(session->sqlstate, sizeof session->sqlstate,
              libpq.PQresultErrorField(result, PG_DIAG_SQLSTATE));
    const char *message = libpq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    error_set(&session->error, "%s", message ? message : "the connection was lost");
    libpq.PQclear(result);
    return nullptr;
}

PGresult *session_ask(struct session *session, const char *sql, const char *parameter)
{
    session->sqlstate[0] = '\0';
    if (!session->connection)
        return nullptr;
    instant_ms deadline = clock_now() + session->timeout_ms;
    bool sent = (parameter ? libpq.PQsendQueryParams(session->connection, sql, 1, nullptr, &parameter,
                                                     nullptr, nullptr, 0)
                           : libpq.PQsendQuery(session->connection, sql)) ||
                explain(session);
    PGresult *last = nullptr;
    while (sent && await_result(session, deadline)) {
        PGresult *next = libpq.PQgetResult(session->connection);
        if (!next)
            return unless_error(session, last);
        libpq.PQclear(last);
        last = next;
    }
    libpq.PQclear(last);
    session_close(session);
    return nullptr;
}

bool session_run(struct session *session, const char *sql, const char *parameter)
{
    PGresult *result = session_ask(session, sql, parameter);
    bool succeeded = result != nullptr;
    libpq.PQclear(result);
    return succeeded;
}

const char *first_row(const PGresult *result, int column)
{
    return libpq.PQntuples(result) > 0 && column < libpq.PQnfields(result)
               ? libpq.PQgetvalue(result, 0, column)
               : "";
}

bool session_value(struct session *session, const char *sql, int column, char *out, size_t size)
{
    PGresult *result = session_ask(session, sql, nullptr);
    bool succeeded = result != nullptr;
    text_copy(out, size, first_row(result, column));
    libpq.PQclear(result);
    return succeeded;
}
