#include "core/detector/phi.h"

#include <math.h>

/* The weight of the newest gap. */
static const double weight = 1.0 / 32;
/* In intervals. A calm network is no proof that the next pause will be short. */
static const double deviation_min = 0.4;
/* In intervals. One outage must not make the peer's next one take long to notice. */
static const double gap_max = 8;
/* Beyond it, the chance is too small for a double. */
static const double deviations_max = 37;

void arrivals_init(struct arrivals *arrivals, duration_ms interval_ms)
{
    *arrivals = (struct arrivals){.mean_ms = (double)interval_ms};
}

void arrivals_record(struct arrivals *arrivals, instant_ms now, duration_ms interval_ms)
{
    if (arrivals->last_at) {
        double surprise =
            fmin((double)(now - arrivals->last_at), gap_max * (double)interval_ms) - arrivals->mean_ms;
        arrivals->mean_ms += weight * surprise;
        arrivals->variance = (1 - weight) * (arrivals->variance + weight * surprise * surprise);
    }
    arrivals->last_at = now;
}

static double deviation_ms(const struct arrivals *arrivals, duration_ms interval_ms)
{
    return fmax(sqrt(arrivals->variance), deviation_min * (double)interval_ms);
}

static double phi_at(double deviations)
{
    return log10(2 / erfc(fmin(deviations, deviations_max) / M_SQRT2));
}

double phi_after(const struct arrivals *arrivals, duration_ms silence_ms, duration_ms interval_ms)
{
    return phi_at(((double)silence_ms - arrivals->mean_ms) / deviation_ms(arrivals, interval_ms));
}

double phi_deviations(double threshold)
{
    double low = 0;
    double high = deviations_max;
    while (high - low > 1e-3) {
        double middle = (low + high) / 2;
        *(phi_at(middle) < threshold ? &low : &high) = middle;
    }
    return high;
}

duration_ms phi_silence_ms(const struct arrivals *arrivals, double deviations, duration_ms interval_ms)
{
    return (duration_ms)ceil(arrivals->mean_ms + deviations * deviation_ms(arrivals, interval_ms));
}
