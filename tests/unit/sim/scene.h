/* What the tests of membership share. */
#pragma once

#include "sim/crowd.h"
#include "suite.h"

#define SECONDS(count) ((world_us)(count) * WORLD_SECOND)
/* How long until every running host has the sight; the test fails if that is over `limit`. */
#define AWAIT(crowd, sight, subject, limit) ck_assert_int_ge(crowd_await(crowd, sight, subject, limit), 0)

/* Starts the first `running` hosts at different instants, and waits until they are at rest. */
void form(struct crowd *crowd, size_t running);
struct crowd *formed(size_t size, int seed);
/* Runs a command to its one answer. */
enum outcome_code ask(struct crowd *crowd, size_t host, struct command command);
/* Added up over all hosts. */
uint64_t journaled(const struct crowd *crowd, enum journal_kind kind);
size_t largest_message(const struct crowd *crowd);
const char *problem_of(const struct crowd *crowd, size_t host);
/* The viewer is the subject, or does not list it. */
crowd_sight sees_gone;
