#include "client/demo/children.h"

#include "core/base/memory.h"
#include "hub/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_MS = 5000,
    CHECK_INTERVAL_MS = 10,
    EXIT_NOT_STARTED = 127
};

void children_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Both are inherited, and let SIGQUIT end a program quietly. */
    signal(SIGQUIT, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

[[noreturn]]
static void become(const char *const *arguments, int log)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        _exit(EXIT_NOT_STARTED);
    dup2(nothing, STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execvp(arguments[0], (char *const *)arguments);
    perror(arguments[0]);
    _exit(EXIT_NOT_STARTED);
}

pid_t child_start(const char *name, const char *const *arguments, struct error *error)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s.log", name);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    pid_t pid = log < 0 ? -1 : fork();
    if (pid == 0)
        become(arguments, log);
    if (pid < 0)
        error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
    if (log >= 0)
        close(log);
    return pid < 0 ? 0 : pid;
}

bool child_is_running(pid_t *pid)
{
    if (*pid && waitpid(*pid, nullptr, WNOHANG) != 0)
        *pid = 0;
    return *pid != 0;
}

void child_kill(pid_t *pid)
{
    if (*pid && kill(*pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(*pid, nullptr, 0));
    *pid = 0;
}

/* Only a child of ours can be waited for, so no other process is signalled. */
static void signal_children(int number)
{
    glob_t processes = {};
    glob("/proc/[1-9]*", GLOB_NOSORT, nullptr, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), nullptr, 10);
        if (child_is_running(&pid))
            kill(pid, number);
    }
    globfree(&processes);
}

void children_end_all(void)
{
    /* On SIGQUIT PostgreSQL stops at once, and unlike after SIGKILL leaves no shared memory behind. */
    instant_ms patience = clock_now() + GRACE_MS;
    while (waitpid(-1, nullptr, WNOHANG) >= 0) {
        signal_children(clock_now() < patience ? SIGQUIT : SIGKILL);
        poll(nullptr, 0, CHECK_INTERVAL_MS);
    }
}

bool program_is_on_path(const char *name)
{
    const char *variable = getenv("PATH");
    char *directories = memory_copy_text(variable ? variable : "");
    bool found = false;
    for (char *rest = directories; rest && !found;) {
        char path[PATH_MAX];
        text_format(path, sizeof path, "%s/%s", strsep(&rest, ":"), name);
        found = access(path, X_OK) == 0;
    }
    free(directories);
    return found;
}
