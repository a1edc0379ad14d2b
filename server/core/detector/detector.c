/* Heartbeats, and the chase of a peer that has gone quiet. Out of the silence that a peer is allowed, it is
 * pinged at 3/8, the voters are asked at 1/2, its links are replaced from 3/4, and at the end it is PFAIL. */
#include "core/gossip/state.h"

#include <stdlib.h>

enum {
    HEARTBEATS_PER_TIMEOUT = 4,
    /* After so many pings the chase slows to one per timeout. An ally's link must be quick to heal. */
    EAGER_PINGS = 12,
    EAGER_ALLY_PINGS = 1200,
    /* About how many pings the voters get per timeout, all together, from members that keep links warm. */
    WARMING_PINGS = 300,
};

void detector_fini(struct membership *membership)
{
    struct detector *detector = &membership->detector;
    while (detector->watch_count > 0)
        watch_drop(membership, detector->watched[0]);
    free(detector->watched);
    free(detector->inquiries);
}

void detector_reconfigure(struct membership *membership)
{
    struct detector *detector = &membership->detector;
    duration_ms heartbeat_ms = timeout_part(membership, HEARTBEATS_PER_TIMEOUT);
    detector->phi_deviations = phi_deviations(membership->config->phi_threshold);
    if (heartbeat_ms == detector->heartbeat_ms)
        return;
    detector->heartbeat_ms = heartbeat_ms;
    detector->heartbeat_at = membership->step->now;
    for (size_t i = 0; i < detector->watch_count; i++)
        arrivals_init(&detector->watched[i]->watch->arrivals, heartbeat_ms);
}

instant_ms detector_now(const struct membership *membership)
{
    return membership->step->now - membership->detector.stalled_ms;
}

void detector_notice_stall(struct membership *membership)
{
    struct detector *detector = &membership->detector;
    instant_ms now = membership->step->now;
    duration_ms late_ms = now - later(membership->deadline, detector->stepped_at);
    detector->stepped_at = now;
    if (late_ms > timeout_part(membership, 20))
        detector->stalled_ms += late_ms;
    /* What it hears first was sent long ago. */
    if (late_ms > membership->config->node_timeout_ms)
        detector->deaf_until = now + detector->heartbeat_ms;
}

void detector_hear(struct membership *membership, struct entry *entry)
{
    membership->detector.heard_at = membership->step->now;
    if (entry->suspected)
        step_journal(membership->step, standing_about(entry, JOURNAL_MEMBER_ALIVE), "%s is heard again",
                     entry->member.profile.name);
    entry->heard = true;
    entry->refused_at = 0;
    watch_reset(membership, entry);
    inquiry_conclude(membership, entry, true);
    standing_refresh(membership, entry, false);
}

void detector_on_heartbeat(struct membership *membership, const struct sender *from)
{
    const struct entry *entry = census_member(&membership->census, from->id);
    if (entry && entry->watch)
        arrivals_record(&entry->watch->arrivals, detector_now(membership), membership->detector.heartbeat_ms);
}

static duration_ms allowed_silence_ms(const struct membership *membership, const struct watch *watch)
{
    const struct detector *detector = &membership->detector;
    if (membership->config->detector == DETECTOR_TIMEOUT)
        return membership->config->node_timeout_ms;
    return phi_silence_ms(&watch->arrivals, detector->phi_deviations, detector->heartbeat_ms);
}

static duration_ms overdue_after_ms(const struct membership *membership, duration_ms limit_ms)
{
    return later(limit_ms * 3 / 8, membership->detector.heartbeat_ms * 5 / 4);
}

static void begin_chase(struct membership *membership, struct watch *watch)
{
    duration_ms limit_ms = watch->limit_ms = allowed_silence_ms(membership, watch);
    watch->ping_at = detector_now(membership);
    watch->suspect_at =
        watch->ping_at + later(limit_ms - overdue_after_ms(membership, limit_ms), limit_ms / 4);
}

static duration_ms ping_gap_ms(const struct membership *membership, const struct entry *entry)
{
    const struct watch *watch = entry->watch;
    if (watch->pings == 1)
        return later(watch->limit_ms / 8, 1);
    /* A member that is not running greets the others when it starts. */
    bool stopped = standing_down(entry) && entry->refused_at;
    bool eager = !stopped && watch->pings < (watch->ties & TIE_ALLY ? EAGER_ALLY_PINGS : EAGER_PINGS);
    return timeout_part(membership, eager ? HEARTBEATS_PER_TIMEOUT : 1);
}

static void ping(struct membership *membership, struct entry *entry)
{
    struct watch *watch = entry->watch;
    watch->pings++;
    watch->ping_at = detector_now(membership) + ping_gap_ms(membership, entry);
    if (watch->pings > 2)
        post_afresh(membership, entry, GOSSIP(PING, .ping = SIGNAL));
    else
        post(membership, entry, GOSSIP(PING, .ping = SIGNAL));
    if (watch->pings > 1 && !standing_down(entry))
        jury_ask(membership, entry);
}

static void suspect(struct membership *membership, struct entry *entry)
{
    const struct profile *profile = &entry->member.profile;
    struct journal_entry about = standing_about(entry, JOURNAL_MEMBER_PFAIL);
    if (entry->refused_at)
        step_journal(membership->step, about, "%s is suspected: nothing listens at %s", profile->name,
                     profile->bus);
    else
        step_journal(membership->step, about, "%s is suspected: it has been silent for %lld ms",
                     profile->name, (long long)(detector_now(membership) - entry->watch->heard_at));
    entry->suspected = true;
    standing_refresh(membership, entry, false);
    jury_decide(membership, entry);
}

