#include "config/file.h"

#include "core/base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *file_read(const char *path, size_t limit, size_t *size, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_set(error, "%s", strerror(errno));
        return nullptr;
    }
    /* Unbuffered, so that no copy of a secret is left behind. Pages that stay untouched cost nothing. */
    setvbuf(file, nullptr, _IONBF, 0);
    char *text = memory_resize(nullptr, limit + 1, 1);
    *size = fread(text, 1, limit + 1, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (!cause && *size <= limit) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): there is room for limit + 1
        text[*size] = '\0';
        return text;
    }
    if (cause)
        error_set(error, "%s", strerror(cause));
    else
        error_set(error, "it is larger than the limit of %zu KiB", limit / 1024);
    free(text);
    return nullptr;
}
