/* Random faults. Each run enables its own subset of them, and each fault heals by itself. */
#pragma once

#include "tests/sim/rig/rig.h"

enum {
    STORM_FAULTS_MAX = 96
};

struct fault {
    const struct fault_kind *kind;
    size_t host;
    size_t other;
    uint64_t choice; /* random bits, for the kind to use */
    bool active;
};

struct storm {
    struct rig *rig;
    uint64_t enabled; /* a bit for each kind */
    world_us gap;
    double ambush; /* the chance that a step of an election is met with a fault */
    bool waylays;  /* the next handover will be interrupted */
    bool over;
    size_t wiped; /* the host, or NO_HOST */
    size_t count;
    struct fault faults[STORM_FAULTS_MAX];
};

struct fault_kind {
    const char *name;
    bool needs_server;
    void (*strike)(struct storm *storm, const struct fault *fault);
    void (*heal)(struct storm *storm, const struct fault *fault); /* or NULL */
};

extern const struct fault_kind fault_kinds[];
extern const size_t fault_kind_count;
/* The first kinds in the list: those that can do harm within a moment. */
enum {
    FAULT_RESTART,
    FAULT_ISOLATION,
    FAULT_SPLIT,
    FAULT_CUT_LINK,
    SUDDEN_FAULT_KINDS
};

void storm_begin(struct storm *storm, struct rig *rig);
/* Heals every fault that is still active. */
void storm_end(struct storm *storm);
