#include "hub/log.h"

#include "hub/clock.h"
#include "hub/json_text.h"
#include "hub/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MESSAGE_SIZE = 1024,
    LINE_SIZE = 8 * MESSAGE_SIZE, /* JSON can spend six bytes on one */
    BACKLOG_SIZE = 256 * 1024,
    FLUSH_WAIT_S = 1,
};

static const char *const severity_names[] = {"debug", "info", "warning", "error"};

static atomic_int lowest_severity = SEVERITY_INFO;
static atomic_bool as_json;

/* Lines are appended at `end` and written from `start`. Both return to zero whenever the writer catches up,
 * so only the first page is ever touched while stderr keeps up. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool threaded;
    size_t start;
    size_t end;
    uint64_t dropped;
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
static char backlog_text[BACKLOG_SIZE];

static void write_out(const char *text, size_t size)
{
    while (size > 0) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written > 0) {
            text += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* Returns how many lines were dropped, once there is room to say so. */
static uint64_t write_backlog(void)
{
    pthread_mutex_lock(&backlog.lock);
    while (backlog.end == 0)
        pthread_cond_wait(&backlog.changed, &backlog.lock);
    while (backlog.start < backlog.end) {
        size_t end = backlog.end;
        pthread_mutex_unlock(&backlog.lock);
        write_out(backlog_text + backlog.start, end - backlog.start);
        pthread_mutex_lock(&backlog.lock);
        backlog.start = end;
    }
    uint64_t dropped = backlog.dropped;
    backlog.start = backlog.end = backlog.dropped = 0;
    pthread_cond_broadcast(&backlog.changed);
    pthread_mutex_unlock(&backlog.lock);
    return dropped;
}

static void *keep_writing(void *unused)
{
    for (;;) {
        uint64_t dropped = write_backlog();
        if (dropped > 0)
            log_warning("%" PRIu64 " lines of this log were dropped, as nothing was reading it", dropped);
    }
    return unused;
}

static void submit(const char *line, size_t size)
{
    pthread_mutex_lock(&backlog.lock);
    if (!backlog.threaded) {
        write_out(line, size);
    } else if (size > BACKLOG_SIZE - backlog.end) {
        backlog.dropped++;
    } else {
        memcpy(backlog_text + backlog.end, line, size);
        backlog.end += size;
    }
    pthread_mutex_unlock(&backlog.lock);
    pthread_cond_broadcast(&backlog.changed);
}

static size_t format_json(char *line, const char *time, enum severity severity,
                          const struct journal_entry *entry, const char *message)
{
    json_t *object =
        json_pack("{ssssso}", "time", time, "level", severity_names[severity], "message", json_text(message));
    if (entry) {
        json_object_set_new(object, "event", json_string(journal_kind_name(entry->kind)));
        if (entry->shard[0])
            json_object_set_new(object, "shard", json_text(entry->shard));
        if (entry->member[0])
            json_object_set_new(object, "member", json_text(entry->member));
        if (entry->epoch)
            json_object_set_new(object, "epoch", json_integer((json_int_t)entry->epoch));
    }
    size_t size = json_dumpb(object, line, LINE_SIZE - 1, JSON_COMPACT);
    json_decref(object);
    return size < LINE_SIZE ? size : 0;
}

static size_t format_text(char *line, const char *time, enum severity severity,
                          const struct journal_entry *entry, const char *message)
{
    char body[MESSAGE_SIZE] = "";
    if (entry)
        text_format(body, sizeof body, "[%s%s%s] ", journal_kind_name(entry->kind),
                    entry->shard[0] ? " " : "", entry->shard);
    text_append(body, sizeof body, "%s", message);
    text_format(line, LINE_SIZE, "%s %-7s ", time, severity_names[severity]);
    size_t size = strlen(line);
    for (const char *c = body; *c; c++) {
        if ((unsigned char)*c >= ' ' && *c != 0x7f) {
            line[size++] = *c;
        } else {
            text_format(line + size, LINE_SIZE - size, "\\x%02x", *c);
            size += strlen(line + size);
        }
    }
    return size;
}

static void log_line(enum severity severity, const struct journal_entry *entry, const char *message)
{
    char time[TIME_TEXT_SIZE];
    char line[LINE_SIZE];
    clock_format(time, clock_unix_us());
    size_t size = (as_json ? format_json : format_text)(line, time, severity, entry, message);
    line[size] = '\n';
    submit(line, size + 1);
}

void log_write(enum severity severity, const char *format, ...)
{
    if ((int)severity < lowest_severity)
        return;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    log_line(severity, nullptr, message);
}

void log_journal(const struct journal_entry *entry)
{
    enum severity severity = journal_kind_warns(entry->kind) ? SEVERITY_WARNING : SEVERITY_INFO;
    if ((int)severity >= lowest_severity)
        log_line(severity, entry, entry->text);
}

void log_configure(enum severity lowest, bool json)
{
    lowest_severity = (int)lowest;
    as_json = json;
}

void log_start(void)
{
    pthread_mutex_lock(&backlog.lock);
    backlog.threaded = backlog.threaded || thread_start(nullptr, "log", keep_writing, nullptr);
    pthread_mutex_unlock(&backlog.lock);
}

void log_flush(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += FLUSH_WAIT_S;
    pthread_mutex_lock(&backlog.lock);
    int status = 0;
    while (backlog.end > 0 && status == 0)
        status = pthread_cond_clockwait(&backlog.changed, &backlog.lock, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&backlog.lock);
}
