/* The parts of a node, for the files that implement node.h and view.h. */
#pragma once

#include "core/calls/calls.h"

struct node {
    struct step step;
    struct membership *membership;
    struct elections elections;
    struct calls calls;
};
