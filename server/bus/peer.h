/* Sending to one bus address. A link is a connection with a ticket; it is replaced by making a new one first,
 * so that a redial of a peer that was only slow costs nothing. */
#pragma once

#include "bus/link.h"
#include "bus/outbox.h"

#include <uthash.h>

enum {
    /* Far more than a handshake takes on any network that Hearsay can run on. */
    HANDSHAKE_MAX_MS = 3000
};

/* What all peers share. */
struct peer_host {
    struct link_host links;
    struct peer *table;
    /* Nothing listens at the address. Called from the loop alone. */
    void (*refused)(void *context, const char *address);
    void *context;
};

struct peer {
    struct peer_host *host;
    char *address;
    struct outbox outbox;
    struct tickets tickets;
    struct link *current; /* it has a ticket */
    /* The newer is replaced at each redial. The older is left time to finish, however slow the network. */
    struct link *attempts[2];
    struct task *retry;
    instant_ms rest_until;
    unsigned failures; /* in a row */
    unsigned refusals; /* in a row */
    size_t endpoint_turn;
    bool greeted_since_dial;
    bool in_audience;
    unsigned unused_sweeps;
    unsigned mute_sweeps;
    struct peer *prev, *next; /* among the unflushed */
    bool unflushed;
    UT_hash_handle hh;
};

/* NULL if there is none. */
struct peer *peer_find(struct peer_host *host, const char *address);
struct peer *peer_at(struct peer_host *host, const char *address);
/* The peer that is trying the link `id`, or NULL. */
struct peer *peer_trying(struct peer_host *host, uint64_t id);
void peer_free(struct peer *peer);

/* Sends what is in the outbox, or sees to it that a link is on its way. */
void peer_flush(struct peer *peer);
/* An empty frame, so that the other end does not take the link for dead. */
void peer_keep_alive(struct peer *peer);
/* Starts a fresh link, unless one has only just been started. */
void peer_redial(struct peer *peer, enum dial_reason reason);
/* Starts a fresh link, and gives up any that were started with other keys. */
void peer_renew(struct peer *peer);
void peer_set_in_audience(struct peer *peer, bool in_audience);
/* NULL unless the survey socket is known to reach the peer. */
struct session *peer_survey_session(struct peer *peer);

/* A ticket came for a link that the peer is trying. */
void peer_take_ticket(struct peer *peer, const bus_greeting *from, const bus_ticket *ticket);
/* The peer's own link has greeted this member, and was given `session`. */
void peer_greeted(struct peer *peer, const struct opened_greeting *greeting, const struct session *session);
/* Lets a stranger see this member's greeting, so that it can name the cause too. */
void peer_turn_away(struct peer *peer, uint64_t link);
