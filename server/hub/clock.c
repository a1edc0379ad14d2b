#include "hub/clock.h"

#include "core/base/text.h"

#include <time.h>

/* Keeps NEVER from overflowing. A timer that fires early only arms itself again. */
static constexpr duration_ms LONGEST_WAIT_MS = (duration_ms)365 * 24 * 3600 * 1000;

static int64_t read_us(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

instant_ms clock_now(void)
{
    return clock_now_us() / 1000;
}

int64_t clock_now_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

int64_t clock_monotonic_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_unix_us(void)
{
    return read_us(CLOCK_REALTIME);
}

static struct timeval span_of(duration_ms duration, int64_t less_us)
{
    if (duration <= 0)
        return (struct timeval){};
    int64_t span_us = (duration < LONGEST_WAIT_MS ? duration : LONGEST_WAIT_MS) * 1000 - less_us;
    return (struct timeval){.tv_sec = span_us / 1000000, .tv_usec = span_us % 1000000};
}

void clock_format(char out[TIME_TEXT_SIZE], int64_t unix_us)
{
    struct tm parts = {};
    gmtime_r(&(time_t){unix_us / 1000000}, &parts);
    strftime(out, TIME_TEXT_SIZE, "%FT%T", &parts);
    text_append(out, TIME_TEXT_SIZE, ".%06dZ", (int)(unix_us % 1000000));
}

struct timeval clock_span(duration_ms duration)
{
    return span_of(duration, 0);
}

struct timeval clock_until(instant_ms instant)
{
    int64_t now_us = clock_now_us();
    return span_of(instant - now_us / 1000, now_us % 1000);
}
