/* An operator's commands about shards and the configuration, on the member that received them. Each is
 * passed, again and again, to whoever can carry it out, until it is refused or this member's own view
 * shows it done. So a lost message or a change of primary needs no special care. */
#pragma once

#include "core/election/elections.h"

/* Starts zeroed but for `elections`. */
struct calls {
    struct elections *elections;
    size_t count;
    struct call **pending;
    instant_ms due;
};

void calls_fini(struct calls *calls);
void calls_command(struct calls *calls, const struct command *command);
void calls_receive_call(struct calls *calls, member_id from, const call_message *call);
void calls_receive_reply(struct calls *calls, const reply_message *reply);
/* Answers those that are done, and repeats those that are due. */
void calls_advance(struct calls *calls);
instant_ms calls_deadline(const struct calls *calls);
