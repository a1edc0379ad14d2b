/* Every ID that this member knows of, in order of ID; and those that have not departed, in order of name. */
#pragma once

#include "core/gossip/entry.h"

/* Starts zeroed. */
struct census {
    size_t count;
    struct census_row {
        member_id id;
        struct entry *entry;
    } *rows;
    size_t listed_count;
    struct entry **listed;
    uint64_t hash; /* of all stamps: equal on members that are in sync */
};

void census_fini(struct census *census);

/* The first row whose ID is not below `id`, or `count`. */
size_t census_seek(const struct census *census, member_id id);
struct entry *census_find(const struct census *census, member_id id);
/* The same, but NULL for an ID that has departed. */
struct entry *census_member(const struct census *census, member_id id);
struct entry *census_named(const struct census *census, const char *name);

/* The ID is new. */
struct entry *census_add(struct census *census, member_id id);
/* The entry is not listed. Frees it. */
void census_remove(struct census *census, struct entry *entry);
void census_restamp(struct census *census, struct entry *entry, const struct stamp *stamp);
/* Its name is free. */
void census_list(struct census *census, struct entry *entry);
void census_unlist(struct census *census, struct entry *entry);

/* Makes room for one more item in an array of `count` that has only ever grown through this function. */
[[gnu::returns_nonnull]]
void *array_grow(void *items, size_t count, size_t size);
