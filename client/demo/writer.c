#include "client/demo/writer.h"

#include "hub/clock.h"

#include <poll.h>
#include <string.h>

enum {
    PAUSE_MS = 1,
    WATCH_TIMEOUT_MS = 1000
};

struct link {
    struct hearsay_stream *watch;
    int primary; /* a host's index, or -1 */
    void *session;
};

static void disconnect(const struct writer *writer, struct link *link)
{
    if (link->session)
        writer->cluster->kind->disconnect(link->session);
    link->session = nullptr;
}

/* This is also the pause between writes, which news cuts short. */
static void follow_primary(const struct writer *writer, struct link *link)
{
    struct hearsay_status status;
    Hearsay__V1__WatchShardsResponse *news;
    for (int wait_ms = PAUSE_MS; (news = hearsay_receive(link->watch, wait_ms, &status)); wait_ms = 0) {
        int primary = news->n_shards ? cluster_index_of(news->shards[0]->primary) : link->primary;
        if (primary != link->primary)
            disconnect(writer, link);
        link->primary = primary;
        hearsay_release(news);
    }
    if (status.code != HEARSAY_DEADLINE_EXCEEDED)
        poll(nullptr, 0, PAUSE_MS);
}

static void note_first(const struct writer *writer, const struct link *link, _Atomic int64_t *time_us)
{
    if (writer->lost_host && writer->lost_host != link->primary + 1 && !*time_us)
        *time_us = clock_unix_us();
}

static bool write_next(struct writer *writer, struct link *link)
{
    const struct cluster *cluster = writer->cluster;
    const struct server_kind *kind = cluster->kind;
    if (!link->session)
        link->session = kind->connect(cluster->hosts[link->primary].server_port, cluster->password);
    if (!link->session || !kind->write(link->session, writer->confirmed + 1))
        return false;
    note_first(writer, link, &writer->first_write_us);
    if (kind->confirm && !kind->confirm(link->session))
        return false;
    note_first(writer, link, &writer->first_confirmed_us);
    writer->confirmed++;
    return true;
}

static void *run(void *context)
{
    struct writer *writer = context;
    struct hearsay_status status;
    struct hearsay_options options = {.addresses = writer->cluster->addresses,
                                      .timeout_ms = WATCH_TIMEOUT_MS};
    struct hearsay *client = hearsay_new(&options, &status);
    Hearsay__V1__WatchShardsRequest request = HEARSAY__V1__WATCH_SHARDS_REQUEST__INIT;
    struct link link = {.watch = client ? hearsay_open(client, &request.base, &status) : nullptr,
                        .primary = -1};
    while (link.watch && !writer->stopping) {
        if (link.primary >= 0 && !write_next(writer, &link))
            disconnect(writer, &link);
        follow_primary(writer, &link);
    }
    disconnect(writer, &link);
    hearsay_close(link.watch);
    hearsay_free(client);
    return nullptr;
}

bool writer_start(struct writer *writer, const struct cluster *cluster, struct error *error)
{
    writer->cluster = cluster;
    int failure = pthread_create(&writer->thread, nullptr, run, writer);
    if (failure)
        writer->cluster = nullptr;
    return !failure || error_set(error, "cannot start the writer: %s", strerror(failure));
}

void writer_stop(struct writer *writer)
{
    writer->stopping = true;
}

void writer_join(struct writer *writer)
{
    if (writer->cluster)
        pthread_join(writer->thread, nullptr);
}
