#include "bus/peer.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/task.h"

#include <stdlib.h>

enum {
    OLDER,
    NEWER
};

enum {
    FRESH_MS = 150, /* a link this young is not worth replacing */
    /* An attempt this old gets a rival when there is something to send, or even if it has connected. Any
     * sooner, and members that are slow for lack of processor time would dial each other slower still. */
    STALE_MS = 1000,
    REST_MS = 50, /* between attempts that fail */
    /* A dying process can still accept a connection, and then reset it. Only the next one is refused. */
    QUICK_RETRIES = 3,
};

/* A count must never come round again, so a link is replaced long before. */
static constexpr uint32_t COUNT_RENEW = 0x80000000U;

static void on_retry(void *context);
static void on_lost(void *context, struct link *link, enum dial_news news);

struct peer *peer_find(struct peer_host *host, const char *address)
{
    struct peer *peer = nullptr;
    HASH_FIND_STR(host->table, address, peer);
    return peer;
}

struct peer *peer_at(struct peer_host *host, const char *address)
{
    struct peer *peer = peer_find(host, address);
    if (!peer) {
        peer = memory_new(1, sizeof *peer);
        peer->host = host;
        peer->address = memory_copy_text(address);
        peer->retry = task_new(host->links.loop, on_retry, peer);
        HASH_ADD_KEYPTR(hh, host->table, peer->address, strlen(peer->address), peer);
    }
    return peer;
}

static struct link *attempt_with(const struct peer *peer, uint64_t id)
{
    for (size_t i = 0; i < COUNT_OF(peer->attempts); i++)
        if (peer->attempts[i] && peer->attempts[i]->connected && peer->attempts[i]->id == id)
            return peer->attempts[i];
    return nullptr;
}

struct peer *peer_trying(struct peer_host *host, uint64_t id)
{
    struct peer *peer = host->table;
    while (peer && !attempt_with(peer, id))
        peer = peer->hh.next;
    return peer;
}

/* Takes the link from wherever the peer holds it, without freeing it. */
static void detach(struct peer *peer, const struct link *link)
{
    if (link == peer->current) {
        peer->current = nullptr;
        return;
    }
    if (link == peer->attempts[OLDER])
        peer->attempts[OLDER] = peer->attempts[NEWER];
    peer->attempts[NEWER] = nullptr;
}

static void drop(struct peer *peer, struct link *link)
{
    detach(peer, link);
    link_free(link);
}

static void drop_all_links(struct peer *peer)
{
    link_free(peer->current);
    link_free(peer->attempts[OLDER]);
    link_free(peer->attempts[NEWER]);
    peer->current = peer->attempts[OLDER] = peer->attempts[NEWER] = nullptr;
}

static void count_lost(struct peer *peer, size_t count)
{
    peer->host->links.traffic.lost_messages->count += count;
}

void peer_free(struct peer *peer)
{
    drop_all_links(peer);
    count_lost(peer, outbox_clear(&peer->outbox));
    task_free(peer->retry);
    HASH_DEL(peer->host->table, peer);
    free(peer->address);
    free(peer);
}

static duration_ms age_of(const struct link *link)
{
    return link ? clock_now() - link->started_at : NEVER;
}

static struct link *newest_attempt(const struct peer *peer)
{
    return peer->attempts[NEWER] ? peer->attempts[NEWER] : peer->attempts[OLDER];
}

static void dial(struct peer *peer, enum dial_reason reason)
{
    if (peer->attempts[NEWER]) {
        bool hopeless = age_of(peer->attempts[OLDER]) > HANDSHAKE_MAX_MS;
        drop(peer, peer->attempts[hopeless ? OLDER : NEWER]);
        peer->endpoint_turn++;
    }
    struct link_setup setup = {
        &peer->host->links, &peer->tickets, peer->endpoint_turn, reason, on_lost, peer};
    peer->attempts[peer->attempts[OLDER] ? NEWER : OLDER] = link_new(&setup, peer->address);
    peer->greeted_since_dial = false;
}

static bool is_promising(const struct link *attempt)
{
    return attempt && age_of(attempt) < (attempt->connected ? STALE_MS : FRESH_MS);
}

void peer_redial(struct peer *peer, enum dial_reason reason)
{
    if (is_promising(peer->attempts[OLDER]) || is_promising(peer->attempts[NEWER]))
        return;
    if (reason != DIAL_TO_ANSWER && clock_now() < peer->rest_until)
        task_at(peer->retry, peer->rest_until);
    else
        dial(peer, reason);
}

void peer_renew(struct peer *peer)
{
    if (!peer->current && !peer->attempts[OLDER])
        return;
    while (peer->attempts[OLDER])
        drop(peer, peer->attempts[OLDER]);
    dial(peer, DIAL_TO_SEND);
}

