/* state.db: one table of keys and values, each row with a checksum. Keys that start with "store/" say whose
 * it is; the rest are the core's. Every call blocks. */
#pragma once

#include "store/directory.h"
#include "store/sql.h"

enum {
    STATE_FORMAT_VERSION = 1
};

struct state_file {
    const struct directory *directory;
    sqlite3 *db;
    sqlite3_stmt *put;
    sqlite3_stmt *erase;
    member_id id;
    uint64_t generation;
    uint64_t commits;
};

/* Makes the file if the directory has never had one. Close it also after a failure. */
bool state_file_open(struct state_file *file, const struct directory *directory, const char *cluster,
                     const char *name, struct error *error);
void state_file_close(struct state_file *file);

bool state_file_read(struct state_file *file,
                     bool (*visit)(void *context, const char *key, struct bytes value, struct error *error),
                     void *context, struct error *error);
bool state_file_store_generation(struct state_file *file, uint64_t generation, struct error *error);

/* A transaction. state_file_end() always follows, and commits if `succeeded`. */
bool state_file_begin(struct state_file *file, struct error *error);
bool state_file_put(struct state_file *file, const char *key, struct bytes value, struct error *error);
bool state_file_end(struct state_file *file, bool succeeded, struct error *error);

/* Empties the log into the file, so that no commit has to. */
void state_file_tidy(struct state_file *file);
