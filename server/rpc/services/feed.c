#include "rpc/services/feed.h"

#include "core/base/memory.h"
#include "hearsay/v1/membership.pb-c.h"
#include "hub/clock.h"
#include "hub/random.h"
#include "rpc/services/feed_log.h"
#include "rpc/services/resume_token.h"
#include "rpc/services/watchers.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    /* With more names than this waiting, everything is read again. */
    CHANGED_MAX = 64
};

struct feed {
    const struct feed_kind *kind;
    struct hub *hub;
    struct watchers *watchers;
    struct feed_log log; /* brought up to date only when somebody watches */
    uint64_t id;         /* tells its tokens from those of another feed, member or run */
    bool all_changed;
    size_t changed_count;
    char changed[CHANGED_MAX][NAME_SIZE];
    struct arena arena;
};

struct feed_watcher {
    struct watcher base; /* `marks`, by slot: the client is known not to hold that entry */
    size_t mark_count;
    uint64_t revision; /* it has every change up to this one */
    uint64_t floor;    /* it holds nothing that was removed by this revision */
    bool greeted;
    bool wants_snapshot;
    bool partway; /* its last message said that the next continues it */
};

static void read_one(struct feed *feed, const char *name, instant_ms now)
{
    const struct node *node = hub_node(feed->hub);
    const ProtobufCMessage *plain = feed->kind->encode(node, name, now, false, &feed->arena);
    if (plain) {
        struct bytes essence = arena_pack(&feed->arena, plain);
        feed_log_put(&feed->log, name, rpc_pack(feed->kind->encode(node, name, now, true, &feed->arena)),
                     XXH3_64bits(essence.data, essence.size), now);
    } else {
        feed_log_remove(&feed->log, name);
    }
    arena_reset(&feed->arena);
}

static void read_all(struct feed *feed, instant_ms now)
{
    feed_log_begin_census(&feed->log);
    const char *name;
    for (size_t i = 0; (name = feed->kind->name_at(hub_node(feed->hub), i)); i++)
        read_one(feed, name, now);
    feed_log_end_census(&feed->log);
}

static void settle(struct feed *feed, instant_ms now)
{
    if (feed->all_changed)
        read_all(feed, now);
    for (size_t i = 0; !feed->all_changed && i < feed->changed_count; i++)
        read_one(feed, feed->changed[i], now);
    feed->all_changed = false;
    feed->changed_count = 0;
}

/* Time alone can age an entry: a primary's lease runs out. True if that was a change, which has moved the
 * entry to the end of the log. */
static bool changes_on_rereading(struct feed *feed, const struct feed_entry *entry, instant_ms now)
{
    if (!entry->packet || now - entry->read_at <= feed->kind->max_age_ms)
        return false;
    uint64_t before = entry->revision;
    read_one(feed, entry->name, now);
    if (entry->revision == before)
        return false;
    watchers_wake(feed->watchers);
    return true;
}

/* Returns the mark that it had. */
static bool swap_mark(struct feed_watcher *watcher, size_t slot, bool mark)
{
    if (slot >= watcher->mark_count) {
        if (!mark)
            return false;
        size_t count = 2 * slot + 1;
        watcher->base.marks = memory_resize(watcher->base.marks, count, sizeof(bool));
        memset(watcher->base.marks + watcher->mark_count, 0, count - watcher->mark_count);
        watcher->mark_count = count;
    }
    bool old = watcher->base.marks[slot];
    watcher->base.marks[slot] = mark;
    return old;
}

/* One message in the making. */
struct batch {
    size_t shown_count;
    const struct feed_entry **shown;
    Hearsay__V1__WatchMembersResponse envelope; /* all but the things themselves */
    size_t size;
};

static void add_entry(struct feed_watcher *watcher, const struct feed_entry *entry, enum feed_verdict verdict,
                      struct batch *batch)
{
    bool shown = entry->packet && verdict == FEED_SHOW;
    bool absent = swap_mark(watcher, entry->slot, !shown) || entry->born > watcher->revision ||
                  entry->revision <= watcher->floor;
    if (shown) {
        batch->shown[batch->shown_count++] = entry;
        batch->size += rpc_packet_body(entry->packet).size;
    } else if (!absent) {
        batch->envelope.removed[batch->envelope.n_removed++] = (char *)entry->name;
        batch->size += strlen(entry->name);
    }
}

static int compare_names(const void *one, const void *other)
{
    return strcmp((*(const struct feed_entry *const *)one)->name,
                  (*(const struct feed_entry *const *)other)->name);
}

