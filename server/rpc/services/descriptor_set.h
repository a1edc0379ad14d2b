#pragma once

#include "core/base/types.h"

/* A google.protobuf.FileDescriptorSet, made by the build. Each file comes after those that it imports. */
extern const struct bytes descriptor_set;
