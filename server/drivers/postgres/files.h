/* Small files, read whole and written durably. These calls block. */
#pragma once

#include "core/base/error.h"

enum {
    PATH_SIZE = 4096
};

/* A value, so that it can be built where it is passed: open(path_in(pgdata, "PG_VERSION").text, ...). */
struct path {
    char text[PATH_SIZE];
};

struct path path_in(const char *directory, const char *name);

bool file_exists(const char *directory, const char *name);
/* Its text, to be freed; or NULL, with errno set. */
char *file_text(const char *directory, const char *name);
/* Replaces it in one step, open to its owner alone. */
bool file_write(const char *directory, const char *name, const char *text, struct error *error);
/* A file that is not there counts as removed. */
bool file_remove(const char *directory, const char *name, struct error *error);
bool directory_sync(const char *directory, struct error *error);
