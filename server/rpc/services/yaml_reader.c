#include "rpc/services/yaml_reader.h"

#include "core/base/memory.h"
#include "hub/thread.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

enum {
    WAITING_SIZE_MAX = 8 * 1024 * 1024
};

struct yaml_job {
    struct yaml_job *prev, *next;
    struct yaml_reader *reader;
    void (*done)(void *context, const struct settings *settings, struct findings *findings); /* or NULL */
    void *context;
    size_t size;
    char text[];
};

struct yaml_reader {
    struct yaml_job *jobs; /* the first is being parsed */
    size_t waiting_size;
    int parsed_fd;
    struct event *parsed;
    bool has_thread;
    pthread_t thread;
    /* The thread's, until it is joined. */
    struct bytes text;
    struct settings *settings;
    struct findings findings;
};

static void *parse(void *context)
{
    struct yaml_reader *reader = context;
    reader->settings = settings_parse(reader->text, "yaml", &reader->findings);
    eventfd_write(reader->parsed_fd, 1);
    return nullptr;
}

static void start_first(struct yaml_reader *reader)
{
    reader->text = (struct bytes){(const uint8_t *)reader->jobs->text, reader->jobs->size};
    reader->has_thread = thread_start(&reader->thread, "yaml", parse, reader);
    /* Better to hold the loop than to refuse a change while the machine is short of threads. */
    if (!reader->has_thread)
        parse(reader);
}

static void remove_job(struct yaml_job *job)
{
    DL_DELETE(job->reader->jobs, job);
    job->reader->waiting_size -= job->size;
    free(job);
}

static void finish_first(struct yaml_reader *reader)
{
    if (reader->has_thread)
        pthread_join(reader->thread, nullptr);
    struct yaml_job *job = reader->jobs;
    if (job->done)
        job->done(job->context, reader->settings, &reader->findings);
    remove_job(job);
    settings_free(reader->settings);
    findings_fini(&reader->findings);
    reader->findings = (struct findings){};
}

static void on_parsed(evutil_socket_t fd, short, void *context)
{
    struct yaml_reader *reader = context;
    if (eventfd_read(fd, &(eventfd_t){}) != 0)
        return;
    finish_first(reader);
    if (reader->jobs)
        start_first(reader);
}

struct yaml_reader *yaml_reader_new(struct event_base *loop)
{
    struct yaml_reader *reader = memory_new(1, sizeof *reader);
    reader->parsed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (reader->parsed_fd < 0)
        abort();
    reader->parsed = event_new(loop, reader->parsed_fd, EV_READ | EV_PERSIST, on_parsed, reader);
    event_add(reader->parsed, nullptr);
    return reader;
}

void yaml_reader_free(struct yaml_reader *reader)
{
    if (reader->jobs)
        finish_first(reader);
    event_free(reader->parsed);
    close(reader->parsed_fd);
    free(reader);
}

struct yaml_job *yaml_reader_add(struct yaml_reader *reader, const char *text,
                                 void (*done)(void *context, const struct settings *settings,
                                              struct findings *findings),
                                 void *context)
{
    size_t size = strlen(text);
    if (reader->waiting_size + size > WAITING_SIZE_MAX)
        return nullptr;
    struct yaml_job *job = memory_new(1, sizeof *job + size + 1);
    *job = (struct yaml_job){.reader = reader, .done = done, .context = context, .size = size};
    memcpy(job->text, text, size + 1);
    DL_APPEND(reader->jobs, job);
    reader->waiting_size += size;
    if (reader->jobs == job)
        start_first(reader);
    return job;
}

void yaml_job_cancel(struct yaml_job *job)
{
    if (job && job == job->reader->jobs)
        job->done = nullptr;
    else if (job)
        remove_job(job);
}
