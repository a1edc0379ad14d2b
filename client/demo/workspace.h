/* Where and as whom the demo runs: a temporary directory, which becomes the current one. */
#pragma once

#include "core/base/error.h"

#include <limits.h>

/* Starts zeroed. */
struct workspace {
    char directory[PATH_MAX];
    char daemon[PATH_MAX]; /* the path of hearsayd */
};

/* Root becomes `user`, unless that is NULL. */
bool workspace_enter(struct workspace *workspace, const char *user, struct error *error);
/* The end of each log, to stderr. */
void workspace_print_logs(const struct workspace *workspace);
void workspace_remove(const struct workspace *workspace);
