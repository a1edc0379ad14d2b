#include "store/state_file.h"

#include "hub/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    APPLICATION_ID = 0x48534159, /* "HSAY" */
    NUMBER_SIZE = 24,
};

static const char file_name[] = "state.db";
static const char log_name[] = "state.db-wal";
static const char draft_name[] = "state.db.new";
static const char own_prefix[] = "store/";

/* The rows under `own_prefix`. Their values are text. */
enum own_row {
    ROW_CLUSTER,
    ROW_NAME,
    ROW_ID,
    ROW_GENERATION,
    ROW_COMMITS,
    OWN_ROW_COUNT
};
static const char *const own_keys[OWN_ROW_COUNT] = {"store/cluster", "store/name", "store/id",
                                                    "store/generation", "store/commits"};

struct own_rows {
    char values[OWN_ROW_COUNT][NAME_SIZE];
};

static int64_t checksum(const char *key, struct bytes value)
{
    return (int64_t)XXH64(value.data, value.size, XXH64(key, strlen(key), 0));
}

bool state_file_begin(struct state_file *file, struct error *error)
{
    return sql_run(file->db, "BEGIN", error);
}

bool state_file_put(struct state_file *file, const char *key, struct bytes value, struct error *error)
{
    sqlite3_stmt *statement = value.size > 0 ? file->put : file->erase;
    sqlite3_bind_text(statement, 1, key, -1, SQLITE_STATIC);
    if (value.size > 0) {
        sqlite3_bind_blob64(statement, 2, value.data, value.size, SQLITE_STATIC);
        sqlite3_bind_int64(statement, 3, checksum(key, value));
    }
    return sql_finish(statement, error);
}

static bool put_text(struct state_file *file, enum own_row row, const char *text, struct error *error)
{
    return state_file_put(file, own_keys[row], (struct bytes){(const uint8_t *)text, strlen(text)}, error);
}

static bool put_number(struct state_file *file, enum own_row row, uint64_t number, struct error *error)
{
    char text[NUMBER_SIZE];
    text_format(text, sizeof text, "%" PRIu64, number);
    return put_text(file, row, text, error);
}

bool state_file_end(struct state_file *file, bool succeeded, struct error *error)
{
    if (!sql_end(file->db, succeeded && put_number(file, ROW_COMMITS, file->commits + 1, error), error))
        return error_wrap(error, "cannot write %s/%s", file->directory->path, file_name);
    directory_set_mark(file->directory, (struct mark){file->id, ++file->commits});
    return true;
}

bool state_file_store_generation(struct state_file *file, uint64_t generation, struct error *error)
{
    sql_adopt(file->db);
    bool put = state_file_begin(file, error) && put_number(file, ROW_GENERATION, generation, error);
    return state_file_end(file, put, error);
}

void state_file_tidy(struct state_file *file)
{
    sqlite3_wal_checkpoint(file->db, nullptr);
    sqlite3_db_release_memory(file->db);
}

static bool open_named(struct state_file *file, const char *name, struct error *error)
{
    char *path = directory_file(file->directory, name);
    file->db = sql_open(path, error);
    free(path);
    return file->db != nullptr;
}

static bool prepare(struct state_file *file, struct error *error)
{
    file->put = sql_prepare(file->db, "REPLACE INTO state VALUES (?, ?, ?)", error);
    file->erase = sql_prepare(file->db, "DELETE FROM state WHERE key = ?", error);
    return file->put && file->erase;
}

void state_file_close(struct state_file *file)
{
    sqlite3_finalize(file->put);
    sqlite3_finalize(file->erase);
    sqlite3_close(file->db);
    *file = (struct state_file){.directory = file->directory};
}

/* The file gets its name only when it is whole, so one that is empty or short is never a new one. */
static bool create(struct state_file *file, const char *cluster, const char *name, struct error *error)
{
    char schema[TEXT_SIZE];
    text_format(schema, sizeof schema,
                "PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;"
                "CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL)"
                " WITHOUT ROWID",
                APPLICATION_ID, STATE_FORMAT_VERSION);
    directory_remove(file->directory, draft_name);
    bool drafted = open_named(file, draft_name, error) && sql_run(file->db, schema, error) &&
                   prepare(file, error) && put_text(file, ROW_CLUSTER, cluster, error) &&
                   put_text(file, ROW_NAME, name, error) && put_number(file, ROW_ID, random_id(), error) &&
                   put_number(file, ROW_GENERATION, 0, error) && put_number(file, ROW_COMMITS, 0, error) &&
                   sql_run(file->db, "COMMIT; PRAGMA journal_mode = WAL", error);
    state_file_close(file);
    if (drafted && directory_rename(file->directory, draft_name, file_name, error))
        return true;
    return error_wrap(error, "cannot create %s/%s", file->directory->path, file_name);
}

