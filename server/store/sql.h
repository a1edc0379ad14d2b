/* What both databases ask of SQLite. Each function that fails leaves the cause in `error`. */
#pragma once

#include "core/base/error.h"

#include <sqlite3.h>

/* A private file, used by one thread at a time and by no other process. Until sql_adopt(), closing it changes
 * no byte of it. NULL on failure. */
sqlite3 *sql_open(const char *path, struct error *error);
void sql_adopt(sqlite3 *db);

bool sql_run(sqlite3 *db, const char *statements, struct error *error);
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *statement, struct error *error);
/* Runs a statement that returns no row, and resets it. */
bool sql_finish(sqlite3_stmt *statement, struct error *error);
/* The first column of the first row. */
bool sql_number(sqlite3 *db, const char *query, int64_t *number, struct error *error);
/* Never NULL. */
const char *sql_column_text(sqlite3_stmt *row, int column);
/* Commits if `succeeded`, and else rolls back. True once committed. */
bool sql_end(sqlite3 *db, bool succeeded, struct error *error);
/* The last error of `db`. Returns false. */
bool sql_failed(sqlite3 *db, struct error *error);
