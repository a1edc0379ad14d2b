#include "client/lib/methods.h"

#include "core/base/types.h"

#include <string.h>

static const struct method methods[] = {
#include "methods.inc"
};

const struct method *method_of(const ProtobufCMessage *request)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].request->name, request->descriptor->name) == 0)
            return &methods[i];
    return nullptr;
}