static bool visit_rows(struct state_file *file, bool own,
                       bool (*visit)(void *context, const char *key, struct bytes value, struct error *),
                       void *context, struct error *error)
{
    sqlite3_stmt *rows = sql_prepare(file->db, "SELECT key, value, checksum FROM state ORDER BY key", error);
    bool sound = rows != nullptr;
    int status = SQLITE_DONE;
    while (sound && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        const char *key = sql_column_text(rows, 0);
        struct bytes value = {.data = sqlite3_column_blob(rows, 1)};
        value.size = (size_t)sqlite3_column_bytes(rows, 1);
        if (sqlite3_column_int64(rows, 2) != checksum(key, value))
            sound = error_set(error, "a value does not match its checksum");
        else if (own == (strncmp(key, own_prefix, strlen(own_prefix)) == 0))
            sound = visit(context, key, value, error);
    }
    sound = sound && (status == SQLITE_DONE || sql_failed(file->db, error));
    sqlite3_finalize(rows);
    return sound;
}

static bool damaged(const struct state_file *file, struct error *error)
{
    struct error cause = *error;
    return error_set(error,
                     "%s/%s is damaged (%s), and was left as it is. To rejoin as a new member, move the "
                     "directory aside and start again",
                     file->directory->path, file_name, cause.text);
}

bool state_file_read(struct state_file *file,
                     bool (*visit)(void *context, const char *key, struct bytes value, struct error *error),
                     void *context, struct error *error)
{
    return visit_rows(file, false, visit, context, error) || damaged(file, error);
}

static bool take_own_row(void *context, const char *key, struct bytes value, struct error *)
{
    struct own_rows *own = context;
    for (size_t row = 0; row < OWN_ROW_COUNT; row++)
        if (strcmp(key, own_keys[row]) == 0)
            text_format(own->values[row], NAME_SIZE, "%.*s", (int)value.size, (const char *)value.data);
    return true;
}

static bool read_version(struct state_file *file, int64_t *version, struct error *error)
{
    int64_t application = 0;
    return sql_number(file->db, "PRAGMA application_id", &application, error) &&
           sql_number(file->db, "PRAGMA user_version", version, error) &&
           ((application == APPLICATION_ID && *version > 0) || error_set(error, "it is not Hearsay's"));
}

static bool check_structure(struct state_file *file, struct error *error)
{
    sqlite3_stmt *verdict = sql_prepare(file->db, "PRAGMA integrity_check(1)", error);
    bool sound = verdict && (sqlite3_step(verdict) == SQLITE_ROW || sql_failed(file->db, error)) &&
                 (strcmp(sql_column_text(verdict, 0), "ok") == 0 ||
                  error_set(error, "it fails SQLite's integrity check"));
    sqlite3_finalize(verdict);
    return sound;
}

static bool read_own_rows(struct state_file *file, struct own_rows *own, struct error *error)
{
    if (!visit_rows(file, true, take_own_row, own, error))
        return false;
    for (size_t row = 0; row < OWN_ROW_COUNT; row++)
        if (!own->values[row][0])
            return error_set(error, "it lacks %s", own_keys[row]);
    file->id = strtoull(own->values[ROW_ID], nullptr, 10);
    file->generation = strtoull(own->values[ROW_GENERATION], nullptr, 10);
    file->commits = strtoull(own->values[ROW_COMMITS], nullptr, 10);
    struct mark mark = directory_mark(file->directory);
    if (mark.id == file->id && mark.commits > file->commits)
        return error_set(error, "it has lost its last %" PRIu64 " commits", mark.commits - file->commits);
    return true;
}

static bool load(struct state_file *file, const char *cluster, const char *name, struct error *error)
{
    const char *path = file->directory->path;
    if (!open_named(file, file_name, error))
        return error_wrap(error, "cannot open %s/%s", path, file_name);
    int64_t version = 0;
    if (!read_version(file, &version, error))
        return damaged(file, error);
    if (version > STATE_FORMAT_VERSION)
        return error_set(error, "%s/%s has format %" PRId64 ", and this hearsayd reads up to %d. Upgrade it",
                         path, file_name, version, STATE_FORMAT_VERSION);
    struct own_rows own = {};
    if (!check_structure(file, error) || !read_own_rows(file, &own, error))
        return damaged(file, error);
    if (strcmp(own.values[ROW_CLUSTER], cluster) != 0 || strcmp(own.values[ROW_NAME], name) != 0)
        return error_set(error,
                         "the data directory %s belongs to the member \"%s\" of the cluster \"%s\", not to "
                         "\"%s\" of \"%s\". Each member needs its own data_dir",
                         path, own.values[ROW_NAME], own.values[ROW_CLUSTER], name, cluster);
    return sql_run(file->db,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = 16;"
                   "PRAGMA journal_size_limit = 262144",
                   error) &&
           prepare(file, error);
}

bool state_file_open(struct state_file *file, const struct directory *directory, const char *cluster,
                     const char *name, struct error *error)
{
    *file = (struct state_file){.directory = directory};
    int64_t size = directory_file_size(directory, file_name);
    if (size < 0 && directory_mark(directory).id == NOBODY && directory_file_size(directory, log_name) < 0)
        return create(file, cluster, name, error) && load(file, cluster, name, error);
    if (size > 0)
        return load(file, cluster, name, error);
    /* SQLite would take it for a new database, and delete its log. */
    error_set(error, size == 0 ? "it is empty" : "it is missing");
    return damaged(file, error);
}
