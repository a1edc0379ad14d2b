/* Edits postgresql.auto.conf. Unlike ALTER SYSTEM, that works on a server that is stopped or not yet open. */
#pragma once

#include "core/base/error.h"

struct parameter {
    const char *name;
    const char *value; /* NULL leaves it as it is */
};

/* A last line that overrides a setting for a while, and keeps what it was. */
struct cover {
    const char *line;
    bool on;
};

/* The text with these parameters set and every other line kept, to be freed. */
char *conf_edit(const char *text, const struct parameter *parameters, size_t count);
/* Writes only if something differs, and then sets `changed`. `cover` may be NULL. */
bool conf_set(const char *pgdata, const struct parameter *parameters, size_t count, const struct cover *cover,
              bool *changed, struct error *error);
