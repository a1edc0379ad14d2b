/* A call that waits for the core to carry out a command. */
#pragma once

#include "hub/hub.h"
#include "rpc/rpc.h"

struct command_result {
    const struct node *node;
    const struct outcome *outcome;
    const char *shard; /* of the command, or "" */
    const char *member;
    struct arena *arena;
};

/* If the command is done, the call gets its method's reply, with the outcome's text in the field `message` if
 * there is one, and whatever `complete` (which may be NULL) adds. Any other outcome becomes the call's
 * status. If the call ends first, the command goes on. */
void command_call_start(struct hub *hub, struct rpc_call *call, const struct command *command,
                        void (*complete)(void *reply, const struct command_result *result));

/* Sets the string or message field of that name, if the reply has one. */
void command_reply_set(ProtobufCMessage *reply, const char *name, const void *value);

/* Fails the call, unless the command is done. */
bool command_call_check(struct rpc_call *call, const struct outcome *outcome);

/* Fails the call if a field that must be given is empty, or too long for `size` bytes. */
bool command_call_requires(struct rpc_call *call, const char *field, const char *value, size_t size);
