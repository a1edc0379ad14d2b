/* The phi accrual detector. It takes the gaps between a peer's heartbeats as normally distributed, and phi
 * is -log10 of the chance that a live peer stays silent for so long. */
#pragma once

#include "core/base/types.h"

/* Moving estimates, so that they follow a network whose latency drifts. */
struct arrivals {
    instant_ms last_at; /* 0: the next heartbeat ends no gap */
    double mean_ms;
    double variance;
};

/* `interval_ms` is the gap at which the peer sends. */
void arrivals_init(struct arrivals *arrivals, duration_ms interval_ms);
void arrivals_record(struct arrivals *arrivals, instant_ms now, duration_ms interval_ms);
double phi_after(const struct arrivals *arrivals, duration_ms silence_ms, duration_ms interval_ms);
/* How many standard deviations past the mean phi reaches `threshold`. */
double phi_deviations(double threshold);
/* The silence that is so many deviations long. */
duration_ms phi_silence_ms(const struct arrivals *arrivals, double deviations, duration_ms interval_ms);
