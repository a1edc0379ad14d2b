/* Memory that is released all at once, for building and unpacking protobuf messages. */
#pragma once

#include "core/base/types.h"

#include <protobuf-c/protobuf-c.h>

/* Starts zeroed. */
struct arena {
    struct arena_block *blocks;
};

/* Zeroed, and never NULL. */
[[gnu::returns_nonnull]]
void *arena_new(struct arena *arena, size_t count, size_t size);
[[gnu::returns_nonnull]]
char *arena_text(struct arena *arena, const char *text);
/* A message with its defaults. */
[[gnu::returns_nonnull]]
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type);
struct bytes arena_pack(struct arena *arena, const ProtobufCMessage *message);
/* NULL if `input` is malformed or would take more than `limit` bytes of memory. */
[[nodiscard]]
void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes input,
                   size_t limit);
/* Releases everything, but keeps one small block for the next use. */
void arena_reset(struct arena *arena);
void arena_fini(struct arena *arena);
