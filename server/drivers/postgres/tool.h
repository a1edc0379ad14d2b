/* Runs one of PostgreSQL's programs to its end, on the keeper's thread. */
#pragma once

#include "drivers/postgres/keeper.h"

enum {
    TOOL_ARGUMENTS_MAX = 16
};

struct tool {
    const char *arguments[TOOL_ARGUMENTS_MAX]; /* the first is the program's bare name */
    const char *activity;                      /* if set, it is announced with each line of progress */
    bool must_finish;                          /* even when a new order overtakes it */
    const char *landmark;                      /* something that it may print... */
    bool passed_landmark;                      /* ...and whether it did */
};

bool tool_run(struct keeper *keeper, struct tool *tool, struct error *error);
