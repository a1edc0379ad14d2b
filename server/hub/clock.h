/* The daemon's clocks. Only the first may decide anything. */
#pragma once

#include "core/base/types.h"

#include <sys/time.h>

/* CLOCK_BOOTTIME, which keeps counting while the machine is suspended, so that a lease runs out then too. */
instant_ms clock_now(void);
/* The same clock, for timing what takes less than a millisecond. */
int64_t clock_now_us(void);
/* CLOCK_MONOTONIC, for other programs that ask for it. */
int64_t clock_monotonic_us(void);
/* The wall clock, for people to read. */
int64_t clock_unix_us(void);

enum {
    TIME_TEXT_SIZE = 40
};

/* RFC 3339, in UTC and to the microsecond. */
void clock_format(char out[TIME_TEXT_SIZE], int64_t unix_us);

/* Timeouts for libevent. One that is negative, or an instant that has passed, gives zero. */
struct timeval clock_span(duration_ms duration);
struct timeval clock_until(instant_ms instant);
