#pragma once

#include <hearsay/client.h>

/* A table with a row for each. */
void print_shards(Hearsay__V1__Shard *const *shards, size_t count);
/* A table with a row for each of its servers. */
void print_servers(const Hearsay__V1__Shard *shard);
