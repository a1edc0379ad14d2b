#include "client/demo/story.h"

#include "client/cli/json.h"
#include "client/cli/output.h"
#include "hub/clock.h"

#include <inttypes.h>
#include <poll.h>

enum {
    PATIENCE_MS = 120 * 1000,
    CHECK_INTERVAL_MS = 20,
    WRITES_PER_ACT = 200,
};

/* Under --json, stdout is kept for the result. */
[[gnu::format(printf, 2, 3)]]
static void narrate(const struct demo *demo, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    (demo->json ? print_note : print_line)("%s", text);
    fflush(stdout);
}

static bool await(struct demo *demo, bool (*condition)(struct demo *), const char *what, struct error *error)
{
    instant_ms deadline = clock_now() + PATIENCE_MS;
    while (!*demo->interrupted && cluster_is_running(&demo->cluster, error)) {
        if (condition(demo))
            return true;
        if (clock_now() > deadline) {
            error_set(error, "waited %d s for %s", PATIENCE_MS / 1000, what);
            break;
        }
        poll(nullptr, 0, CHECK_INTERVAL_MS);
    }
    return false;
}

/* The index of the primary, if the host sees every replica in sync with it and writes waiting for one. Else
 * -1. */
static int whole_shard_primary(const struct host *host)
{
    Hearsay__V1__ListShardsRequest request = HEARSAY__V1__LIST_SHARDS_REQUEST__INIT;
    struct hearsay_status status;
    Hearsay__V1__ListShardsResponse *list = hearsay_call(host->client, &request.base, &status);
    const Hearsay__V1__Shard *shard = list && list->n_shards ? list->shards[0] : nullptr;
    size_t following = 0;
    for (size_t i = 0; shard && i < shard->n_members; i++)
        following += shard->members[i]->in_sync && shard->members[i]->readable;
    int primary = following == HOST_COUNT - 1 && shard->acks > 0 ? cluster_index_of(shard->primary) : -1;
    hearsay_release(list);
    return primary;
}

static bool shard_is_whole(struct demo *demo)
{
    int primary = whole_shard_primary(&demo->cluster.hosts[0]);
    for (int i = 1; i < HOST_COUNT && primary >= 0; i++)
        if (whole_shard_primary(&demo->cluster.hosts[i]) != primary)
            return false;
    demo->primary = primary >= 0 ? &demo->cluster.hosts[primary] : nullptr;
    return demo->primary && demo->primary != demo->old_primary;
}

static bool has_written_enough(struct demo *demo)
{
    return demo->writer.confirmed >= demo->writes_wanted;
}

static bool write_for_a_while(struct demo *demo, struct error *error)
{
    demo->writes_wanted = demo->writer.confirmed + WRITES_PER_ACT;
    return await(demo, has_written_enough, "the writer", error);
}

static bool writes_have_resumed(struct demo *demo)
{
    return demo->writer.first_confirmed_us != 0;
}

static bool every_server_has_every_write(struct demo *demo)
{
    const struct cluster *cluster = &demo->cluster;
    bool complete = true;
    for (int i = 0; i < HOST_COUNT && complete; i++) {
        void *session = cluster->kind->connect(cluster->hosts[i].server_port, cluster->password);
        complete = session && cluster->kind->count(session, demo->writes_wanted) == demo->writes_wanted;
        if (session)
            cluster->kind->disconnect(session);
    }
    return complete;
}

static bool set_up(struct demo *demo, struct error *error)
{
    const struct server_kind *kind = demo->cluster.kind;
    if (!workspace_enter(&demo->workspace, kind->user, error) || !kind->is_installed(error))
        return false;
    narrate(demo, "Starting three %s servers, each with a sidecar, in %s", kind->title,
            demo->workspace.directory);
    if (!cluster_start(&demo->cluster, demo->workspace.daemon, error) ||
        !await(demo, shard_is_whole, "a primary with two replicas in sync", error))
        return false;
    narrate(demo, "%s is the primary, on port %u, and both replicas are in sync.", demo->primary->name,
            demo->primary->server_port);
    /* On a machine that stalls, the primary can change by itself meanwhile. */
    return writer_start(&demo->writer, &demo->cluster, error) && write_for_a_while(demo, error) &&
           await(demo, shard_is_whole, "both replicas to stay in sync", error);
}

static double ms_after_kill(const struct demo *demo, int64_t unix_us)
{
    return (double)(unix_us - demo->timeline.steps[0].unix_us) / 1000;
}

static bool fail_over(struct demo *demo, struct error *error)
{
    struct timeline *timeline = &demo->timeline;
    struct writer *writer = &demo->writer;
    demo->old_primary = demo->primary;
    narrate(demo, "A writer has had %" PRIu64 " writes confirmed. Killing the %s server of %s.",
            writer->confirmed, demo->cluster.kind->title, demo->primary->name);
    writer->lost_host = cluster_index_of(demo->primary->name) + 1;
    timeline_add(timeline, clock_unix_us(), "demo", "kill -9", "The primary's server is killed.");
    if (!cluster_kill_server(&demo->cluster, demo->primary, error) ||
        !await(demo, writes_have_resumed, "a write on a new primary", error) ||
        !timeline_gather(timeline, &demo->cluster, error))
        return false;
    timeline_add(timeline, writer->first_write_us, "writer", "first write", "The new primary takes a write.");
    if (demo->cluster.kind->confirm)
        timeline_add(timeline, writer->first_confirmed_us, "writer", "confirmed", "A replica has it too.");
    if (!demo->json) {
        print_gap();
        timeline_print(timeline);
        print_gap();
    }
    narrate(demo, "Writes resumed %.1f ms after the kill.", ms_after_kill(demo, writer->first_write_us));
    return true;
}

static bool bring_back(struct demo *demo, struct error *error)
{
    const char *name = demo->old_primary->name;
    if (demo->cluster.kind->start)
        narrate(demo, "Starting the server of %s again, empty.", name);
    else
        narrate(demo, "The sidecar of %s restarts its server, and rewinds it if it must.", name);
    if (!cluster_start_server(&demo->cluster, demo->old_primary, error) ||
        !await(demo, shard_is_whole, "the old primary to follow", error))
        return false;
    narrate(demo, "%s is back as a replica of %s, and in sync.", name, demo->primary->name);
    return write_for_a_while(demo, error);
}

static bool check_data(struct demo *demo, struct error *error)
{
    writer_stop(&demo->writer);
    demo->writes_wanted = demo->writer.confirmed;
    if (!await(demo, every_server_has_every_write, "every server to hold every confirmed write", error))
        return false;
    narrate(demo, "All three servers hold all %" PRIu64 " confirmed writes. None was lost.",
            demo->writes_wanted);
    if (demo->json)
        print_json(json_pack("{sssssfsIso}", "oldPrimary", demo->old_primary->name, "newPrimary",
                             demo->primary->name, "outageMs",
                             ms_after_kill(demo, demo->writer.first_write_us), "confirmedWrites",
                             (json_int_t)demo->writes_wanted, "timeline", timeline_to_json(&demo->timeline)));
    return true;
}

bool story_tell(struct demo *demo, struct error *error)
{
    return set_up(demo, error) && fail_over(demo, error) && bring_back(demo, error) &&
           check_data(demo, error);
}
