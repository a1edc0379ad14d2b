/* Protobuf's JSON mapping. Fields at their default are written too, so that a script finds every key. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

json_t *json_of_message(const ProtobufCMessage *message);
/* On one line, in ASCII. Takes the reference. */
void print_json(json_t *value);
