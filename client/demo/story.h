/* The demo itself: start, write, kill the primary, bring it back, and check the data. */
#pragma once

#include "client/demo/timeline.h"
#include "client/demo/workspace.h"
#include "client/demo/writer.h"

#include <signal.h>

struct demo {
    bool json;
    const volatile sig_atomic_t *interrupted;
    struct workspace workspace;
    struct cluster cluster;
    struct writer writer;
    struct timeline timeline;
    struct host *primary;
    struct host *old_primary;
    uint64_t writes_wanted;
};

/* Leaves its processes and its writer to the caller. */
bool story_tell(struct demo *demo, struct error *error);
