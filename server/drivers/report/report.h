/* What a service that Hearsay knows nothing of says about itself, through a hook or on a stream. */
#pragma once

#include "core/base/error.h"
#include "core/service.h"

/* Names are the service's own, of any length; NULL or "" is none. */
struct report {
    enum service_state state;
    enum role role;
    const char *run_id;
    const char *home;
    const char *problem;
    bool linked;

    bool has_position; /* without one, a service that is up is stateless */
    const char *history;
    uint64_t offset;
    const char *parent;
    uint64_t fork;
    bool blank;
};

/* Replaces all of `observation`, but for what a service that is not up need not repeat. A failure changes
 * nothing. */
bool report_apply(const struct report *report, struct observation *observation, struct error *error);
/* For a service that has stopped reporting. */
void report_missing(struct observation *observation, enum service_state state, const char *problem);