void detector_on_refusal(struct membership *membership, struct entry *entry)
{
    entry->refused_at = membership->step->now;
    if (!standing_down(entry) && !entry->suspected && watch_check(membership, entry)) {
        begin_chase(membership, entry->watch);
        entry->watch->pings = 1; /* the dial was the first; the next asks the voters */
        /* Everyone with a link learns of a crash. A few asking the voters is enough, and quicker. */
        if (!watch_tied(entry, TIE_SUCCESSOR | TIE_ALLY))
            entry->watch->ping_at += timeout_part(membership, 8);
        suspect(membership, entry);
    }
    inquiry_conclude(membership, entry, false);
}

/* A large cluster cannot ping its few voters all the time, unless there is trouble in the shard. */
static duration_ms warming_gap_ms(const struct membership *membership)
{
    const struct detector *detector = &membership->detector;
    duration_ms voters = 0;
    for (size_t i = 0; i < detector->watch_count; i++) {
        const struct entry *entry = detector->watched[i];
        if (watch_tied(entry, TIE_SIBLING) && entry->watch->pings > 1 && !standing_down(entry))
            return 0;
        voters += watch_tied(entry, TIE_VOTER);
    }
    return membership->config->node_timeout_ms * voters * (duration_ms)membership->census.listed_count /
           WARMING_PINGS;
}

static instant_ms overdue_at(const struct membership *membership, const struct entry *entry,
                             duration_ms warming_ms)
{
    const struct watch *watch = entry->watch;
    if (watch->ties & TIE_DOUBT)
        return 0;
    if (entry->declared_status == STATUS_HIBERNATING || !(watch->ties & (TIE_PREDECESSOR | TIE_ALLY)))
        return NEVER;
    duration_ms quiet_ms = overdue_after_ms(membership, allowed_silence_ms(membership, watch));
    return watch->heard_at +
           (watch->ties & (TIE_PREDECESSOR | TIE_SIBLING) ? quiet_ms : later(quiet_ms, warming_ms));
}

static instant_ms chase(struct membership *membership, struct entry *entry, duration_ms warming_ms)
{
    struct watch *watch = entry->watch;
    instant_ms now = detector_now(membership);
    if (watch->pings == 0) {
        instant_ms due = overdue_at(membership, entry, warming_ms);
        if (now < due)
            return due;
        begin_chase(membership, watch);
    }
    if (now >= watch->ping_at)
        ping(membership, entry);
    if (!entry->suspected && !standing_down(entry) && now >= watch->suspect_at)
        suspect(membership, entry);
    /* A verdict ends the chase; the next step sees whether another begins. */
    if (watch->pings == 0)
        return now + 1;
    return entry->suspected || standing_down(entry) ? watch->ping_at
                                                    : sooner(watch->ping_at, watch->suspect_at);
}

static void send_heartbeats(struct membership *membership)
{
    const struct detector *detector = &membership->detector;
    for (size_t i = 0; i < detector->watch_count; i++)
        if (watch_tied(detector->watched[i], TIE_SUCCESSOR | TIE_SIBLING) &&
            !standing_down(detector->watched[i]))
            post(membership, detector->watched[i], GOSSIP(HEARTBEAT, .heartbeat = SIGNAL));
}

instant_ms detector_tick(struct membership *membership)
{
    struct detector *detector = &membership->detector;
    if (timer_due(&detector->heartbeat_at, detector->heartbeat_ms, membership->step->now))
        send_heartbeats(membership);
    duration_ms warming_ms = warming_gap_ms(membership);
    instant_ms next = NEVER;
    for (size_t i = detector->watch_count; i-- > 0;) {
        struct entry *entry = detector->watched[i];
        if (entry->watch->ties)
            next = sooner(next, chase(membership, entry, warming_ms));
        else
            watch_drop(membership, entry);
    }
    next = sooner(next, inquiry_tick(membership));
    return next == NEVER ? detector->heartbeat_at
                         : sooner(detector->heartbeat_at, next + detector->stalled_ms);
}

double membership_phi(const struct membership *membership, const struct member *member, instant_ms now)
{
    const struct detector *detector = &membership->detector;
    const struct entry *entry = (const struct entry *)member;
    if (!watch_tied(entry, TIE_PREDECESSOR | TIE_SIBLING))
        return 0;
    instant_ms heard_at = standing_down(entry) ? entry->watch->arrivals.last_at : entry->watch->heard_at;
    return phi_after(&entry->watch->arrivals, now - detector->stalled_ms - heard_at, detector->heartbeat_ms);
}

/* Peers that have failed, or are provably not running, are deciding nothing behind this member's back. */
bool membership_in_touch(const struct membership *membership, instant_ms now)
{
    const struct detector *detector = &membership->detector;
    duration_ms timeout_ms = membership->config->node_timeout_ms;
    if (membership->self->stamp.departure || now < detector->deaf_until ||
        now - membership->deadline > timeout_ms)
        return false;
    size_t peers = 0;
    size_t silent = 0;
    for (size_t i = 0; i < detector->watch_count; i++) {
        const struct entry *entry = detector->watched[i];
        if (!watch_tied(entry, TIE_PREDECESSOR | TIE_ALLY) || standing_down(entry) || entry->refused_at)
            continue;
        peers++;
        silent += entry->member.health != HEALTH_ALIVE;
    }
    if (peers == 0)
        return membership->census.count > 1 || membership->rounds.contact_count == 0;
    return 2 * silent <= peers && now - detector->heard_at <= timeout_ms;
}
