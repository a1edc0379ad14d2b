/* Memory that is released all at once, for building and unpacking protobuf messages. */
#pragma once

#include "core/base/types.h"

#include <protobuf-c/protobuf-c.h>

/* Starts zeroed. */
struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and never NULL. */
void *arena_new(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_text(struct arena *arena, const char *text) __attribute__((returns_nonnull));
/* A message with its defaults. */
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type)
    __attribute__((returns_nonnull));
struct bytes arena_pack(struct arena *arena, const ProtobufCMessage *message);
/* NULL if `input` is malformed or would take more than `limit` bytes of memory. */
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes input,
                   size_t limit);
/* Releases everything, but keeps one small block for the next use. */
void arena_reset(struct arena *arena);
void arena_fini(struct arena *arena);
