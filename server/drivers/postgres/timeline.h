/* Timelines, as PostgreSQL's history files describe them. */
#pragma once

#include "core/base/error.h"
#include "core/service.h"

struct timeline {
    uint32_t number;
    uint64_t begin; /* where it left its parent */
    /* In which Hearsay made it, or 0. Two members that never heard of each other's promotion pick the same
     * number, and after a quiet spell the same `begin` too. */
    uint64_t epoch;
};

/* A timeline and its ancestors, oldest first. Never empty once parsed. */
struct lineage {
    size_t count;
    struct timeline *timelines;
};

struct waypoint {
    uint32_t timeline; /* 0: none */
    uint64_t offset;
};

enum kinship {
    KINSHIP_BEHIND,   /* all that we hold is theirs too */
    KINSHIP_AHEAD,    /* further along their own timeline than they are */
    KINSHIP_DIVERGED, /* a rewind is needed */
    KINSHIP_CLASH     /* two timelines share a number, which would mislead pg_rewind */
};

/* "16/B374D848"; 0 if it is not one. */
uint64_t lsn_parse(const char *text);

/* "2 16/B374D848" */
struct waypoint waypoint_parse(const char *text);

/* Both replace `lineage`, which must be zeroed or valid. `text` is the history file of `number`. */
bool lineage_parse(struct lineage *lineage, uint32_t number, const char *text);
bool lineage_load(struct lineage *lineage, const char *pgdata, uint32_t number);
/* Loads the timeline on which the WAL in pgdata reaches `offset`, by way of `passed`. */
bool lineage_find(struct lineage *lineage, const char *pgdata, uint64_t offset, struct waypoint passed,
                  uint64_t segment_size);
void lineage_fini(struct lineage *lineage);

struct position lineage_position(const struct lineage *lineage, uint64_t family, uint64_t offset);
enum kinship lineage_compare(const struct lineage *ours, uint64_t our_offset, const struct lineage *theirs,
                             uint64_t their_offset);
/* Adds the epoch to the history file as a comment, which standbys and later timelines copy. */
bool timeline_sign(const char *pgdata, uint32_t number, uint64_t epoch, struct error *error);
/* The highest timeline of which pgdata has any WAL, or 0. */
uint32_t timeline_newest(const char *pgdata);
/* Removes the history files of the timelines after that one. */
bool timeline_forget_unreached(const char *pgdata, struct error *error);
