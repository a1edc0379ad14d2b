#include "core/gossip/table.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

void *array_grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    return full ? memory_resize(items, 2 * count, size) : items;
}

void table_fini(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        entry_free(table->rows[i].entry);
    free(table->rows);
    free(table->listed);
}

size_t table_seek(const struct table *table, member_id id)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->rows[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t seek_name(const struct table *table, const char *name)
{
    size_t low = 0;
    for (size_t high = table->listed_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(table->listed[middle]->member.profile.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct entry *table_find(const struct table *table, member_id id)
{
    size_t at = table_seek(table, id);
    return at < table->count && table->rows[at].id == id ? table->rows[at].entry : NULL;
}

struct entry *table_member(const struct table *table, member_id id)
{
    struct entry *entry = table_find(table, id);
    return entry && entry->listed ? entry : NULL;
}

struct entry *table_named(const struct table *table, const char *name)
{
    size_t at = seek_name(table, name);
    bool found = at < table->listed_count && strcmp(table->listed[at]->member.profile.name, name) == 0;
    return found ? table->listed[at] : NULL;
}

struct entry *table_add(struct table *table, member_id id)
{
    struct entry *entry = entry_new(id);
    size_t at = table_seek(table, id);
    table->rows = array_grow(table->rows, table->count, sizeof *table->rows);
    memmove(table->rows + at + 1, table->rows + at, (table->count++ - at) * sizeof *table->rows);
    table->rows[at] = (struct table_row){id, entry};
    table->hash ^= stamp_hash(&entry->stamp);
    return entry;
}

void table_remove(struct table *table, struct entry *entry)
{
    size_t at = table_seek(table, entry->stamp.id);
    memmove(table->rows + at, table->rows + at + 1, (--table->count - at) * sizeof *table->rows);
    table->hash ^= stamp_hash(&entry->stamp);
    entry_free(entry);
}

void table_restamp(struct table *table, struct entry *entry, const struct stamp *stamp)
{
    table->hash ^= stamp_hash(&entry->stamp) ^ stamp_hash(stamp);
    entry->stamp = *stamp;
    if (!stamp->departure) {
        entry->member.generation = stamp->generation;
        entry->member.version = stamp->version;
    }
}

void table_list(struct table *table, struct entry *entry)
{
    size_t at = seek_name(table, entry->member.profile.name);
    table->listed = array_grow(table->listed, table->listed_count, sizeof(struct entry *));
    memmove(table->listed + at + 1, table->listed + at,
            (table->listed_count++ - at) * sizeof(struct entry *));
    table->listed[at] = entry;
    entry->listed = true;
}

void table_unlist(struct table *table, struct entry *entry)
{
    size_t at = seek_name(table, entry->member.profile.name);
    memmove(table->listed + at, table->listed + at + 1,
            (--table->listed_count - at) * sizeof(struct entry *));
    entry->listed = false;
}
