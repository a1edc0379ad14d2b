/* Each member decides from the reports whether it is the one to stand. */
#pragma once

#include "core/election/group.h"

struct choice {
    enum {
        CHOICE_WAIT,
        CHOICE_CATCH_UP,
        CHOICE_STAND
    } action;
    instant_ms not_before;
    member_id source; /* to catch up from */
    bool waived;      /* the voters must not hold it to the in-sync set */
    struct ranking ranking;
    char problem[TEXT_SIZE]; /* why nobody can stand, and what to run; or "" */
};

/* For a group whose primary has failed or resigned. */
void choice_make(const struct group *group, struct choice *choice);
/* For a group that has never had a primary: adopts the running one, or picks among empty servers. */
void choice_found(const struct group *group, struct choice *choice);
