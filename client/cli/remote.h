/* Calls to the members that the options name. Each returns an exit status, and has said what failed. */
#pragma once

#include "client/cli/invocation.h"

#include <hearsay/client.h>

/* Prints a reply of the type that goes with the request, when JSON is not asked for. */
typedef void show_reply(struct invocation *invocation, const void *reply);

/* Gathers every page into one reply, which lasts as long as the invocation. */
int remote_call(struct invocation *invocation, const ProtobufCMessage *request, void **reply);
void remote_print(struct invocation *invocation, const void *reply, show_reply *show);
/* Both of the above. */
int remote_show(struct invocation *invocation, const ProtobufCMessage *request, show_reply *show);
/* Prints each message of a stream. */
int remote_follow(struct invocation *invocation, const ProtobufCMessage *request, show_reply *show);
/* For a command that acts on whichever member answers, and so must not be left to chance. */
int remote_require_one_address(const struct invocation *invocation);

/* For any reply with a `message`. */
show_reply show_message;
