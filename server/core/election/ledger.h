/* How a group's record moves on: proposed here or learned from others, then committed. */
#pragma once

#include "core/election/wire.h"

/* Makes `record`, which is newer, this member's latest. */
void ledger_accept(struct group *group, const struct record *record);
/* The primary's next version. */
void ledger_propose(struct group *group, const struct record *record);
/* Takes it if it is well formed and newer. Anyone may pass a record on: holding one promises nothing. */
void ledger_learn(struct group *group, const record_message *message);
void ledger_learn_committed(struct group *group, const record_message *message);
/* The record with this stamp is committed. */
void ledger_commit(struct group *group, struct stamp stamp);
void ledger_see_epoch(struct group *group, uint64_t epoch);
/* A primary may have served in this epoch, so clients may be shown it. */
void ledger_epoch_in_force(struct group *group, uint64_t epoch);
/* A resignation releases the promises made to the record's primary, unless an heir now relies on them. */
void ledger_resignation(struct group *group, const struct resignation *resignation);
