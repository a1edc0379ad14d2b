#include "drivers/postgres/pgdata.h"

#include "hub/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT "hearsay.draft."
#define ACCEPTED "hearsay.accepted"

static bool is_draft(const char *name)
{
    return strncmp(name, DRAFT, strlen(DRAFT)) == 0;
}

static const char *next_name(DIR *directory)
{
    const struct dirent *entry = readdir(directory);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        entry = readdir(directory);
    return entry ? entry->d_name : nullptr;
}

static bool holds_nothing(const char *pgdata, struct error *error)
{
    DIR *directory = opendir(pgdata);
    if (!directory)
        return errno == ENOENT || error_set(error, "cannot read pgdata %s: %m", pgdata);
    const char *name = next_name(directory);
    while (name && (is_draft(name) || strcmp(name, "lost+found") == 0))
        name = next_name(directory);
    bool empty = !name || error_set(error, "pgdata %s holds no database, yet is not empty: it has \"%s\"",
                                    pgdata, name);
    closedir(directory);
    return empty;
}

enum contents pgdata_contents(const char *pgdata, struct error *error)
{
    struct stat status;
    if (stat(pgdata, &status) == 0 && status.st_uid != geteuid()) {
        error_set(error, "pgdata %s belongs to user %u: run hearsayd as that user", pgdata, status.st_uid);
        return CONTENTS_UNUSABLE;
    }
    if (file_exists(pgdata, "recovery.signal")) {
        error_set(
            error,
            "pgdata %s has a recovery.signal: pause the shard and finish that restore, or remove the file",
            pgdata);
        return CONTENTS_UNUSABLE;
    }
    if (file_exists(pgdata, "global/pg_control") || file_exists(pgdata, ACCEPTED))
        return CONTENTS_DATABASE;
    if (geteuid() == 0) {
        error_set(error, "PostgreSQL does not run as root: run hearsayd as the database's own user");
        return CONTENTS_UNUSABLE;
    }
    return holds_nothing(pgdata, error) ? CONTENTS_NONE : CONTENTS_UNUSABLE;
}

struct control pgdata_control(const char *pgdata)
{
    struct control control = {};
    struct control again = {};
    int fd = open(path_in(pgdata, "global/pg_control").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return control;
    /* The server writes it in place. The second reading's checkpoint is as new as the first one's state. */
    bool whole = pread(fd, &control, sizeof control, 0) == sizeof control &&
                 pread(fd, &again, sizeof again, 0) == sizeof again;
    close(fd);
    control.checkpoint = again.checkpoint;
    return whole ? control : (struct control){};
}

struct lock_file pgdata_lock_file(const char *pgdata)
{
    struct lock_file lock = {};
    char *text = file_text(pgdata, "postmaster.pid");
    if (!text)
        return lock;
    lock.pid = (pid_t)strtol(text, nullptr, 10);
    if (strstr(text, "\nstopping"))
        lock.stage = STAGE_STOPPING;
    else if (strstr(text, "\nready") || strstr(text, "\nstandby"))
        lock.stage = STAGE_READY;
    free(text);
    return lock;
}

static bool unlock_socket(const char *directory, const char *port, long pid, struct error *error)
{
    char name[NAME_SIZE];
    text_format(name, sizeof name, ".s.PGSQL.%s.lock", port);
    char *text = file_text(directory, name);
    bool same_holder = text && strtol(text, nullptr, 10) == pid;
    free(text);
    return !same_holder || file_remove(directory, name, error);
}

bool pgdata_unlock(const char *pgdata, struct error *error)
{
    enum {
        LINE_PID,
        LINE_PORT = 3,
        LINE_SOCKET_DIRECTORY,
        LINES
    };
    char *text = file_text(pgdata, "postmaster.pid");
    char *rest = text;
    const char *lines[LINES];
    for (size_t i = 0; i < LINES; i++)
        lines[i] = rest ? strsep(&rest, "\n") : "";
    bool unlocked = (*lines[LINE_SOCKET_DIRECTORY] != '/' ||
                     unlock_socket(lines[LINE_SOCKET_DIRECTORY], lines[LINE_PORT],
                                   strtol(lines[LINE_PID], nullptr, 10), error)) &&
                    file_remove(pgdata, "postmaster.pid", error);
    free(text);
    return unlocked;
}

bool pgdata_awaits_archiver(const char *pgdata)
{
    DIR *directory = opendir(path_in(pgdata, "pg_wal/archive_status").text);
    if (!directory)
        return false;
    const char *name = next_name(directory);
    while (name && !strstr(name, ".ready"))
        name = next_name(directory);
    bool found = name != nullptr;
    closedir(directory);
    return found;
}

bool pgdata_set_standby(const char *pgdata, bool standby, struct error *error)
{
    if (!standby)
        return file_remove(pgdata, STANDBY_SIGNAL, error);
    return file_exists(pgdata, STANDBY_SIGNAL) || file_write(pgdata, STANDBY_SIGNAL, "", error);
}

bool pgdata_begin_draft(const char *pgdata, struct path *draft, struct error *error)
{
    DIR *directory =
        (mkdir(pgdata, 0700) == 0 || errno == EEXIST) && chmod(pgdata, 0700) == 0 ? opendir(pgdata) : nullptr;
    if (!directory)
        return error_set(error, "cannot make pgdata %s: %m", pgdata);
    for (const char *name = next_name(directory); name; name = next_name(directory))
        if (is_draft(name))
            tree_remove(path_in(pgdata, name).text);
    closedir(directory);
    /* A new name, since the program that wrote the last draft may have outlived its sidecar. */
    *draft = path_in(pgdata, DRAFT "XXXXXX");
    return mkdtemp(draft->text) || error_set(error, "cannot write in pgdata %s: %m", pgdata);
}

bool pgdata_accept_draft(const char *pgdata, const struct path *draft, struct error *error)
{
    if (rename(draft->text, path_in(pgdata, ACCEPTED).text) != 0)
        return error_set(error, "cannot rename %s: %m", draft->text);
    return directory_sync(pgdata, error) && pgdata_finish_draft(pgdata, error);
}

bool pgdata_finish_draft(const char *pgdata, struct error *error)
{
    struct path accepted = path_in(pgdata, ACCEPTED);
    DIR *directory = opendir(accepted.text);
    if (!directory)
        return errno == ENOENT || error_set(error, "cannot read %s: %m", accepted.text);
    const char *name = next_name(directory);
    /* A clone of a mount point brings a lost+found, which replaces our own empty one. */
    while (name && rename(path_in(accepted.text, name).text, path_in(pgdata, name).text) == 0)
        name = next_name(directory);
    bool moved = (!name && rmdir(accepted.text) == 0) ||
                 error_set(error, "cannot move the new database out of %s: %m", accepted.text);
    closedir(directory);
    return moved && directory_sync(pgdata, error);
}
