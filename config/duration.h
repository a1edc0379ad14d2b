/* Durations as people write them: "500ms", "1.5 s", "1m30s", or a bare number of milliseconds. */
#pragma once

#include "core/base/error.h"

enum {
    DURATION_TEXT_SIZE = 32
};

/* The error reads on from the text: "is not a duration; ...". */
bool duration_parse(duration_ms *duration, const char *text, struct error *error);
void duration_format(char out[DURATION_TEXT_SIZE], duration_ms ms);
