#include "core/gossip/census.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

void *array_grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    return full ? memory_resize(items, 2 * count, size) : items;
}

void census_fini(struct census *census)
{
    for (size_t i = 0; i < census->count; i++)
        entry_free(census->rows[i].entry);
    free(census->rows);
    free(census->listed);
}

size_t census_seek(const struct census *census, member_id id)
{
    size_t low = 0;
    for (size_t high = census->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (census->rows[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t seek_name(const struct census *census, const char *name)
{
    size_t low = 0;
    for (size_t high = census->listed_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(census->listed[middle]->member.profile.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct entry *census_find(const struct census *census, member_id id)
{
    size_t at = census_seek(census, id);
    return at < census->count && census->rows[at].id == id ? census->rows[at].entry : nullptr;
}

struct entry *census_member(const struct census *census, member_id id)
{
    struct entry *entry = census_find(census, id);
    return entry && entry->listed ? entry : nullptr;
}

struct entry *census_named(const struct census *census, const char *name)
{
    size_t at = seek_name(census, name);
    bool found = at < census->listed_count && strcmp(census->listed[at]->member.profile.name, name) == 0;
    return found ? census->listed[at] : nullptr;
}

struct entry *census_add(struct census *census, member_id id)
{
    struct entry *entry = entry_new(id);
    size_t at = census_seek(census, id);
    census->rows = array_grow(census->rows, census->count, sizeof *census->rows);
    memmove(census->rows + at + 1, census->rows + at, (census->count++ - at) * sizeof *census->rows);
    census->rows[at] = (struct census_row){id, entry};
    census->hash ^= stamp_hash(&entry->stamp);
    return entry;
}

void census_remove(struct census *census, struct entry *entry)
{
    size_t at = census_seek(census, entry->stamp.id);
    memmove(census->rows + at, census->rows + at + 1, (--census->count - at) * sizeof *census->rows);
    census->hash ^= stamp_hash(&entry->stamp);
    entry_free(entry);
}

void census_restamp(struct census *census, struct entry *entry, const struct stamp *stamp)
{
    census->hash ^= stamp_hash(&entry->stamp) ^ stamp_hash(stamp);
    entry->stamp = *stamp;
    if (!stamp->departure) {
        entry->member.generation = stamp->generation;
        entry->member.version = stamp->version;
    }
}

void census_list(struct census *census, struct entry *entry)
{
    size_t at = seek_name(census, entry->member.profile.name);
    census->listed = array_grow(census->listed, census->listed_count, sizeof(struct entry *));
    memmove(census->listed + at + 1, census->listed + at,
            (census->listed_count++ - at) * sizeof(struct entry *));
    census->listed[at] = entry;
    entry->listed = true;
}

void census_unlist(struct census *census, struct entry *entry)
{
    size_t at = seek_name(census, entry->member.profile.name);
    memmove(census->listed + at, census->listed + at + 1,
            (--census->listed_count - at) * sizeof(struct entry *));
    entry->listed = false;
}
