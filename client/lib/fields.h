/* Messages of any type, through their descriptors. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* Where the message keeps the field's value. NULL if its type has no such field. */
void *message_field(const ProtobufCMessage *message, const char *name);
/* A deep copy, for hearsay_release(). */
ProtobufCMessage *message_copy(const ProtobufCMessage *message);
/* In a message that was unpacked, and so owns its strings. */
void message_set_text(ProtobufCMessage *message, const char *name, const char *text);
