/* The configuration, certificates and links at the top of pgdata. They belong to this host, yet pg_rewind
 * replaces them with the source's, and gives up on one that is a link or read-only. */
#pragma once

#include "core/base/error.h"

struct own_files {
    size_t count;
    struct own_file *files;
};

/* Also takes those that pg_rewind would give up on out of its way. */
struct own_files own_files_save(const char *pgdata);
/* Frees `own`. */
bool own_files_restore(struct own_files *own, const char *pgdata, struct error *error);
