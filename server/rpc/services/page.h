/* One page of a list. */
#pragma once

#include "rpc/rpc.h"

struct page {
    size_t count;
    void **items;
    size_t limit;
    size_t size;
    bool more; /* an item did not fit */
};

/* For at most `total` items. A `page_size` of 0 takes as many as fit in a reply. */
struct page page_new(uint32_t page_size, size_t total, struct arena *arena);
/* False if the page is full. */
bool page_add(struct page *page, ProtobufCMessage *item);

/* In a list that is in order of name, a token holds the last name given, so it suits any member and
 * outlasts changes. */
char *page_token_after(const char *name, struct arena *arena);
/* The name to continue after, "" for no token, or NULL having failed the call. */
const char *page_token_read(struct rpc_call *call, const char *token);
