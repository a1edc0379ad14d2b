#pragma once

#include "core/base/types.h"

enum {
    GUESS_EDITS_MAX = 2
};

/* The nearest of the names offered, for an error's suggestion. Starts with only `written` set. */
struct guess {
    const char *written;
    unsigned distance;
    char text[2 * NAME_SIZE]; /* " (did you mean "x"?)", or "" */
};

void guess_offer(struct guess *guess, const char *name);
