/* How a group looks from this member: what it has seen itself, or else what its members tell. */
#pragma once

#include "core/election/group.h"

/* NOBODY unless one is known to serve at `now`. */
member_id outlook_primary(const struct group *group, instant_ms now);
/* The same, but NOBODY while an heir's record is not known to be committed. */
member_id outlook_settled_primary(const struct group *group, instant_ms now);
/* The record to show. */
const struct record *outlook_record(const struct group *group);
/* Its voters, in order of name. Returns how many. */
size_t outlook_voters(const struct group *group, const char *names[VOTERS_MAX]);
enum phase outlook_phase(const struct group *group, instant_ms now);
/* NULL if it has told nothing. */
const struct bulletin *outlook_bulletin(const struct group *group, member_id id);
/* Whether it is alive and streams from the primary. */
bool outlook_readable(const struct group *group, member_id id);
/* Why there is no primary, or "". */
const char *outlook_problem(const struct group *group);
