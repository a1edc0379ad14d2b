/* The set of peers that this member watches or sends heartbeats to. */
#include "core/base/memory.h"
#include "core/gossip/state.h"

#include <stdlib.h>

enum {
    DOUBTS_MAX = 32,
    TIES_LISTENED_FOR = TIE_PREDECESSOR | TIE_ALLY,
};

bool watch_tied(const struct entry *entry, unsigned ties)
{
    return entry->watch && entry->watch->ties & ties;
}

static struct watch *open_watch(struct membership *membership, struct entry *entry)
{
    struct detector *detector = &membership->detector;
    if (!entry->watch) {
        entry->watch = memory_new(1, sizeof *entry->watch);
        entry->watch->heard_at = detector_now(membership);
        arrivals_init(&entry->watch->arrivals, detector->heartbeat_ms);
        detector->watched = array_grow(detector->watched, detector->watch_count, sizeof(struct entry *));
        detector->watched[detector->watch_count++] = entry;
    }
    return entry->watch;
}

void watch_drop(struct membership *membership, struct entry *entry)
{
    struct detector *detector = &membership->detector;
    if (!entry->watch)
        return;
    size_t at = 0;
    while (detector->watched[at] != entry)
        at++;
    detector->watched[at] = detector->watched[--detector->watch_count];
    free(entry->watch->testimonies);
    free(entry->watch);
    entry->watch = nullptr;
    entry->suspected = false;
}

void watch_propose(struct membership *membership, struct entry *entry, unsigned ties)
{
    if (entry && entry != membership->self)
        open_watch(membership, entry)->proposed_ties |= ties;
}

void watch_settle(struct membership *membership,
                  void (*meet)(struct membership *membership, const struct entry *entry, unsigned new_ties))
{
    const struct detector *detector = &membership->detector;
    for (size_t i = 0; i < detector->watch_count; i++) {
        const struct entry *entry = detector->watched[i];
        struct watch *watch = entry->watch;
        unsigned new_ties = watch->proposed_ties & ~watch->ties;
        if (new_ties & TIES_LISTENED_FOR && !(watch->ties & TIES_LISTENED_FOR)) {
            watch->heard_at = detector_now(membership);
            watch->arrivals.last_at = 0;
        }
        /* A chase under way is seen through. */
        bool doubted = (watch->pings > 0 || watch->ties & TIE_DOUBT) && !standing_down(entry);
        watch->ties = watch->proposed_ties | (doubted ? TIE_DOUBT : 0);
        watch->proposed_ties = 0;
        meet(membership, entry, new_ties);
    }
}

bool watch_check(struct membership *membership, struct entry *entry)
{
    const struct detector *detector = &membership->detector;
    size_t doubts = 0;
    for (size_t i = 0; i < detector->watch_count; i++)
        doubts += watch_tied(detector->watched[i], TIE_DOUBT);
    if (!entry->watch && doubts >= DOUBTS_MAX)
        return false;
    open_watch(membership, entry)->ties |= TIE_DOUBT;
    return true;
}

void watch_reset(struct membership *membership, struct entry *entry)
{
    struct watch *watch = entry->watch;
    entry->suspected = false;
    if (!standing_down(entry))
        entry->refused_at = 0;
    if (!watch)
        return;
    watch->ties &= ~(unsigned)TIE_DOUBT;
    watch->heard_at = detector_now(membership);
    watch->pings = 0;
    watch->testimony_count = 0;
}
