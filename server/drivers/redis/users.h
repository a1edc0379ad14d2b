/* Who may replicate from a server.
 *
 * A replica logs in as a user that is made for it and for one run of its primary. A server that has
 * restarted, or another one at the same address, lacks that user, so the replica keeps its data however fast
 * it reconnects. Deleting the user closes the link and keeps it closed.
 *
 * Every other user loses the right to acknowledge, so that no replica outside the guard counts for WAIT. */
#pragma once

#include "drivers/redis/facts.h"

enum {
    DIGEST_TEXT_SIZE = 65
};

struct login {
    char user[NAME_SIZE];
    char password[DIGEST_TEXT_SIZE];
};

/* Both ends derive it from the service's password, so it never travels between sidecars. */
struct login login_derive(const char *secret, uint64_t upstream_run_id, member_id replica);

/* Each adds to `batch` only what the facts call for. */

/* Leaves users for these replicas and no others. */
void users_admit(struct batch *batch, const struct facts *facts, const struct login *logins, size_t count);
void users_forbid_acks(struct batch *batch, const struct facts *facts);
/* Undoes the above, on a server whose own replicas count for nothing. */
void users_allow_acks(struct batch *batch, const struct facts *facts);
/* A user, or a replica's password, that the operator has saved to a file would outlive its run. This saves
 * again with them disabled, and so that the server starts closed to writes. */
void users_unsave(struct batch *batch, const struct facts *facts, const struct saves *dealt_with);

/* Whether protected mode is in force, so that only loopback may connect. */
bool users_must_be_local(const struct facts *facts);
/* Whether the server admits one of these users, or logs in as one. */
bool users_on_server(const struct facts *facts);
