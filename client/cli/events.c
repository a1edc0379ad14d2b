#include "client/cli/events.h"

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/remote.h"
#include "hub/clock.h"

#include <inttypes.h>
#include <string.h>

char *describe_when(struct arena *arena, const Hearsay__V1__Event *event)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{1, "s"}, {60, "min"}, {3600, "h"}, {86400, "days"}};
    /* The member's clock may be ahead of this one. */
    int64_t now = clock_unix_us();
    int64_t age = event->unix_us > 0 && event->unix_us < now ? (now - event->unix_us) / 1000000 : 0;
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && age >= 2 * units[unit + 1].seconds)
        unit++;
    return format_text(arena, "%.*sZ, %" PRId64 " %s ago", (int)strcspn(event->time, ".Z"), event->time,
                       age / units[unit].seconds, units[unit].name);
}

static void print_events(Hearsay__V1__Event *const *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        print_styled(events[i]->warning ? STYLE_WARNING : STYLE_PLAIN, "%s  %-20s  %s", events[i]->time,
                     events[i]->kind, events[i]->text);
}

static void show_history(struct invocation *, const void *reply)
{
    const Hearsay__V1__ListEventsResponse *list = reply;
    print_events(list->events, list->n_events);
    if (list->n_events == 0)
        print_note("No event matches.");
}

static void show_news(struct invocation *, const void *reply)
{
    const Hearsay__V1__WatchEventsResponse *news = reply;
    if (news->gap)
        print_note("Some events may be missing here.");
    print_events(news->events, news->n_events);
}

int command_events(struct invocation *invocation)
{
    uint64_t last = 0;
    duration_ms since = -1;
    if (!option_number(invocation, "last", 1, UINT32_MAX, &last) ||
        !option_duration(invocation, "since", &since))
        return EXIT_USAGE;
    Hearsay__V1__EventFilter filter = HEARSAY__V1__EVENT_FILTER__INIT;
    filter.shard = option_field(invocation, "shard");
    filter.member = option_field(invocation, "member");
    filter.kinds = option_list(invocation, "kind", &filter.n_kinds);
    if (since >= 0 && since < clock_unix_us() / 1000)
        filter.since_unix_us = clock_unix_us() - since * 1000;

    if (option_text(invocation, "follow")) {
        Hearsay__V1__WatchEventsRequest request = HEARSAY__V1__WATCH_EVENTS_REQUEST__INIT;
        request.filter = &filter;
        request.last = (uint32_t)last;
        return remote_follow(invocation, &request.base, show_news);
    }
    Hearsay__V1__ListEventsRequest request = HEARSAY__V1__LIST_EVENTS_REQUEST__INIT;
    request.filter = &filter;
    request.last = (uint32_t)last;
    return remote_show(invocation, &request.base, show_history);
}
