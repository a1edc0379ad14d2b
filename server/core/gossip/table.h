/* Every ID that this member knows of, in order of ID; and those that have not departed, in order of name. */
#pragma once

#include "core/gossip/entry.h"

/* Starts zeroed. */
struct table {
    size_t count;
    struct table_row {
        member_id id;
        struct entry *entry;
    } * rows;
    size_t listed_count;
    struct entry **listed;
    uint64_t hash; /* of all stamps: equal on members that are in sync */
};

void table_fini(struct table *table);

/* The first row whose ID is not below `id`, or `count`. */
size_t table_seek(const struct table *table, member_id id);
struct entry *table_find(const struct table *table, member_id id);
/* The same, but NULL for an ID that has departed. */
struct entry *table_member(const struct table *table, member_id id);
struct entry *table_named(const struct table *table, const char *name);

/* The ID is new. */
struct entry *table_add(struct table *table, member_id id);
/* The entry is not listed. Frees it. */
void table_remove(struct table *table, struct entry *entry);
void table_restamp(struct table *table, struct entry *entry, const struct stamp *stamp);
/* Its name is free. */
void table_list(struct table *table, struct entry *entry);
void table_unlist(struct table *table, struct entry *entry);

/* Makes room for one more item in an array of `count` that has only ever grown through this function. */
void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
