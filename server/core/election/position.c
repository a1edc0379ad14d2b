#include "core/election/position.h"

static bool holds(const struct position *holder, uint64_t history, uint64_t offset)
{
    bool inherited = holder->parent != 0 && holder->parent == history && offset <= holder->fork;
    return (holder->history == history || inherited) && offset <= holder->offset;
}

bool position_covers(const struct position *holder, const struct position *other)
{
    if (other->blank)
        return true;
    if (holder->blank || holder->family != other->family)
        return false;
    if (holds(holder, other->history, other->offset))
        return true;
    /* A history that has had no write since it forked is still its parent. */
    return other->parent != 0 && other->offset <= other->fork && holds(holder, other->parent, other->offset);
}

bool position_related(const struct position *one, const struct position *other)
{
    return position_covers(one, other) || position_covers(other, one);
}

bool position_same_history(const struct position *one, const struct position *other)
{
    return one->family == other->family && one->history == other->history;
}
