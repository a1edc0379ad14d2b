#include "drivers/report/report.h"

#include <string.h>
#include <xxhash.h>

/* Of a stateless service that does not name its runs. */
enum {
    ONLY_RUN = 1
};

static uint64_t identify(const char *name, uint64_t otherwise)
{
    return name && name[0] ? XXH3_64bits(name, strlen(name)) : otherwise;
}

bool report_apply(const struct report *report, struct observation *observation, struct error *error)
{
    bool up = report->state == SERVICE_UP;
    if (up && report->has_position && !(identify(report->run_id, 0) && identify(report->history, 0)))
        return error_set(error, "an offset needs a run_id and a history beside it");
    struct observation next = {
        .state = report->state,
        .role = report->role,
        .run_id = identify(report->run_id, up || !observation->run_id ? ONLY_RUN : observation->run_id),
        .home = identify(report->home, up ? 0 : observation->home),
        .linked = up && report->role == ROLE_REPLICA && report->linked,
        .stateless = up ? !report->has_position : observation->stateless,
    };
    if (up && report->has_position)
        next.position = (struct position){.history = identify(report->history, 0),
                                          .offset = report->offset,
                                          .parent = identify(report->parent, 0),
                                          .fork = report->fork,
                                          .blank = report->blank};
    next.position.blank |= up && next.stateless;
    text_copy(next.problem, sizeof next.problem, report->problem);
    *observation = next;
    return true;
}

void report_missing(struct observation *observation, enum service_state state, const char *problem)
{
    struct observation next = {.state = state,
                               .run_id = observation->run_id,
                               .home = observation->home,
                               .stateless = observation->stateless};
    text_copy(next.problem, sizeof next.problem, problem);
    *observation = next;
}
