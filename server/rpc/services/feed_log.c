#include "rpc/services/feed_log.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <utlist.h>

static struct feed_entry *find(const struct feed_log *log, const char *name)
{
    struct feed_entry *entry = nullptr;
    HASH_FIND_STR(log->by_name, name, entry);
    return entry;
}

static struct feed_entry *recycle_oldest_removal(struct feed_log *log)
{
    struct feed_entry *entry = log->entries;
    while (entry->packet)
        entry = entry->next;
    log->horizon = entry->revision;
    HASH_DEL(log->by_name, entry);
    return entry;
}

/* It starts out as removed. */
static struct feed_entry *add(struct feed_log *log, const char *name)
{
    struct feed_entry *entry = nullptr;
    if (log->removed_count >= FEED_REMOVALS_KEPT) {
        entry = recycle_oldest_removal(log);
    } else {
        entry = memory_new(1, sizeof *entry);
        entry->slot = HASH_COUNT(log->by_name);
        DL_APPEND(log->entries, entry);
        log->removed_count++;
    }
    text_copy(entry->name, sizeof entry->name, name);
    entry->born = log->revision + 1;
    HASH_ADD_STR(log->by_name, name, entry);
    return entry;
}

static void mark_changed(struct feed_log *log, struct feed_entry *entry)
{
    entry->revision = ++log->revision;
    DL_DELETE(log->entries, entry);
    DL_APPEND(log->entries, entry);
}

void feed_log_put(struct feed_log *log, const char *name, struct rpc_packet *packet, uint64_t essence,
                  instant_ms now)
{
    struct feed_entry *entry = find(log, name);
    if (!entry)
        entry = add(log, name);
    if (!entry->packet || entry->essence != essence)
        mark_changed(log, entry);
    if (!entry->packet)
        log->removed_count--;
    rpc_packet_release(entry->packet);
    entry->packet = packet;
    entry->essence = essence;
    entry->read_at = now;
    entry->counted = true;
}

void feed_log_remove(struct feed_log *log, const char *name)
{
    struct feed_entry *entry = find(log, name);
    if (!entry || !entry->packet)
        return;
    rpc_packet_release(entry->packet);
    entry->packet = nullptr;
    log->removed_count++;
    mark_changed(log, entry);
}

void feed_log_begin_census(struct feed_log *log)
{
    for (struct feed_entry *entry = log->by_name; entry; entry = entry->hh.next)
        entry->counted = false;
}

void feed_log_end_census(struct feed_log *log)
{
    for (struct feed_entry *entry = log->by_name; entry; entry = entry->hh.next)
        if (!entry->counted)
            feed_log_remove(log, entry->name);
}

const struct feed_entry *feed_log_after(const struct feed_log *log, uint64_t revision)
{
    if (revision >= log->revision)
        return nullptr;
    /* From the end, since most watchers are one change behind. */
    const struct feed_entry *entry = log->entries->prev;
    while (entry != log->entries && entry->prev->revision > revision)
        entry = entry->prev;
    return entry;
}

void feed_log_fini(struct feed_log *log)
{
    HASH_CLEAR(hh, log->by_name);
    for (struct feed_entry *entry = log->entries, *next; entry; entry = next) {
        next = entry->next;
        rpc_packet_release(entry->packet);
        free(entry);
    }
}
