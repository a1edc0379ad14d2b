/* One command in flight, and what each kind of command must supply. */
#pragma once

#include "core/calls/serve.h"

struct call {
    uint64_t id;
    enum command_kind command; /* as the operator gave it */
    enum command_kind kind;    /* what is being asked of another member now */
    char shard[NAME_SIZE];
    member_id member;
    uint64_t basis;      /* the epoch or version that it is meant for */
    struct bytes config; /* owned */
    member_id old_primary;

    instant_ms began_at;
    instant_ms deadline;
    instant_ms stage_deadline;
    instant_ms next_try;
    duration_ms gap_ms;
    instant_ms consulted_at;
    member_id asked; /* last */
    bool finished;
    struct answer answer;
    uint64_t config_version;
};

struct call_kind {
    duration_ms leases; /* the default timeout, in node_timeouts, on top of the shard's service_timeout */
    /* Checks the command, and may finish the call at once. */
    void (*begin)(struct elections *elections, struct call *call, const struct command *command);
    /* Finishes the call if the view shows its result. Else adds whom to ask now. */
    void (*pursue)(struct elections *elections, struct call *call, struct id_set *ask);
    /* Has `answer` from the member asked. NULL: that finishes the call. */
    void (*answered)(struct elections *elections, struct call *call, const struct answer *answer);
    void (*expire)(struct elections *elections, struct call *call);
};

[[gnu::format(printf, 3, 4)]]
void call_finish(struct call *call, enum outcome_code code, const char *format, ...);
/* The call's shard. If there is none, finishes the call and returns NULL. */
struct group *call_shard(struct elections *elections, struct call *call);

extern const struct call_kind switchover_call;
extern const struct call_kind force_call;
extern const struct call_kind check_write_call;
extern const struct call_kind reconfigure_call;
extern const struct call_kind recover_call;
extern const struct call_kind departure_call;
