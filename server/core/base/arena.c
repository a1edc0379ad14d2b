#include "core/base/arena.h"

#include "core/base/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 8192
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    size_t used;
    alignas(max_align_t) uint8_t data[];
};

static void *take(struct arena *arena, size_t size)
{
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->blocks;
    if (!block || block->size - block->used < size) {
        size_t capacity = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        block = memory_resize(nullptr, 1, sizeof *block + capacity);
        *block = (struct arena_block){.older = arena->blocks, .size = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return block->data + block->used - size;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    assert(size == 0 || count <= SIZE_MAX / 2 / size);
    return memset(take(arena, count * size), 0, count * size);
}

char *arena_text(struct arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(take(arena, size), text, size);
}

void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = take(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

struct bytes arena_pack(struct arena *arena, const ProtobufCMessage *message)
{
    uint8_t *data = take(arena, protobuf_c_message_get_packed_size(message));
    return (struct bytes){data, protobuf_c_message_pack(message, data)};
}

struct allowance {
    struct arena *arena;
    size_t left;
};

static void *take_allowed(void *context, size_t size)
{
    struct allowance *allowance = context;
    if (size > allowance->left)
        return nullptr;
    allowance->left -= size;
    return take(allowance->arena, size);
}

static void keep(void *, void *)
{
}

void *arena_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct bytes input,
                   size_t limit)
{
    struct allowance allowance = {arena, limit};
    ProtobufCAllocator allocator = {.alloc = take_allowed, .free = keep, .allocator_data = &allowance};
    return protobuf_c_message_unpack(type, &allocator, input.size, input.data);
}

static void drop_newest(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    arena->blocks = block->older;
    free(block);
}

void arena_reset(struct arena *arena)
{
    while (arena->blocks && (arena->blocks->older || arena->blocks->size > BLOCK_SIZE))
        drop_newest(arena);
    if (arena->blocks)
        arena->blocks->used = 0;
}

void arena_fini(struct arena *arena)
{
    while (arena->blocks)
        drop_newest(arena);
}
