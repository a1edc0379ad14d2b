/* What a standby asks of the server that it is to follow. */
#pragma once

#include "drivers/postgres/keeper.h"

enum verdict {
    VERDICT_FOLLOW,
    VERDICT_UNKNOWN, /* it could not be asked */
    VERDICT_REFUSE,
    VERDICT_REWIND
};

/* Connects as the standby would, and checks that this is the order's run and that our data lies in its past.
 * `offset` is how far we have replayed keeper->lineage, or 0 if that is unknown. Unless the verdict is
 * VERDICT_UNKNOWN or VERDICT_REFUSE, our slot exists and following.source is set. */
enum verdict upstream_vet(struct keeper *keeper, uint64_t offset, struct error *error);
/* An SQL session on it, once it has proved to be that very run. For steps that replace data. */
bool upstream_open(struct keeper *keeper, struct session *session, struct error *error);
/* Ends the sender that still holds our slot for a connection that died unnoticed. */
void upstream_free_slot(struct keeper *keeper);
