/* The keeper brings the server to the state that the order wants, one round after another. It has a thread
 * of its own, because its steps sync files and follow one another; see mailbox.h. Each round starts from
 * what it finds, so any step may be repeated or cut short. */
#pragma once

#include "drivers/postgres/look.h"
#include "drivers/postgres/pgdata.h"
#include "drivers/postgres/postmaster.h"
#include "drivers/postgres/timeline.h"

/* What is known of one postmaster. */
struct tenure {
    instant_ms since;
    bool seen;        /* it has answered a look */
    bool was_primary; /* at the last look */
    bool promoting;
    bool opening;               /* we started it as a primary */
    bool crashed;               /* we started it as a standby, on what a primary left without shutting down */
    instant_ms replaying_since; /* it has been in a standby's recovery, and not open, since then; or 0 */
    uint32_t claimed_timeline;

    instant_ms quiescing_since;
    char laggards[TEXT_SIZE]; /* the IDs of the senders that might hold that shutdown up */

    instant_ms unsettled_since; /* our settings have not been in force since then; or 0 */
    instant_ms reloaded_at;
    bool relayed;            /* every process that acts on them has been told */
    bool checkpointer_slept; /* since then */
    bool commits_wait;       /* the checkpointer knows that there are synchronous standbys */
    pid_t stale_receiver;    /* started under other settings */
    char slot_bound[NAME_SIZE];

    instant_ms slots_due;
    uint64_t slots_serial;
    struct error slots_problem;
};

/* Where a standby streams from. Both are empty when it is detached. */
struct source {
    struct conninfo conninfo;
    struct slot_name slot;
};

enum replay {
    REPLAY_UNCHECKED,
    REPLAY_WOKEN, /* since the last receiver ended */
    REPLAY_SLEPT  /* since then */
};

/* What is known of one upstream, in one epoch. */
struct following {
    struct service_peer upstream;
    uint64_t epoch;
    bool vetted;         /* `source` is safe to stream from */
    bool streamed;       /* at the last look */
    bool leaving;        /* the link that the server had before is to be cut */
    bool previewed;      /* it was vetted before that was done, */
    uint64_t cleared_to; /* and may follow if its WAL still ends here; or 0 */
    bool helped;         /* the server is not open yet, and may stream under a name that does not count */
    bool awaits_replay;  /* which will show whether the WAL that was received has diverged */
    enum replay replay;
    struct source source;
    instant_ms unlinked_since; /* or 0 */
    instant_ms vet_due;
    instant_ms rebuild_due; /* the next clone or rewind */
    unsigned rewinds;       /* since it last streamed */
    struct error problem;
    struct error rebuild_problem;
};

/* Why the server is stopped or stopping, if we are the cause. Its run goes on. */
enum hold {
    HOLD_NONE,
    HOLD_BLANK,
    HOLD_RESTART,
    HOLD_RECOVER, /* to recover alone, and then restart */
    HOLD_QUIESCED
};

struct keeper {
    struct waiter waiter;
    struct brief brief;
    uint64_t stored_options_version;
    bool led; /* the last order but ROLE_UNTOUCHED was ROLE_PRIMARY */

    uint64_t run_id;
    enum hold hold;
    struct postmaster postmaster;
    struct tenure tenure;
    bool swept;          /* no process of the last server is left */
    bool address_proved; /* the service's address has led to pgdata's server */
    bool shuns_archive;  /* until the server that we started has been seen */
    bool dropped_target; /* we have restarted it to be rid of a recovery target */
    instant_ms start_due;
    struct error start_problem;

    struct session session;
    struct look look;
    struct lineage lineage;
    struct following following;

    /* Of this round. */
    struct control control;
    struct observation report; /* SERVICE_UNKNOWN: nothing to tell */
    bool hurry;                /* something is about to happen */
};

/* keeper.c */
void *keeper_run(void *mailbox);
void keeper_publish(struct keeper *keeper);
[[gnu::format(printf, 2, 3)]]
void keeper_complain(struct keeper *keeper, const char *format, ...);
/* Publishes SERVICE_BUSY, with what is under way. */
[[gnu::format(printf, 2, 3)]]
void keeper_announce(struct keeper *keeper, const char *format, ...);
/* The order's role if it is for this run, else ROLE_UNTOUCHED. */
enum role keeper_role(const struct keeper *keeper);
void keeper_obeyed(struct keeper *keeper, enum role role);

/* run.c: which postmasters make up one run. */
bool run_find(struct keeper *keeper);
/* As a standby of `source`; or with NULL, as a primary under the order's guard. */
void run_start(struct keeper *keeper, const struct source *source);
void run_release(struct keeper *keeper);
void run_renew(struct keeper *keeper);

/* alone.c: crash recovery with no connections, which ends in a checkpoint on the server's own timeline. */
bool recover_alone(struct keeper *keeper, struct error *error);
/* Notes that the timeline of this primary is this member's to write on. */
void alone_claim_timeline(struct keeper *keeper);
/* Whether this is a crashed primary that will never open as a standby without that checkpoint. */
bool alone_is_needed(const struct keeper *keeper);

/* running.c and stopped.c: one round. */
void tend_running(struct keeper *keeper);
void tend_stopped(struct keeper *keeper);
/* For a standby that takes no connection: whether it has had the time to replay its own WAL and open. */
bool keeper_seems_stuck(const struct keeper *keeper);

/* settle.c: the settings that we own. `source` is as for run_start(). */
bool settle_file(struct keeper *keeper, const struct source *source, struct error *error);
/* Whether they were in force when this round's look was taken. */
bool settle_server(struct keeper *keeper, const struct source *source);
/* Whether a standby's own guard is in force, under which it would confirm no commit as a primary. */
bool settle_confirms_nothing(const struct keeper *keeper);
/* What the server of a run shows as hearsay.run, up to its start time. */
struct slot_name run_mark_prefix(uint64_t run_id);
extern const struct source NO_SOURCE;

/* lead.c */
void keeper_lead(struct keeper *keeper);
void keeper_quiesce(struct keeper *keeper);
/* Ends the senders that keep that shutdown from writing its last record. */
void keeper_end_laggards(struct keeper *keeper);
/* For a server that keeper_quiesce() has told to stop. False until it has written its last record. */
bool report_quiesced(struct keeper *keeper);
bool keeper_has_lease(const struct keeper *keeper);

/* slots.c */
void slots_keep(struct keeper *keeper);
void slots_drop(struct keeper *keeper);

/* follow.c */
void keeper_detach(struct keeper *keeper, enum role role);
void keeper_follow(struct keeper *keeper);
/* Ends the queries that replay is waiting for. It can neither promote nor reconnect meanwhile. */
void keeper_unblock_replay(struct keeper *keeper);
/* For a standby that takes no connection yet, and for an empty pgdata. */
void follow_unseen(struct keeper *keeper);
void follow_blank(struct keeper *keeper);

/* create.c and rewind.c. Each starts the server when it succeeds. */
void create_primary(struct keeper *keeper);
bool create_standby(struct keeper *keeper, struct error *error);
bool rewind_standby(struct keeper *keeper, struct error *error);
bool rewind_was_cut_short(const struct keeper *keeper);
void rewind_forget(const struct keeper *keeper);
/* Appends what to run for a fresh clone. Returns false. */
bool advise_clone(const struct keeper *keeper, struct error *error);
