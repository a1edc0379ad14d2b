/* What the scripted cases share. Times are the simulator's, in timeouts. */
#pragma once

#include "core/view.h"
#include "suite.h"
#include "tests/sim/rig/server.h"

#include <string.h>

/* The rig of the case that is running. Its promises are checked when the case ends. */
extern struct rig *rig;

#define THREE ((struct rig_plan){.members_per_shard = 3, .voters = "vvv"})
#define FIVE ((struct rig_plan){.members_per_shard = 5, .voters = "vvvvv"})
#define THREE_AND_VOTERS ((struct rig_plan){.members_per_shard = 3, .outsider_count = 3, .voters = "...vvv"})

/* Makes the rig. Host 0 has the highest priority, so it is the first primary. */
void scene_set(struct rig_plan plan, int seed);
/* Starts it, and runs until it is healthy and has confirmed writes. */
void scene_start(void);
void scene_open(struct rig_plan plan, int seed);
/* Each test runs once for each seed, which it gets as `_i`. */
Suite *scene_suite(const char *name, const TTest *const *tests, size_t count, int seeds);

void expect_healthy(void);
/* Runs until another host than `old` serves the first shard, and returns it. */
size_t expect_new_primary(size_t old, double timeouts);
/* Fails unless writes are being confirmed. */
void expect_writes(void);
void expect_stuck(size_t host, const char *advice);
struct shard_view seen_by(size_t host);
void lose_host(size_t host);
/* Adds `change`, 1 or -1, to the cuts of the bus between two hosts, both ways. */
void cut(size_t one, size_t other, int change);
/* How many entries of this kind all hosts have journaled. */
size_t journaled(enum journal_kind kind);
/* Calls `act` at the next entry of this kind, once. */
void upon(enum journal_kind kind, void (*act)(size_t host));
