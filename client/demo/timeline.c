#include "client/demo/timeline.h"

#include "client/cli/table.h"

#include <stdlib.h>

static char *kinds_shown[] = {"service_exited", "resigned", "primary_failed", "stood",
                              "voted",          "elected",  "promoted"};

static int by_time(const void *left, const void *right)
{
    const struct timeline_step *a = left;
    const struct timeline_step *b = right;
    if (a->unix_us != b->unix_us)
        return a->unix_us < b->unix_us ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

void timeline_add(struct timeline *timeline, int64_t unix_us, const char *source, const char *kind,
                  const char *text)
{
    if (timeline->count == STEPS_MAX)
        return;
    struct timeline_step *step = &timeline->steps[timeline->count];
    *step = (struct timeline_step){.unix_us = unix_us, .arrival = timeline->count++};
    text_copy(step->source, sizeof step->source, source);
    text_copy(step->kind, sizeof step->kind, kind);
    text_copy(step->text, sizeof step->text, text);
    qsort(timeline->steps, timeline->count, sizeof *step, by_time);
}

bool timeline_gather(struct timeline *timeline, const struct cluster *cluster, struct error *error)
{
    Hearsay__V1__EventFilter filter = HEARSAY__V1__EVENT_FILTER__INIT;
    filter.since_unix_us = timeline->steps[0].unix_us;
    filter.n_kinds = COUNT_OF(kinds_shown);
    filter.kinds = kinds_shown;
    Hearsay__V1__ListEventsRequest request = HEARSAY__V1__LIST_EVENTS_REQUEST__INIT;
    request.filter = &filter;
    for (const struct host *host = cluster->hosts; host < cluster->hosts + HOST_COUNT; host++) {
        struct hearsay_status status;
        Hearsay__V1__ListEventsResponse *history = hearsay_call(host->client, &request.base, &status);
        if (!history)
            return error_set(error, "cannot read the events of %s: %s", host->name, status.message);
        for (size_t i = 0; i < history->n_events; i++) {
            const Hearsay__V1__Event *event = history->events[i];
            timeline_add(timeline, event->unix_us, host->name, event->kind, event->text);
        }
        hearsay_release(history);
    }
    return true;
}

static double elapsed_ms(const struct timeline *timeline, const struct timeline_step *step)
{
    return (double)(step->unix_us - timeline->steps[0].unix_us) / 1000;
}

void timeline_print(const struct timeline *timeline)
{
    struct table table = {};
    table_add(&table, STYLE_HEADING, "      TIME", "WHO", "EVENT", "DETAIL", nullptr);
    for (const struct timeline_step *step = timeline->steps; step < timeline->steps + timeline->count; step++)
        table_add(&table, STYLE_PLAIN, format_text(&table.arena, "%7.1f ms", elapsed_ms(timeline, step)),
                  step->source, step->kind, step->text, nullptr);
    table_print(&table);
}

json_t *timeline_to_json(const struct timeline *timeline)
{
    json_t *steps = json_array();
    for (const struct timeline_step *step = timeline->steps; step < timeline->steps + timeline->count; step++)
        json_array_append_new(steps, json_pack("{sfssssss}", "ms", elapsed_ms(timeline, step), "who",
                                               step->source, "event", step->kind, "text", step->text));
    return steps;
}
