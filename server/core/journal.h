/* What happened, for the operator: the log and the event history. */
#pragma once

#include "core/base/types.h"

/* The numbers are stored: add at the end. */
enum journal_kind {
    JOURNAL_STARTED,
    JOURNAL_MEMBER_JOINED,
    JOURNAL_MEMBER_PFAIL,
    JOURNAL_MEMBER_FAIL,
    JOURNAL_MEMBER_ALIVE,
    JOURNAL_MEMBER_LEFT,
    JOURNAL_MEMBER_REFUSED,
    JOURNAL_SERVICE_EXITED,
    JOURNAL_SERVICE_PROBLEM,
    JOURNAL_LEASE_LOST,
    JOURNAL_RESIGNED,
    JOURNAL_PRIMARY_FAILED,
    JOURNAL_DETACHED,
    JOURNAL_STOOD,
    JOURNAL_VOTED,
    JOURNAL_VOTE_REFUSED,
    JOURNAL_ELECTED,
    JOURNAL_COMMITTED,
    JOURNAL_PROMOTED,
    JOURNAL_PRIMARY_CHANGED, /* on every member: the cause, and how long each phase took */
    JOURNAL_FOLLOWING,
    JOURNAL_IN_SYNC_CHANGED,
    JOURNAL_VOTERS_CHANGED,
    JOURNAL_SWITCHOVER_STARTED,
    JOURNAL_SWITCHOVER_ABANDONED,
    JOURNAL_STUCK,
    JOURNAL_CONFIG_CHANGED,
    JOURNAL_STORE_FAILED,
    JOURNAL_KIND_COUNT,
};

struct journal_entry {
    enum journal_kind kind;
    const char *shard;  /* or "" */
    const char *member; /* whom it is about, or "" */
    uint64_t epoch;
    const char *text; /* one whole sentence */
};

/* As users see it: "primary_failed". */
const char *journal_kind_name(enum journal_kind kind);
/* Whether it tells of trouble, so that a log shows it as a warning. */
bool journal_kind_warns(enum journal_kind kind);
