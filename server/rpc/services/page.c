#include "rpc/services/page.h"

#include "rpc/services/services.h"

#include <string.h>

static const char token_prefix[] = "after:";

struct page page_new(uint32_t page_size, size_t total, struct arena *arena)
{
    size_t limit = page_size > 0 && page_size < total ? page_size : total;
    return (struct page){.items = arena_new(arena, limit, sizeof(void *)), .limit = limit};
}

bool page_add(struct page *page, ProtobufCMessage *item)
{
    page->more = page->count == page->limit || page->size >= PAGE_SIZE_MAX;
    if (page->more)
        return false;
    page->size += protobuf_c_message_get_packed_size(item);
    page->items[page->count++] = item;
    return true;
}

char *page_token_after(const char *name, struct arena *arena)
{
    size_t size = sizeof token_prefix + strlen(name);
    char *token = arena_new(arena, size, 1);
    stpcpy(stpcpy(token, token_prefix), name);
    return token;
}

const char *page_token_read(struct rpc_call *call, const char *token)
{
    if (token[0] == '\0')
        return token;
    if (strncmp(token, token_prefix, strlen(token_prefix)) == 0)
        return token + strlen(token_prefix);
    rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "page_token is not one that this call gave out");
    return nullptr;
}
