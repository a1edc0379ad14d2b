#include "store/directory.h"

#include "core/base/memory.h"
#include "hub/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MARK_LENGTH = 34
};

static bool make_directories(struct directory *directory)
{
    char *path = directory->path;
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        bool made = mkdir(path, separator ? 0755 : S_IRWXU) == 0;
        bool there = made || errno == EEXIST;
        if (made) {
            char *parent = directory_file(directory, "..");
            sync_directory(parent);
            free(parent);
        }
        *end = separator;
        if (!there)
            return false;
    }
    return true;
}

/* A process's own lock, and not flock(), which a hook that is just being spawned would hold on to. */
static bool take_lock(const struct directory *directory, struct error *error)
{
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(directory->lock, F_SETLK, &whole) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return error_set(error, "cannot lock the data directory %s: %s", directory->path, strerror(errno));
    fcntl(directory->lock, F_GETLK, &whole);
    return error_set(error,
                     "the data directory %s is in use by another hearsayd (process %d). Each member needs "
                     "its own data_dir",
                     directory->path, whole.l_pid);
}

bool directory_open(struct directory *directory, const char *path, struct error *error)
{
    *directory = (struct directory){memory_copy_text(path), -1};
    char *lock = directory_file(directory, "lock");
    if (make_directories(directory))
        directory->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool opened = directory->lock >= 0 ||
                  error_set(error, "cannot use the data directory %s: %s", path, strerror(errno));
    free(lock);
    return opened && take_lock(directory, error);
}

void directory_close(struct directory *directory)
{
    if (directory->lock >= 0)
        close(directory->lock);
    free(directory->path);
}

char *directory_file(const struct directory *directory, const char *name)
{
    size_t size = strlen(directory->path) + strlen(name) + 2;
    char *path = memory_new(size, 1);
    text_format(path, size, "%s/%s", directory->path, name);
    return path;
}

int64_t directory_file_size(const struct directory *directory, const char *name)
{
    char *path = directory_file(directory, name);
    struct stat status;
    int64_t size = stat(path, &status) == 0 ? status.st_size : -1;
    free(path);
    return size;
}

void directory_remove(const struct directory *directory, const char *name)
{
    char *path = directory_file(directory, name);
    unlink(path);
    free(path);
}

bool directory_rename(const struct directory *directory, const char *from, const char *to,
                      struct error *error)
{
    char *from_path = directory_file(directory, from);
    char *to_path = directory_file(directory, to);
    bool renamed = (rename(from_path, to_path) == 0 && sync_directory(directory->path)) ||
                   error_set(error, "%s", strerror(errno));
    free(from_path);
    free(to_path);
    return renamed;
}

struct mark directory_mark(const struct directory *directory)
{
    char text[MARK_LENGTH + 1] = "";
    if (pread(directory->lock, text, MARK_LENGTH, 0) != MARK_LENGTH)
        return (struct mark){};
    char *rest = nullptr;
    member_id id = strtoull(text, &rest, 16);
    return (struct mark){id, strtoull(rest, nullptr, 16)};
}

void directory_set_mark(const struct directory *directory, struct mark mark)
{
    char text[MARK_LENGTH + 1];
    text_format(text, sizeof text, "%016" PRIx64 " %016" PRIx64 "\n", mark.id, mark.commits);
    /* A mark that stays behind is harmless. */
    (void)!pwrite(directory->lock, text, MARK_LENGTH, 0);
}
