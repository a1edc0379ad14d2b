#pragma once

#include "core/base/error.h"

#include <limits.h>
#include <sys/types.h>

/* Never replaces a file, and leaves none behind if it fails. */
bool file_create(const char *path, mode_t mode, const char *text, struct error *error);
/* A new cluster key, that only its owner can read. */
bool key_file_create(const char *path, struct error *error);
/* `relative` to the directory that holds this program. */
bool path_beside_program(char out[PATH_MAX], const char *relative, struct error *error);
