/* Positions are only partly ordered: two that have diverged do not compare. */
#pragma once

#include "core/service.h"

/* Whether a server at `holder` has every write of one at `other`. */
bool position_covers(const struct position *holder, const struct position *other);
/* Whether one has every write of the other. */
bool position_related(const struct position *one, const struct position *other);
bool position_same_history(const struct position *one, const struct position *other);
