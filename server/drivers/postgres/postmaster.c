#include "drivers/postgres/postmaster.h"

#include "drivers/postgres/pgdata.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    QUIT_PATIENCE_MS = 20,
    ARGUMENTS_MAX = 256,
    LOG_TAIL_SIZE = 2048,
    /* Fields of /proc/PID/stat, counted from the one after the name. */
    STAT_STATE = 0,
    STAT_PARENT = 1,
    STAT_START_TIME = 19,
};

struct process_status {
    bool is_postgres;
    char state;
    pid_t parent;
    uint64_t start_time;
};

static struct path proc_directory(pid_t pid)
{
    struct path path;
    text_format(path.text, PATH_SIZE, "/proc/%d", pid);
    return path;
}

static struct process_status status_of(pid_t pid)
{
    struct process_status status = {};
    char *text = file_text(proc_directory(pid).text, "stat");
    char *rest = text ? strrchr(text, ')') : nullptr;
    if (rest) {
        status.is_postgres = strstr(text, " (postgres) ") || strstr(text, " (postmaster) ");
        strsep(&rest, " ");
    }
    for (int field = 0; rest && field <= STAT_START_TIME; field++) {
        const char *value = strsep(&rest, " ");
        if (field == STAT_STATE)
            status.state = *value;
        else if (field == STAT_PARENT)
            status.parent = (pid_t)strtol(value, nullptr, 10);
        else if (field == STAT_START_TIME)
            status.start_time = strtoull(value, nullptr, 10);
    }
    free(text);
    return status;
}

static bool is_its_directory(const struct postmaster *postmaster, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == postmaster->device &&
           status.st_ino == postmaster->inode;
}

static bool belongs(const struct postmaster *postmaster, pid_t pid)
{
    return pid > 0 && is_its_directory(postmaster, path_in(proc_directory(pid).text, "cwd").text) &&
           status_of(pid).is_postgres;
}

static bool locate(struct postmaster *postmaster, const char *pgdata)
{
    struct stat status;
    if (stat(pgdata, &status) != 0)
        return false;
    postmaster->device = status.st_dev;
    postmaster->inode = status.st_ino;
    return true;
}

static bool hold(struct postmaster *postmaster, pid_t pid)
{
    postmaster->fd = pidfd_open(pid, 0);
    if (postmaster->fd < 0)
        return false;
    postmaster->pid = pid;
    char *boot = file_text("/proc/sys/kernel/random", "boot_id");
    uint64_t facts[] = {(uint64_t)pid, status_of(pid).start_time, boot ? XXH3_64bits(boot, strlen(boot)) : 0};
    postmaster->birth = XXH3_64bits(facts, sizeof facts) | 1;
    free(boot);
    return true;
}

bool postmaster_find(struct postmaster *postmaster, const char *pgdata)
{
    pid_t pid = pgdata_lock_file(pgdata).pid;
    return locate(postmaster, pgdata) && belongs(postmaster, pid) && hold(postmaster, pid);
}

/* postmaster.opts is the program and then each argument in double quotes, with nothing escaped. Its data
 * directory is dropped: the path may be relative, or that of the directory which this one was copied from. */
static size_t add_last_options(const char **arguments, size_t count, char *text, const char *but)
{
    const char *previous = "";
    for (char *at = strstr(text, " \""); at && count < ARGUMENTS_MAX;) {
        char *argument = at + 2;
        char *end = strstr(argument, "\" \"");
        at = end ? end + 1 : nullptr;
        end = end ? end : strrchr(argument, '"');
        if (end)
            *end = '\0';
        if (strncmp(argument, "-D", 2) != 0 && strcmp(previous, "-D") != 0 && strcmp(argument, but) != 0)
            arguments[count++] = argument;
        previous = argument;
    }
    return count;
}

static int spawn(pid_t *pid, const char *const *arguments, const char *log)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    /* A reload that comes before the server has its handlers must wait, and not kill it. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(pid, arguments[0], &files, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* PostgreSQL takes any process of its user for the holder of a lock. In a container or after a reboot, the
 * dead postmaster's ID may well have gone to one of our own threads. */
static bool clear_stale_locks(const struct postmaster *postmaster, const char *pgdata, struct error *error)
{
    pid_t pid = pgdata_lock_file(pgdata).pid;
    struct process_status holder = status_of(pid);
    bool works_elsewhere = file_exists(proc_directory(pid).text, "cwd") && !belongs(postmaster, pid);
    bool mistaken = holder.state && (holder.state == 'Z' || !holder.is_postgres || works_elsewhere);
    return !mistaken || pgdata_unlock(pgdata, error);
}

