#include "core/election/id_set.h"

bool id_set_has(const struct id_set *set, member_id id)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ids[i] == id)
            return true;
    return false;
}

void id_set_add(struct id_set *set, member_id id)
{
    if (set->count < VOTERS_MAX && !id_set_has(set, id))
        set->ids[set->count++] = id;
}

void id_set_remove(struct id_set *set, member_id id)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->ids[i] != id)
            set->ids[kept++] = set->ids[i];
    set->count = kept;
}

bool id_set_equal(const struct id_set *one, const struct id_set *other)
{
    if (one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++)
        if (one->ids[i] != other->ids[i] && !id_set_has(other, one->ids[i]))
            return false;
    return true;
}

size_t id_set_majority(const struct id_set *set)
{
    return set->count / 2 + 1;
}
