/* The watcher's side of FAIL: it asks the suspect's voters to probe it, and counts their reports. */
#include "core/gossip/state.h"

#include <string.h>

enum {
    /* In timeouts. */
    REPORT_LIFE = 2,
    /* A voter that has not answered so many asks gets a fresh link. */
    ASKS_BEFORE_REDIAL = 5,
};

struct jury {
    size_t seats; /* a majority is of all voters, known and reachable or not */
    size_t count;
    struct entry *voters[VOTERS_MAX];
};

static void seat(struct jury *jury, struct entry *voter)
{
    jury->seats++;
    if (voter && jury->count < VOTERS_MAX)
        jury->voters[jury->count++] = voter;
}

static struct jury listed_jury(const struct membership *membership, const struct name_list *names)
{
    struct jury jury = {};
    for (size_t i = 0; i < names->count; i++)
        seat(&jury, census_named(&membership->census, names->names[i]));
    return jury;
}

/* It has no seat unless the suspect's shard has voters of its own. */
static struct jury shard_jury(const struct membership *membership, const struct entry *suspect)
{
    const struct shard_config *shard =
        cluster_config_shard(membership->config, suspect->member.profile.shard);
    if (shard && shard->voter_mode == VOTERS_LISTED)
        return listed_jury(membership, &shard->voters);
    struct jury jury = {};
    for (size_t i = 0; shard && shard->voter_mode == VOTERS_MEMBERS && i < membership->census.listed_count;
         i++)
        if (strcmp(membership->census.listed[i]->member.profile.shard, shard->name) == 0)
            seat(&jury, membership->census.listed[i]);
    return jury;
}

static struct testimony *testimony_of(const struct watch *watch, member_id voter)
{
    for (size_t i = 0; i < watch->testimony_count; i++)
        if (watch->testimonies[i].voter == voter)
            return &watch->testimonies[i];
    return nullptr;
}

/* NULL if the voter has not reported lately. */
static const struct testimony *fresh_testimony(const struct membership *membership,
                                               const struct entry *suspect, const struct entry *voter)
{
    const struct testimony *testimony = testimony_of(suspect->watch, voter->stamp.id);
    duration_ms life_ms = REPORT_LIFE * membership->config->node_timeout_ms;
    return testimony && detector_now(membership) - testimony->at < life_ms ? testimony : nullptr;
}

static bool majority_agrees(const struct membership *membership, const struct entry *suspect,
                            const struct jury *jury)
{
    size_t agreeing = 0;
    for (size_t i = 0; i < jury->count; i++) {
        const struct testimony *testimony = fresh_testimony(membership, suspect, jury->voters[i]);
        agreeing += testimony && !testimony->reached;
    }
    return 2 * agreeing > jury->seats;
}

/* When a shard's own voters have gone with the suspect, the cluster's judge it, or it would never fail. */
static bool cluster_judges(const struct membership *membership, const struct entry *suspect,
                           const struct jury *shard)
{
    for (size_t i = 0; i < shard->count; i++) {
        const struct testimony *testimony = fresh_testimony(membership, suspect, shard->voters[i]);
        if (testimony && testimony->reached)
            return false;
    }
    return shard->seats == 0 ||
           detector_now(membership) - suspect->watch->suspect_at > membership->config->node_timeout_ms;
}

static void ask_each(struct membership *membership, struct entry *suspect, const struct jury *jury)
{
    wire_ask *ask = MESSAGE(ask, .suspect = stamp_encode(&suspect->stamp, scratch_of(membership)),
                            .patience_ms = (uint32_t)(suspect->watch->limit_ms / 2));
    for (size_t i = 0; i < jury->count; i++) {
        struct entry *voter = jury->voters[i];
        if (voter == suspect || standing_down(voter))
            continue;
        if (voter == membership->self)
            inquiry_on_ask(membership, voter->stamp.id, ask);
        else if (suspect->watch->pings > ASKS_BEFORE_REDIAL && !fresh_testimony(membership, suspect, voter))
            post_afresh(membership, voter, GOSSIP(ASK, .ask = ask));
        else
            post(membership, voter, GOSSIP(ASK, .ask = ask));
    }
}

void jury_ask(struct membership *membership, struct entry *suspect)
{
    struct jury jury = shard_jury(membership, suspect);
    ask_each(membership, suspect, &jury);
    if (standing_down(suspect) || !cluster_judges(membership, suspect, &jury))
        return;
    jury = listed_jury(membership, &membership->config->voters);
    ask_each(membership, suspect, &jury);
}

static void declare_failed(struct membership *membership, struct entry *suspect)
{
    struct stamp stamp = suspect->stamp;
    stamp.verdict++;
    census_restamp(&membership->census, suspect, &stamp);
    wire_delta *delta = entry_receipt(suspect, scratch_of(membership));
    if (membership->ring.audience_hash)
        post_survey(membership, GOSSIP(RUMOUR, .rumour = MESSAGE(news, .n_deltas = 1, .deltas = &delta)));
    rumour_start(membership, suspect, stamp.version, NOBODY);
    standing_refresh(membership, suspect, false);
}

void jury_decide(struct membership *membership, struct entry *suspect)
{
    if (!suspect->suspected || standing_down(suspect))
        return;
    struct jury shard = shard_jury(membership, suspect);
    struct jury cluster = listed_jury(membership, &membership->config->voters);
    if (majority_agrees(membership, suspect, &shard) ||
        (cluster_judges(membership, suspect, &shard) && majority_agrees(membership, suspect, &cluster)))
        declare_failed(membership, suspect);
}

void jury_on_report(struct membership *membership, member_id voter, const wire_report *report)
{
    struct entry *suspect =
        report->suspect ? census_member(&membership->census, report->suspect->id) : nullptr;
    if (!suspect || !suspect->watch || suspect->watch->pings == 0 ||
        report->suspect->generation != suspect->stamp.generation ||
        report->suspect->verdict != suspect->stamp.verdict)
        return;
    struct watch *watch = suspect->watch;
    struct testimony *testimony = testimony_of(watch, voter);
    if (!testimony && watch->testimony_count < (size_t)2 * VOTERS_MAX) {
        watch->testimonies = array_grow(watch->testimonies, watch->testimony_count, sizeof *testimony);
        testimony = &watch->testimonies[watch->testimony_count++];
    }
    if (testimony)
        *testimony = (struct testimony){voter, detector_now(membership), report->reached};
    jury_decide(membership, suspect);
}
