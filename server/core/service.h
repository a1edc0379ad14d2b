/* What the core and a driver say to each other. The core gives an order: the state that it wants the
 * service in. The driver brings that about, as often as it takes, and reports what it observes. */
#pragma once

#include "core/base/types.h"

/* How much of which data a server holds. Offsets compare only within one history, and carry on across a
 * fork. Identifiers are hashes of the service's own; 0 means none. */
struct position {
    uint64_t family;  /* the data set, where the service names one (PostgreSQL's system identifier) */
    uint64_t history; /* Redis's replication ID; PostgreSQL's timeline */
    uint64_t offset;  /* the end of what the server holds and may have acknowledged */
    uint64_t parent;  /* the history that this one forked from */
    uint64_t fork;    /* the last offset that it shares with `parent` */
    bool blank;       /* no data and no past: replacing it loses nothing */
};

enum service_state {
    SERVICE_UNKNOWN, /* not looked at yet */
    SERVICE_UP,      /* its role and position are known */
    SERVICE_BUSY,    /* loading, starting, being cloned or rewound: it takes no write, and has no position */
    SERVICE_UNREACHABLE, /* silent for service_timeout, or refusing us: it may still be taking writes */
    SERVICE_DOWN,        /* proved not to be running */
};

enum role {
    ROLE_UNTOUCHED, /* as an order: only observe */
    /* Fenced: it takes no write, the sessions that could write are ended, it replicates from nobody and
     * acknowledges nothing, and its position is final. It keeps its data. */
    ROLE_DETACHED,
    /* Read-only, and set to follow `upstream` and no other run of any server. Its data may be replaced. */
    ROLE_REPLICA,
    /* Detached, except that the guard's replicas may copy from it. */
    ROLE_DONOR,
    /* A primary that has stopped writes for a switchover. Its position is final and is still replicated. */
    ROLE_QUIESCED,
    /* Writable, under the guard. The guard is set first. */
    ROLE_PRIMARY,
};

struct observation {
    enum service_state state;
    enum role role;
    /* Never 0 when up. It changes whenever the service restarts by anyone's hand but the driver's, or may
     * have lost data. It stays the same when only the sidecar restarts. */
    uint64_t run_id;
    /* Tells this installation from another at the same address, and lasts across its restarts. */
    uint64_t home;
    struct position position;
    bool linked;    /* a replica that is streaming from its upstream */
    bool stateless; /* it keeps no data, so any member may lead */
    /* The serial of the order that was wholly in force when `position` was read, or 0. The position was
     * read after that order arrived. */
    uint64_t obeyed;
    char problem[TEXT_SIZE]; /* for the operator: what is wrong or under way, and what to do; or "" */
};

struct service_peer {
    member_id id;
    uint64_t run_id; /* of an upstream */
    char name[NAME_SIZE];
    char address[ADDRESS_SIZE];
};

/* The service confirms a write only once `acks` of these replicas hold it. No other replica counts. */
struct guard {
    uint32_t acks;
    uint32_t
        floor; /* min_replicas_to_write, at most `acks`: with fewer replicas it must take no write at all */
    size_t count;
    struct service_peer replicas[SHARD_MEMBERS_MAX];
};

struct order {
    /* Grows whenever a field above `lease_expiry` changes, or the core needs a fresh position. */
    uint64_t serial;
    enum role role;
    uint64_t epoch;
    struct service_peer upstream; /* for ROLE_REPLICA */
    struct guard guard;           /* for ROLE_PRIMARY, ROLE_QUIESCED and ROLE_DONOR */
    /* For ROLE_DETACHED after ROLE_QUIESCED: the next primary is about to serve. Clients whose writes are
     * being held may wait on, to be sent away once there is somewhere to go. */
    bool hold_clients;
    /* The one run that the order is for; 0 while none is known. On meeting another, the driver reports it and
     * changes nothing: the core judges whose data it holds, and gives a new order at once. */
    uint64_t run_id;

    instant_ms lease_expiry; /* for ROLE_PRIMARY: nobody else can lead before this */
    /* A lease from before this sidecar started may last until then, which can be longer than node_timeout. */
    instant_ms earlier_lease_expiry;
    bool watch_closely; /* someone is waiting for the position to move: observe about every millisecond */
};
