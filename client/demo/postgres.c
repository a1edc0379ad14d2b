/* The sidecars create the database, clone it, and restart a server that has died. */
#include "client/demo/children.h"
#include "client/demo/server.h"

#include <glob.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdlib.h>

static bool is_installed(struct error *error)
{
    glob_t found = {};
    bool packaged = glob("/usr/{lib/postgresql/,pgsql-}*/bin/initdb", GLOB_BRACE, nullptr, &found) == 0;
    globfree(&found);
    return packaged || program_is_on_path("initdb") ||
           error_set(error, "the demo needs PostgreSQL's server; on Debian: apt install postgresql");
}

static pid_t find(const char *member)
{
    char text[TEXT_SIZE];
    text_format(text, sizeof text, "%s.server/postmaster.pid", member);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    long pid = fgets(text, sizeof text, file) ? strtol(text, nullptr, 10) : 0;
    fclose(file);
    return pid > 1 ? (pid_t)pid : 0;
}

static void disconnect(void *session)
{
    PQfinish(session);
}

static void ignore_notice(void *, const char *)
{
}

static void *connect_to(uint16_t port, const char *password)
{
    char settings[TEXT_SIZE];
    text_format(settings, sizeof settings,
                "hostaddr=127.0.0.1 port=%u user=postgres dbname=postgres password='%s' connect_timeout=%d "
                "sslmode=disable gssencmode=disable",
                port, password, SESSION_TIMEOUT_S);
    PGconn *session = PQconnectdb(settings);
    PQsetNoticeProcessor(session, ignore_notice, nullptr);
    if (PQstatus(session) == CONNECTION_OK)
        return session;
    disconnect(session);
    return nullptr;
}

static bool write_number(void *session, uint64_t number)
{
    char sql[TEXT_SIZE];
    text_format(sql, sizeof sql, "%sINSERT INTO writes VALUES (%" PRIu64 ")",
                number == 1 ? "CREATE TABLE IF NOT EXISTS writes (number bigint); " : "", number);
    PGresult *result = PQexec(session, sql);
    bool committed = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return committed;
}

static uint64_t count(void *session, uint64_t last)
{
    char sql[TEXT_SIZE];
    text_format(sql, sizeof sql, "SELECT count(DISTINCT number) FROM writes WHERE number <= %" PRIu64, last);
    PGresult *result = PQexec(session, sql);
    uint64_t found = PQntuples(result) == 1 ? strtoull(PQgetvalue(result, 0, 0), nullptr, 10) : 0;
    PQclear(result);
    return found;
}

const struct server_kind postgres_kind = {
    .driver = "postgres",
    .title = "PostgreSQL",
    .shard = "orders",
    .user = "postgres",
    .is_installed = is_installed,
    .find = find,
    .directory_key = "pgdata",
    .connect = connect_to,
    .disconnect = disconnect,
    .write = write_number,
    .count = count,
};