static void on_retry(void *context)
{
    struct peer *peer = context;
    if (!peer->current)
        peer_redial(peer, DIAL_TO_SEND);
}

static bool deserves_quick_retry(struct peer *peer, const struct link *link, enum dial_news news)
{
    if (peer->greeted_since_dial)
        return true;
    if (news == DIAL_REFUSED)
        return ++peer->refusals < link->endpoint_count;
    return link->dial && ++peer->failures <= QUICK_RETRIES;
}

static void on_lost(void *context, struct link *link, enum dial_news news)
{
    struct peer *peer = context;
    bool was_current = link == peer->current;
    bool again = was_current || deserves_quick_retry(peer, link, news);
    peer->endpoint_turn += !was_current;
    drop(peer, link);
    if (again) {
        dial(peer, DIAL_TO_SEND);
        return;
    }
    peer->rest_until = clock_now() + REST_MS;
    peer->refusals = 0;
    if (news != DIAL_REFUSED)
        return;
    /* The peer's host may have restarted, in which case nothing else tells the other links. */
    drop_all_links(peer);
    count_lost(peer, outbox_clear(&peer->outbox));
    peer->host->refused(peer->host->context, peer->address);
}

static void send_batch(struct peer *peer, const bus_batch *batch)
{
    const struct session *session = &peer->current->session;
    if (session->data_count == UINT32_MAX || !link_send_batch(peer->current, batch))
        count_lost(peer, batch->n_messages);
    if (session->data_count >= COUNT_RENEW || session->survey_count >= COUNT_RENEW)
        peer_redial(peer, DIAL_TO_SEND);
    peer->mute_sweeps = 0;
}

void peer_flush(struct peer *peer)
{
    count_lost(peer, outbox_expire(&peer->outbox));
    if (!peer->current) {
        if (age_of(newest_attempt(peer)) >= STALE_MS)
            peer_redial(peer, DIAL_TO_SEND);
        return;
    }
    bus_batch batch;
    while (outbox_batch(&peer->outbox, peer->current->receiver, &peer->host->links.codec.arena, &batch))
        send_batch(peer, &batch);
    /* While the link is in doubt, its messages are kept for the next one too. */
    if (!peer->attempts[OLDER])
        count_lost(peer, outbox_clear(&peer->outbox));
}

void peer_keep_alive(struct peer *peer)
{
    if (peer->current)
        send_batch(peer, &(bus_batch)HEARSAY__BUS__V1__BATCH__INIT);
}

void peer_set_in_audience(struct peer *peer, bool in_audience)
{
    peer->in_audience = in_audience;
    if (peer->current)
        link_set_surveyed(peer->current, in_audience);
    else if (in_audience)
        peer_flush(peer);
}

struct session *peer_survey_session(struct peer *peer)
{
    struct link *link = peer->current;
    bool sure = link && link->survey_connected && !peer->attempts[OLDER];
    return sure && link->session.survey_count < COUNT_RENEW ? &link->session : nullptr;
}

void peer_take_ticket(struct peer *peer, const bus_greeting *from, const bus_ticket *ticket)
{
    struct link *link = attempt_with(peer, ticket->link);
    detach(peer, link);
    drop_all_links(peer);
    peer->current = link;
    peer->failures = peer->refusals = 0;
    peer->endpoint_turn = link->setup.endpoint_turn;
    link_take_ticket(link, from, ticket);
    outbox_mark_unsent(&peer->outbox);
    peer_flush(peer);
    link_set_surveyed(link, peer->in_audience);
}

static void greet_on_all_links(struct peer *peer)
{
    link_greet(peer->current);
    link_greet(peer->attempts[OLDER]);
    link_greet(peer->attempts[NEWER]);
}

static bool link_is_in_doubt(const struct link *link, const bus_greeting *greeting)
{
    return !link || greeting->member != link->receiver || greeting->generation > link->receiver_generation ||
           (greeting->hears_nothing && age_of(link) >= FRESH_MS);
}

void peer_greeted(struct peer *peer, const struct opened_greeting *greeting, const struct session *session)
{
    if (!greeting->body->wants_ticket)
        return;
    peer->unused_sweeps = 0;
    peer->greeted_since_dial = true;
    tickets_add(&peer->tickets, greeting->envelope->link, session, clock_now() + HANDSHAKE_MAX_MS);
    greet_on_all_links(peer);
    if (link_is_in_doubt(peer->current, greeting->body))
        peer_redial(peer, DIAL_TO_ANSWER);
}

void peer_turn_away(struct peer *peer, uint64_t link)
{
    peer->tickets.turned_away = link;
    link_greet(newest_attempt(peer));
    if (peer->tickets.turned_away != 0)
        peer_redial(peer, DIAL_TO_ANSWER);
}
