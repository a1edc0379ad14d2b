/* What is wrong with a file, or unwise in it. */
#pragma once

#include "core/base/error.h"

enum {
    FINDINGS_MAX = 100
};

enum finding_kind {
    FINDING_ERROR,
    FINDING_ADVICE
};

struct finding {
    enum finding_kind kind;
    size_t line; /* from 1; 0 if it concerns the whole file */
    size_t column;
    const char *message; /* the end of `text`, after the position */
    char *text;          /* "cluster.yaml:7:3: unknown key ..." or "cluster.yaml:2:1: advice: ..." */
};

/* Starts zeroed. In order of position. */
struct findings {
    size_t count;
    size_t error_count; /* may exceed FINDINGS_MAX, which is as many as are kept */
    struct finding items[FINDINGS_MAX];
};

void findings_add(struct findings *findings, enum finding_kind kind, const char *file, size_t line,
                  size_t column, const char *message);
/* The first error, and how many more there are. Returns false, like error_set(). */
bool findings_summarize(const struct findings *findings, struct error *error);
void findings_fini(struct findings *findings);
