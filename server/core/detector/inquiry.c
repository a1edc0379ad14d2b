/* The voter's side of FAIL: when asked, it probes the suspect itself and reports what it found. */
#include "core/gossip/state.h"

enum {
    /* Probes under way at once. Each opens a link; an asker that is turned away asks again. */
    PROBES_MAX = 128,
    INQUIRIES_MAX = 1024,
    ASKERS_MAX = 8,
    PINGS_PER_PROBE = 4,
};

struct inquiry {
    struct stamp suspect;
    unsigned pings;
    instant_ms ping_at;
    duration_ms ping_gap_ms;
    instant_ms ends_at; /* the probe; or, once the suspect is unreachable, that finding */
    bool unreachable;
    size_t asker_count;
    member_id askers[ASKERS_MAX];
};

static struct inquiry *find(const struct detector *detector, member_id id)
{
    for (size_t i = 0; i < detector->inquiry_count; i++)
        if (detector->inquiries[i].suspect.id == id)
            return &detector->inquiries[i];
    return nullptr;
}

static void close_inquiry(struct detector *detector, struct inquiry *inquiry)
{
    *inquiry = detector->inquiries[--detector->inquiry_count];
}

static void report_to(struct membership *membership, member_id asker, const struct stamp *suspect,
                      bool reached)
{
    wire_report *report =
        MESSAGE(report, .suspect = stamp_encode(suspect, scratch_of(membership)), .reached = reached);
    const struct entry *entry = census_member(&membership->census, asker);
    if (entry == membership->self)
        jury_on_report(membership, asker, report);
    else if (entry)
        post(membership, entry, GOSSIP(REPORT, .report = report));
}

static void conclude(struct membership *membership, struct inquiry *inquiry, bool reached)
{
    for (size_t i = 0; i < inquiry->asker_count; i++)
        report_to(membership, inquiry->askers[i], &inquiry->suspect, reached);
    inquiry->asker_count = 0;
    inquiry->unreachable = true;
    inquiry->ends_at = detector_now(membership) + timeout_part(membership, 2);
    if (reached)
        close_inquiry(&membership->detector, inquiry);
}

void inquiry_conclude(struct membership *membership, const struct entry *entry, bool reached)
{
    struct inquiry *inquiry = find(&membership->detector, entry->stamp.id);
    if (inquiry)
        conclude(membership, inquiry, reached);
}

static struct inquiry *open_inquiry(struct membership *membership, const struct entry *suspect,
                                    duration_ms patience_ms)
{
    struct detector *detector = &membership->detector;
    size_t probes = 0;
    for (size_t i = 0; i < detector->inquiry_count; i++)
        probes += !detector->inquiries[i].unreachable;
    if (probes == PROBES_MAX || detector->inquiry_count == INQUIRIES_MAX)
        return nullptr;
    detector->inquiries = array_grow(detector->inquiries, detector->inquiry_count, sizeof(struct inquiry));
    struct inquiry *inquiry = &detector->inquiries[detector->inquiry_count++];
    patience_ms =
        sooner(later(patience_ms, timeout_part(membership, 8)), 8 * membership->config->node_timeout_ms);
    *inquiry = (struct inquiry){.suspect = suspect->stamp,
                                .ping_gap_ms = patience_ms / PINGS_PER_PROBE + 1,
                                .ends_at = detector_now(membership) + patience_ms};
    return inquiry;
}

static void add_asker(struct inquiry *inquiry, member_id asker)
{
    for (size_t i = 0; i < inquiry->asker_count; i++)
        if (inquiry->askers[i] == asker)
            return;
    if (inquiry->asker_count < ASKERS_MAX)
        inquiry->askers[inquiry->asker_count++] = asker;
}

static bool same_case(const struct stamp *one, const struct stamp *other)
{
    return one->generation == other->generation && one->verdict == other->verdict;
}

static void bring_up_to_date(struct membership *membership, member_id asker, const struct entry *suspect)
{
    const struct entry *entry = census_member(&membership->census, asker);
    if (entry && entry != membership->self) {
        struct sender peer = post_address_of(entry);
        post_news(membership, &peer, entry_receipt(suspect, scratch_of(membership)));
    }
}

void inquiry_on_ask(struct membership *membership, member_id asker, const wire_ask *ask)
{
    struct stamp asked;
    const struct entry *suspect =
        stamp_decode(&asked, ask->suspect) ? census_find(&membership->census, asked.id) : nullptr;
    if (!suspect || suspect == membership->self)
        return;
    if (!suspect->listed || standing_down(suspect) || !same_case(&asked, &suspect->stamp)) {
        bring_up_to_date(membership, asker, suspect);
        return;
    }
    struct inquiry *inquiry = find(&membership->detector, asked.id);
    if (inquiry && !same_case(&inquiry->suspect, &asked)) {
        close_inquiry(&membership->detector, inquiry);
        inquiry = nullptr;
    }
    bool just_refused =
        suspect->refused_at && membership->step->now - suspect->refused_at < timeout_part(membership, 4);
    if (just_refused || (inquiry && inquiry->unreachable))
        report_to(membership, asker, &asked, false);
    else if (inquiry || (inquiry = open_inquiry(membership, suspect, ask->patience_ms)))
        add_asker(inquiry, asker);
}

static instant_ms probe(struct membership *membership, struct inquiry *inquiry, struct entry *suspect)
{
    instant_ms now = detector_now(membership);
    if (now >= inquiry->ends_at) {
        conclude(membership, inquiry, false);
        return inquiry->ends_at;
    }
    if (now >= inquiry->ping_at) {
        inquiry->ping_at = now + inquiry->ping_gap_ms;
        if (++inquiry->pings == PINGS_PER_PROBE - 1)
            post_afresh(membership, suspect, GOSSIP(PING, .ping = SIGNAL));
        else
            post(membership, suspect, GOSSIP(PING, .ping = SIGNAL));
    }
    return sooner(inquiry->ping_at, inquiry->ends_at);
}

instant_ms inquiry_tick(struct membership *membership)
{
    struct detector *detector = &membership->detector;
    instant_ms next = NEVER;
    for (size_t i = detector->inquiry_count; i-- > 0;) {
        struct inquiry *inquiry = &detector->inquiries[i];
        struct entry *suspect = census_member(&membership->census, inquiry->suspect.id);
        if (!suspect || !same_case(&suspect->stamp, &inquiry->suspect) ||
            (inquiry->unreachable && detector_now(membership) >= inquiry->ends_at))
            close_inquiry(detector, inquiry);
        else
            next =
                sooner(next, inquiry->unreachable ? inquiry->ends_at : probe(membership, inquiry, suspect));
    }
    return next;
}