static void send_batch(struct rpc_call *call, struct batch *batch)
{
    qsort(batch->shown, batch->shown_count, sizeof(void *), compare_names);
    struct bytes *parts = arena_new(rpc_arena(call), batch->shown_count + 1, sizeof *parts);
    parts[0] = arena_pack(rpc_arena(call), &batch->envelope.base);
    for (size_t i = 0; i < batch->shown_count; i++)
        parts[i + 1] = rpc_packet_body(batch->shown[i]->packet);
    struct rpc_packet *packet = rpc_packet_join(parts, batch->shown_count + 1);
    rpc_send_packet(call, packet);
    rpc_packet_release(packet);
}

static struct batch gather(struct feed *feed, struct feed_watcher *watcher, instant_ms now)
{
    struct arena *arena = rpc_arena(watcher->base.call);
    size_t most = HASH_COUNT(feed->log.by_name);
    if (feed->log.revision - watcher->revision < most)
        most = feed->log.revision - watcher->revision;
    struct batch batch = {
        .shown = arena_new(arena, most, sizeof(void *)),
        .envelope = HEARSAY__V1__WATCH_MEMBERS_RESPONSE__INIT,
    };
    batch.envelope.snapshot = watcher->wants_snapshot;
    batch.envelope.removed = arena_new(arena, most, sizeof(char *));
    const struct feed_entry *entry = feed_log_after(&feed->log, watcher->revision);
    const void *request = watcher_request(&watcher->base);
    while (entry && batch.size < WATCH_BATCH_SIZE) {
        const struct feed_entry *next = entry->next;
        enum feed_verdict verdict = feed->kind->judge(hub_node(feed->hub), request, entry->name);
        /* One that moves to the end is met again there, unless it was the last. */
        if (verdict != FEED_IGNORE && !(changes_on_rereading(feed, entry, now) && next))
            add_entry(watcher, entry, verdict, &batch);
        entry = next;
    }
    watcher->revision = entry ? entry->revision - 1 : feed->log.revision;
    batch.envelope.resume_token =
        entry ? "" : resume_token_write(&(struct resume_token){feed->id, watcher->revision, 0}, arena);
    return batch;
}

static void catch_up(void *context, struct watcher *base)
{
    struct feed *feed = context;
    struct feed_watcher *watcher = (struct feed_watcher *)base;
    instant_ms now = clock_now();
    settle(feed, now);
    bool lost_track = watcher->revision < feed->log.horizon && watcher->floor < feed->log.horizon;
    if (lost_track || watcher->wants_snapshot) {
        watcher->wants_snapshot = true;
        watcher->revision = 0;
        watcher->floor = feed->log.revision;
    }
    if (watcher->greeted && !watcher->wants_snapshot && watcher->revision == feed->log.revision)
        return;
    struct batch batch = gather(feed, watcher, now);
    if (batch.size > 0 || !watcher->greeted || watcher->wants_snapshot || watcher->partway)
        send_batch(base->call, &batch);
    watcher->partway = watcher->revision < feed->log.revision;
    watcher->greeted = true;
    watcher->wants_snapshot = false;
}

struct feed *feed_new(const struct service_host *host, const struct feed_kind *kind)
{
    struct feed *feed = memory_new(1, sizeof *feed);
    feed->kind = kind;
    feed->hub = host->hub;
    feed->watchers = watchers_new(host->loop, catch_up, feed);
    feed->all_changed = true;
    feed->id = random_id();
    return feed;
}

void feed_free(struct feed *feed)
{
    watchers_free(feed->watchers);
    feed_log_fini(&feed->log);
    arena_fini(&feed->arena);
    free(feed);
}

void feed_changed(struct feed *feed, const char *name)
{
    if (!name || feed->changed_count == CHANGED_MAX)
        feed->all_changed = true;
    else
        text_copy(feed->changed[feed->changed_count++], NAME_SIZE, name);
    watchers_wake(feed->watchers);
}

void feed_watch(struct feed *feed, struct rpc_call *call, const ProtobufCMessage *request,
                const char *resume_token)
{
    struct resume_token token;
    if (!resume_token_read(&token, resume_token, call))
        return;
    struct feed_watcher *watcher = watchers_add(feed->watchers, call, request, sizeof *watcher);
    if (!watcher)
        return;
    watcher->wants_snapshot = token.source != feed->id || token.position > feed->log.revision;
    watcher->revision = token.position;
}
