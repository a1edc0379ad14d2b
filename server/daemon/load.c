#include "daemon/load.h"

#include "hub/random.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SAMPLE_GAP_MS = 5 * 60 * 1000
};

static const double least_change = 0.1;
static const double least_relative_change = 0.25;

bool load_update(double *load)
{
    double averages[2];
    if (getloadavg(averages, 2) != 2)
        return false;
    double now = round(100 * averages[1] / (double)sysconf(_SC_NPROCESSORS_ONLN)) / 100;
    if (fabs(now - *load) < fmax(least_change, least_relative_change * *load))
        return false;
    *load = now;
    return true;
}

duration_ms load_next_sample(void)
{
    return SAMPLE_GAP_MS + (duration_ms)(random_id() % SAMPLE_GAP_MS);
}
