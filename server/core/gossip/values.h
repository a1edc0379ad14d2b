/* The contents of a member's keys: packing them, and checking what others packed. */
#pragma once

#include "core/gossip/entry.h"

struct tag_list {
    size_t count;
    const struct tag *items;
};

bool value_valid(enum key key, struct bytes data, struct arena *scratch);

struct bytes identity_pack(const struct profile *profile, struct arena *arena);
/* Sets the strings and the priority. Returns the memory that holds the strings, for free(). */
char *identity_unpack(struct profile *profile, struct bytes data, struct arena *scratch);
const char *identity_name(struct bytes data, struct arena *arena);

struct bytes condition_pack(enum member_status status, double load, struct arena *arena);
void condition_unpack(enum member_status *status, double *load, struct bytes data, struct arena *scratch);

/* Whether they are within the limits, and all UTF-8. They may be changes. */
bool tags_check(struct tag_list tags, struct error *error);
/* `tags` after `changes`, in order of key. */
struct tag_list tags_change(struct tag_list tags, struct tag_list changes, struct arena *arena);
/* The changes that turn `from` into `to`. */
struct tag_list tags_difference(struct tag_list from, struct tag_list to, struct arena *arena);
/* One block with the strings, for free(). NULL if there are none. */
struct tag *tags_copy(struct tag_list tags);
wire_tags *tags_encode(struct tag_list tags, struct arena *arena);
struct tag_list tags_decode(const wire_tags *message, struct arena *arena);
struct tag_list tags_unpack(struct bytes data, struct arena *arena);