bool postmaster_start(struct postmaster *postmaster, const struct options *options, enum start_mode mode,
                      struct error *error)
{
    if (!locate(postmaster, options->pgdata))
        return error_set(error, "cannot read pgdata %s: %m", options->pgdata);
    if (!clear_stale_locks(postmaster, options->pgdata, error))
        return false;
    struct path program = options_program(options, "postgres");
    const char *arguments[ARGUMENTS_MAX + 6] = {program.text};
    size_t count = 1;
    if (mode == START_ALONE)
        arguments[count++] = "--single";
    char *last = file_text(options->pgdata, "postmaster.opts");
    struct path config;
    text_format(config.text, PATH_SIZE, "--config-file=%s", options->config_file);
    if (last)
        count = add_last_options(arguments, count, last, config.text);
    if (*options->config_file)
        arguments[count++] = config.text;
    arguments[count++] = "-D";
    arguments[count++] = options->pgdata;
    if (mode == START_ALONE) {
        arguments[count++] = "--wal_keep_size=1000TB";
        arguments[count] = "template1";
    }
    pid_t pid = 0;
    int failure = spawn(&pid, arguments, path_in(options->data_dir, SERVER_LOG).text);
    free(last);
    if (failure)
        return error_set(error, "cannot run %s: %s; set bin_dir", program.text, strerror(failure));
    return hold(postmaster, pid) || error_set(error, "cannot watch PostgreSQL: %m");
}

void postmaster_release(struct postmaster *postmaster)
{
    if (!postmaster->pid)
        return;
    siginfo_t unused;
    waitid(P_PIDFD, (id_t)postmaster->fd, &unused, WEXITED | WNOHANG);
    close(postmaster->fd);
    postmaster->pid = 0;
    postmaster->fd = -1;
}

bool postmaster_exited(const struct postmaster *postmaster, duration_ms patience_ms)
{
    return poll(&(struct pollfd){postmaster->fd, POLLIN, 0}, 1, (int)patience_ms) > 0;
}

bool postmaster_moved(const struct postmaster *postmaster, const char *pgdata)
{
    return !is_its_directory(postmaster, pgdata);
}

void postmaster_signal(const struct postmaster *postmaster, int signal)
{
    pidfd_send_signal(postmaster->fd, signal, nullptr, 0);
}

void postmaster_kill(const struct postmaster *postmaster)
{
    postmaster_signal(postmaster, SIGQUIT);
    if (postmaster_exited(postmaster, QUIT_PATIENCE_MS))
        return;
    postmaster_signal(postmaster, SIGKILL);
    postmaster_sweep(postmaster, SIGKILL);
    postmaster_exited(postmaster, QUIT_PATIENCE_MS);
}

size_t postmaster_sweep(const struct postmaster *postmaster, int signal)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return 1; /* Nothing is proved. */
    size_t count = 0;
    for (const struct dirent *entry = readdir(proc); entry; entry = readdir(proc)) {
        pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);
        if (belongs(postmaster, pid) && kill(pid, signal) == 0)
            count++;
    }
    closedir(proc);
    return count;
}

bool postmaster_has_child(const struct postmaster *postmaster, pid_t pid)
{
    return pid > 0 && status_of(pid).parent == postmaster->pid;
}

void postmaster_signal_child(const struct postmaster *postmaster, pid_t pid, int signal)
{
    if (postmaster_has_child(postmaster, pid))
        kill(pid, signal);
}

void postmaster_signal_children(const struct postmaster *postmaster, const char *pids, int signal)
{
    char *next = nullptr;
    for (long pid = strtol(pids, &next, 10); pid > 0; pid = strtol(next, &next, 10))
        postmaster_signal_child(postmaster, (pid_t)pid, signal);
}

bool process_sleeps(pid_t pid)
{
    return status_of(pid).state == 'S';
}

void postmaster_last_words(const struct options *options, char *out, size_t size)
{
    text_copy(out, size, "");
    FILE *log = fopen(path_in(options->data_dir, SERVER_LOG).text, "re");
    if (!log)
        return;
    fseek(log, -LOG_TAIL_SIZE, SEEK_END);
    bool found = false;
    char line[LOG_TAIL_SIZE];
    while (fgets(line, sizeof line, log)) {
        const char *fatal = strstr(line, "FATAL:");
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strcspn() stops within the line
        line[strcspn(line, "\n")] = '\0';
        if (fatal || !found)
            text_copy(out, size, fatal ? fatal : line);
        found = found || fatal;
    }
    fclose(log);
}
