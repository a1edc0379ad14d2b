/* What an operator can ask of any member. The core forwards a command where it must, and answers each
 * exactly once, when this member's own view shows the result. */
#pragma once

#include "core/cluster_config.h"
#include "core/member.h"

enum command_kind {
    COMMAND_JOIN,           /* address */
    COMMAND_LEAVE,          /* hands over what this member leads, then leaves for good */
    COMMAND_SHUT_DOWN,      /* hands over what this member leads, then hibernates */
    COMMAND_FORGET,         /* member */
    COMMAND_SET_TAGS,       /* tags, on `member` or, if that is "", on this one */
    COMMAND_SWITCHOVER,     /* shard, and member or "" for the best replica */
    COMMAND_FORCE_FAILOVER, /* shard, member */
    COMMAND_PAUSE,          /* shard */
    COMMAND_RESUME,         /* shard */
    COMMAND_RECOVER,        /* every group whose voter majority is gone */
    COMMAND_CHECK_WRITE,    /* shard */
    COMMAND_APPLY_CONFIG,   /* config, base_version */
};

/* The core copies what it keeps. A string that does not apply may be NULL. */
struct command {
    enum command_kind kind;
    uint64_t id;            /* random, and not 0 */
    duration_ms timeout_ms; /* 0: a default that suits the command */
    const char *shard;
    const char *member;
    const char *address;
    size_t tag_count;
    const struct tag *tags;
    const struct cluster_config *config;
    uint64_t base_version;
};

enum outcome_code {
    OUTCOME_DONE,
    OUTCOME_INVALID,
    OUTCOME_NOT_FOUND,
    OUTCOME_REFUSED,     /* not in this state */
    OUTCOME_CONFLICT,    /* another change came first */
    OUTCOME_UNAVAILABLE, /* no majority, no primary, or too many commands at once; nothing was changed */
    OUTCOME_TIMED_OUT,   /* it may yet take effect */
};

enum write_verdict {
    WRITE_SAFE,
    WRITE_NO_PRIMARY,
    WRITE_NO_LEASE,
    WRITE_TOO_FEW_REPLICAS,
    WRITE_REPLICAS_LAG,
    WRITE_SLOTS_UNCOVERED,
    WRITE_SWITCHING_OVER,
};

struct outcome {
    uint64_t id;
    enum outcome_code code;
    enum write_verdict verdict; /* of COMMAND_CHECK_WRITE, which is OUTCOME_DONE whatever its verdict */
    uint64_t config_version;    /* that COMMAND_APPLY_CONFIG made */
    const char *text;           /* what was done, or why not and what to do */
};
