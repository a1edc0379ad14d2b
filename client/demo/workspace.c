#include "client/demo/workspace.h"

#include "client/cli/files.h"
#include "client/cli/output.h"
#include "hub/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOG_TAIL_SIZE = 2000
};

/* The descriptor stays open, for the sidecars to inherit. */
static int open_beside_program(const char *relative)
{
    char path[PATH_MAX];
    struct error error;
    return path_beside_program(path, relative, &error) ? open(path, O_PATH | O_DIRECTORY) : -1;
}

static bool become(struct workspace *workspace, const char *user, struct error *error)
{
    int programs = open_beside_program("../../bin");
    int libraries = open_beside_program("../../lib");
    const struct passwd *account = getpwnam(user);
    if (!account)
        return error_set(error, "this server does not run as root, and there is no user \"%s\"", user);
    if (initgroups(user, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
        setuid(account->pw_uid) != 0)
        return error_set(error, "cannot become the user \"%s\": %s", user, strerror(errno));
    setenv("HOME", account->pw_dir, true);
    if (access(workspace->daemon, X_OK) == 0)
        return true;
    /* A checkout in root's home has no path that this user may follow. */
    char search_path[TEXT_SIZE];
    text_format(workspace->daemon, PATH_MAX, "/proc/self/fd/%d/hearsayd", programs);
    text_format(search_path, sizeof search_path, "/proc/self/fd/%d/hearsay:/proc/self/fd/%d", libraries,
                libraries);
    setenv("LD_LIBRARY_PATH", search_path, true);
    return true;
}

bool workspace_enter(struct workspace *workspace, const char *user, struct error *error)
{
    if (!path_beside_program(workspace->daemon, "../../bin/hearsayd", error))
        return false;
    if (access(workspace->daemon, X_OK) != 0)
        return error_set(error, "cannot run %s: %s", workspace->daemon, strerror(errno));
    if (user && geteuid() == 0 && !become(workspace, user, error))
        return false;

    /* Root's own TMPDIR may be closed to the user that it has become. */
    const char *variable = getenv("TMPDIR");
    const char *parent =
        variable && *variable == '/' && access(variable, W_OK | X_OK) == 0 ? variable : "/tmp";
    char directory[PATH_MAX];
    text_format(directory, sizeof directory, "%s/hearsay-demo-XXXXXX", parent);
    if (!mkdtemp(directory))
        return error_set(error, "cannot make a directory in %s: %s", parent, strerror(errno));
    text_copy(workspace->directory, PATH_MAX, directory);
    return chdir(directory) == 0 || error_set(error, "cannot enter %s: %s", directory, strerror(errno));
}

static void print_tail(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[LOG_TAIL_SIZE];
    bool whole = fseek(file, -LOG_TAIL_SIZE, SEEK_END) != 0;
    for (; fgets(line, sizeof line, file); whole = true)
        if (whole)
            print_note("%s: %.*s", path, (int)strcspn(line, "\n"), line);
    fclose(file);
}

void workspace_print_logs(const struct workspace *workspace)
{
    glob_t logs = {};
    if (*workspace->directory)
        glob("*.log", 0, nullptr, &logs);
    for (size_t i = 0; i < logs.gl_pathc; i++)
        print_tail(logs.gl_pathv[i]);
    globfree(&logs);
}

void workspace_remove(const struct workspace *workspace)
{
    if (*workspace->directory)
        tree_remove(workspace->directory);
}
