#include "drivers/postgres/files.h"

#include "hub/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct path path_in(const char *directory, const char *name)
{
    struct path path;
    text_format(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

bool file_exists(const char *directory, const char *name)
{
    return access(path_in(directory, name).text, F_OK) == 0;
}

char *file_text(const char *directory, const char *name)
{
    FILE *file = fopen(path_in(directory, name).text, "re");
    if (!file)
        return nullptr;
    char *text = nullptr;
    size_t size = 0;
    bool empty = getdelim(&text, &size, '\0', file) < 0;
    bool failed = ferror(file) || !text;
    fclose(file);
    if (failed) {
        free(text);
        errno = EIO;
        return nullptr;
    }
    if (empty)
        text[0] = '\0';
    return text;
}

static bool sync_and_close(int fd)
{
    bool synced = fd >= 0 && fsync(fd) == 0;
    return fd >= 0 && close(fd) == 0 && synced;
}

bool directory_sync(const char *directory, struct error *error)
{
    return sync_directory(directory) || error_set(error, "cannot sync %s: %m", directory);
}

bool file_write(const char *directory, const char *name, const char *text, struct error *error)
{
    struct path path = path_in(directory, name);
    struct path draft = path_in(directory, "hearsay.tmp");
    int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0 && dprintf(fd, "%s", text) >= 0;
    if (!sync_and_close(fd) || !written || rename(draft.text, path.text) != 0)
        return error_set(error, "cannot write %s: %m", path.text);
    return directory_sync(directory, error);
}

bool file_remove(const char *directory, const char *name, struct error *error)
{
    struct path path = path_in(directory, name);
    if (unlink(path.text) == 0)
        return directory_sync(directory, error);
    return errno == ENOENT || error_set(error, "cannot remove %s: %m", path.text);
}
