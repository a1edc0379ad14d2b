/* Sends a group's messages. Each carries the sender's stamp and highest epoch, and any resignation. */
#pragma once

#include "core/election/wire.h"

/* A header with no body. */
election_message outbox_header(const struct group *group);
/* Adds the record, if there is one. */
void outbox_enclose_record(const struct group *group, election_message *message);

void outbox_send(const struct group *group, member_id to, const election_message *message);
/* To each of them but this member. */
void outbox_send_all(const struct group *group, const struct id_set *to, const election_message *message);
void outbox_survey(const struct group *group, const election_message *message);
/* Any message. One for a member with no known address is lost. */
void outbox_send_bus(const struct election_context *context, member_id to, const bus_message *message);
