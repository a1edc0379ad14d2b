/* The calls of the API, as the .proto files declare them. */
#pragma once

#include <hearsay/client.h>

struct method {
    const char *path; /* "/hearsay.v1.ConfigService/GetConfig" */
    const ProtobufCMessageDescriptor *request;
    const ProtobufCMessageDescriptor *reply;
    bool streams_requests;
    bool streams_replies;
    bool repeatable; /* it has an idempotency_level */
};

/* NULL if the message is the request of none. */
const struct method *method_of(const ProtobufCMessage *request);
