#include "store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sql_failed(sqlite3 *db, struct error *error)
{
    int cause = sqlite3_errcode(db) == SQLITE_IOERR ? sqlite3_system_errno(db) : 0;
    if (cause == 0)
        return error_set(error, "%s", sqlite3_errmsg(db));
    return error_set(error, "%s (%s)", sqlite3_errmsg(db), strerror(cause));
}

sqlite3 *sql_open(const char *path, struct error *error)
{
    /* SQLite would make the file readable by all. Its log takes the file's mode. */
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        error_set(error, "%s", strerror(errno));
        return nullptr;
    }
    close(fd);
    sqlite3 *db = nullptr;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr) != SQLITE_OK) {
        sql_failed(db, error);
        sqlite3_close(db);
        return nullptr;
    }
    sqlite3_db_config(db, SQLITE_DBCONFIG_LOOKASIDE, nullptr, 0, 0);
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    /* Before the first read, so that the log's index is in memory and not in a third file. */
    sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", nullptr, nullptr, nullptr);
    return db;
}

void sql_adopt(sqlite3 *db)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

bool sql_run(sqlite3 *db, const char *statements, struct error *error)
{
    return sqlite3_exec(db, statements, nullptr, nullptr, nullptr) == SQLITE_OK || sql_failed(db, error);
}

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *statement, struct error *error)
{
    sqlite3_stmt *prepared = nullptr;
    if (sqlite3_prepare_v2(db, statement, -1, &prepared, nullptr) != SQLITE_OK)
        sql_failed(db, error);
    return prepared;
}

bool sql_finish(sqlite3_stmt *statement, struct error *error)
{
    bool done = sqlite3_step(statement) == SQLITE_DONE || sql_failed(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return done;
}

bool sql_number(sqlite3 *db, const char *query, int64_t *number, struct error *error)
{
    sqlite3_stmt *statement = sql_prepare(db, query, error);
    bool found = statement && (sqlite3_step(statement) == SQLITE_ROW || sql_failed(db, error));
    *number = found ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return found;
}

const char *sql_column_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

bool sql_end(sqlite3 *db, bool succeeded, struct error *error)
{
    if (succeeded && sql_run(db, "COMMIT", error))
        return true;
    sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr);
    return false;
}
