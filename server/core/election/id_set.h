/* A small set of members, in the order in which they were added. */
#pragma once

#include "core/base/types.h"

struct id_set {
    size_t count;
    member_id ids[VOTERS_MAX];
};

bool id_set_has(const struct id_set *set, member_id id);
/* Does nothing if the set has it or is full. */
void id_set_add(struct id_set *set, member_id id);
void id_set_remove(struct id_set *set, member_id id);
bool id_set_equal(const struct id_set *one, const struct id_set *other);
size_t id_set_majority(const struct id_set *set);
