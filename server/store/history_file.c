#include "store/history_file.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/history.h"
#include "hub/log.h"
#include "hub/task.h"
#include "store/sql.h"
#include "store/worker.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    FORMAT_VERSION = 1,
    /* Longer than a failover, which so has the disk and the processors to itself. */
    WARNING_DELAY_MS = 50,
    /* Routine events come in crowds, and to every member. */
    ROUTINE_DELAY_MS = 1000,
};

static const char file_name[] = "history.db";

struct job {
    struct letter letter;
    struct history_entry *entry;
};

/* The worker owns `db`, `insert` and `failing` once it has been started. */
struct history_file {
    const struct directory *directory;
    sqlite3 *db;
    sqlite3_stmt *insert;
    bool failing;
    struct worker *worker;
    struct letter *queued;
    atomic_int unwritten;
    struct task *hand_over;
    instant_ms hand_over_at;
};

static void close_database(struct history_file *file)
{
    sqlite3_finalize(file->insert);
    sqlite3_close(file->db);
    file->insert = nullptr;
    file->db = nullptr;
}

static bool open_database(struct history_file *file, struct error *error)
{
    char *path = directory_file(file->directory, file_name);
    file->db = sql_open(path, error);
    free(path);
    int64_t version = 0;
    if (!file->db || !sql_number(file->db, "PRAGMA user_version", &version, error))
        return false;
    if (version > FORMAT_VERSION)
        return error_set(error, "it has the format of a later release");
    sql_adopt(file->db);
    return sql_run(file->db, "PRAGMA synchronous = NORMAL; PRAGMA cache_size = 8", error);
}

static bool prepare_to_write(struct history_file *file, struct error *error)
{
    char schema[TEXT_SIZE];
    text_format(schema, sizeof schema,
                "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 100; PRAGMA user_version = %d;"
                "CREATE TABLE IF NOT EXISTS history (sequence INTEGER PRIMARY KEY, unix_us INTEGER,"
                " kind INTEGER, shard TEXT, member TEXT, epoch INTEGER, text TEXT)",
                FORMAT_VERSION);
    if ((file->db || open_database(file, error)) && sql_run(file->db, schema, error))
        file->insert = sql_prepare(file->db, "REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?)", error);
    if (!file->insert)
        close_database(file);
    return file->insert != nullptr;
}

static bool insert(struct history_file *file, const struct history_entry *kept, struct error *error)
{
    sqlite3_bind_int64(file->insert, 1, (int64_t)kept->sequence);
    sqlite3_bind_int64(file->insert, 2, kept->unix_us);
    sqlite3_bind_int(file->insert, 3, (int)kept->entry.kind);
    sqlite3_bind_text(file->insert, 4, kept->entry.shard, -1, SQLITE_STATIC);
    sqlite3_bind_text(file->insert, 5, kept->entry.member, -1, SQLITE_STATIC);
    sqlite3_bind_int64(file->insert, 6, (int64_t)kept->entry.epoch);
    sqlite3_bind_text(file->insert, 7, kept->entry.text, -1, SQLITE_STATIC);
    return sql_finish(file->insert, error);
}

static bool commit(struct history_file *file, const struct letter *jobs, struct error *error)
{
    if (!file->insert && !prepare_to_write(file, error))
        return false;
    bool written = sql_run(file->db, "BEGIN", error);
    for (; written && jobs; jobs = jobs->next)
        written = insert(file, ((const struct job *)jobs)->entry, error);
    char trim[TEXT_SIZE];
    text_format(trim, sizeof trim,
                "DELETE FROM history WHERE sequence <= (SELECT max(sequence) FROM history) - %d",
                HISTORY_MAX);
    return sql_end(file->db, written && sql_run(file->db, trim, error), error);
}

static void write_jobs(void *context, struct letter *jobs)
{
    struct history_file *file = context;
    struct error error;
    bool written = commit(file, jobs, &error);
    if (!written && !file->failing)
        log_warning("cannot write %s/%s: %s. Events are kept in memory alone", file->directory->path,
                    file_name, error.text);
    file->failing = !written;
    for (struct letter *next; jobs; jobs = next) {
        next = jobs->next;
        free(((struct job *)jobs)->entry);
        free(jobs);
        file->unwritten--;
    }
}

static void on_hand_over(void *context)
{
    struct history_file *file = context;
    if (!file->worker && file->queued)
        file->worker = worker_new("history", write_jobs, file);
    if (file->worker)
        worker_give(file->worker, &file->queued);
}

struct history_file *history_file_new(struct event_base *loop, const struct directory *directory)
{
    struct history_file *file = memory_new(1, sizeof *file);
    file->directory = directory;
    file->hand_over = task_new(loop, on_hand_over, file);
    return file;
}

void history_file_free(struct history_file *file)
{
    if (!file)
        return;
    on_hand_over(file);
    worker_free(file->worker);
    close_database(file);
    task_free(file->hand_over);
    free(file);
}

void history_file_add(struct history_file *file, const struct history_entry *entry)
{
    /* A disk that hangs must not fill the memory. */
    if (file->unwritten >= 2 * HISTORY_MAX)
        return;
    file->unwritten++;
    struct job *job = memory_new(1, sizeof *job);
    job->entry = history_entry_copy(entry);
    DL_APPEND(file->queued, &job->letter);
    instant_ms due =
        clock_now() + (journal_kind_warns(entry->entry.kind) ? WARNING_DELAY_MS : ROUTINE_DELAY_MS);
    if (!task_is_set(file->hand_over) || due < file->hand_over_at) {
        file->hand_over_at = due;
        task_at(file->hand_over, due);
    }
}

static bool read_rows(struct history_file *file, void (*visit)(void *context, const struct history_entry *),
                      void *context, struct error *error)
{
    int64_t tables = 0;
    if (!sql_number(file->db, "SELECT count(*) FROM sqlite_master", &tables, error))
        return false;
    if (tables == 0)
        return true;
    sqlite3_stmt *rows = sql_prepare(file->db, "SELECT * FROM history ORDER BY sequence", error);
    if (!rows)
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        int kind = sqlite3_column_int(rows, 2);
        struct history_entry kept = {
            .sequence = (uint64_t)sqlite3_column_int64(rows, 0),
            .unix_us = sqlite3_column_int64(rows, 1),
            .entry = {(enum journal_kind)kind, sql_column_text(rows, 3), sql_column_text(rows, 4),
                      (uint64_t)sqlite3_column_int64(rows, 5), sql_column_text(rows, 6)},
        };
        if (kind >= 0 && kind < JOURNAL_KIND_COUNT)
            visit(context, &kept);
    }
    bool whole = status == SQLITE_DONE || sql_failed(file->db, error);
    sqlite3_finalize(rows);
    return whole;
}

void history_file_read(struct history_file *file, void (*visit)(void *context, const struct history_entry *),
                       void *context)
{
    struct error error;
    if (directory_file_size(file->directory, file_name) < 0 ||
        (open_database(file, &error) && read_rows(file, visit, context, &error)))
        return;
    close_database(file);
    log_warning("cannot read %s/%s: %s. It is set aside as history.db.damaged", file->directory->path,
                file_name, error.text);
    directory_rename(file->directory, file_name, "history.db.damaged", &error);
    directory_rename(file->directory, "history.db-wal", "history.db.damaged-wal", &error);
}
