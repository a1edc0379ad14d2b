/* The data directory and its lock file.
 *
 * SQLite takes a log that is cut short, damaged or missing for one that ends there, which would silently
 * forget votes. So after each commit the lock file is marked with the number of commits. The mark is never
 * synced: it may fall behind the state, but a state that is behind the mark has lost something. */
#pragma once

#include "core/base/error.h"

struct mark {
    member_id id; /* NOBODY if there is no mark */
    uint64_t commits;
};

struct directory {
    char *path;
    int lock;
};

bool directory_open(struct directory *directory, const char *path, struct error *error);
void directory_close(struct directory *directory);

/* Release it with free(). */
char *directory_file(const struct directory *directory, const char *name);
/* -1 if there is no such file. */
int64_t directory_file_size(const struct directory *directory, const char *name);
void directory_remove(const struct directory *directory, const char *name);
/* Durably. */
bool directory_rename(const struct directory *directory, const char *from, const char *to,
                      struct error *error);

struct mark directory_mark(const struct directory *directory);
void directory_set_mark(const struct directory *directory, struct mark mark);
