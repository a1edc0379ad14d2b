/* ElectionService's calls on the event history. */
#include "rpc/services/events.h"

#include "core/base/memory.h"
#include "hearsay/v1/election.pb-c.h"
#include "hub/clock.h"
#include "rpc/services/page.h"
#include "rpc/services/resume_token.h"
#include "rpc/services/services.h"
#include "rpc/services/watchers.h"

#include <stdlib.h>
#include <string.h>

struct events {
    struct hub *hub;
    struct subscription *subscription;
    struct watchers *watchers;
};

struct selection {
    const Hearsay__V1__EventFilter *filter;
    bool kinds[JOURNAL_KIND_COUNT];
};

/* A reader's place in the history. */
struct cursor {
    uint64_t next; /* the sequence number to look at next */
    bool gap;
};

struct event_watcher {
    struct watcher base;
    struct cursor cursor;
    bool greeted;
};

static bool select_kind(struct selection *selection, const char *name, struct rpc_call *call)
{
    for (enum journal_kind kind = 0; kind < JOURNAL_KIND_COUNT; kind++) {
        if (strcmp(journal_kind_name(kind), name) == 0) {
            selection->kinds[kind] = true;
            return true;
        }
    }
    char known[2 * TEXT_SIZE] = "";
    for (enum journal_kind kind = 0; kind < JOURNAL_KIND_COUNT; kind++)
        text_append(known, sizeof known, "%s%s", kind > 0 ? ", " : "", journal_kind_name(kind));
    rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "there is no kind of event \"%.*s\": the kinds are %s",
             NAME_SIZE, name, known);
    return false;
}

/* Fails the call if the filter is wrong. */
static bool select_events(struct selection *selection, const Hearsay__V1__EventFilter *filter,
                          struct rpc_call *call)
{
    static const Hearsay__V1__EventFilter everything = HEARSAY__V1__EVENT_FILTER__INIT;
    selection->filter = filter ? filter : &everything;
    if (selection->filter->n_kinds > JOURNAL_KIND_COUNT) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "the filter lists more kinds of event than there are");
        return false;
    }
    memset(selection->kinds, selection->filter->n_kinds == 0, sizeof selection->kinds);
    for (size_t i = 0; i < selection->filter->n_kinds; i++)
        if (!select_kind(selection, selection->filter->kinds[i], call))
            return false;
    return true;
}

static bool is_selected(const struct selection *selection, const struct history_entry *event)
{
    const Hearsay__V1__EventFilter *filter = selection->filter;
    return selection->kinds[event->entry.kind] && event->unix_us >= filter->since_unix_us &&
           (filter->shard[0] == '\0' || strcmp(filter->shard, event->entry.shard) == 0) &&
           (filter->member[0] == '\0' || strcmp(filter->member, event->entry.member) == 0);
}

static Hearsay__V1__Event *encode_event(const struct history_entry *event, struct arena *arena)
{
    Hearsay__V1__Event *message = arena_message(arena, &hearsay__v1__event__descriptor);
    message->sequence = event->sequence;
    message->time = arena_new(arena, TIME_TEXT_SIZE, 1);
    clock_format(message->time, event->unix_us);
    message->unix_us = event->unix_us;
    message->kind = (char *)journal_kind_name(event->entry.kind);
    message->warning = journal_kind_warns(event->entry.kind);
    message->shard = (char *)event->entry.shard;
    message->member = (char *)event->entry.member;
    message->epoch = event->entry.epoch;
    message->text = (char *)event->entry.text;
    return message;
}

Hearsay__V1__Event *events_last_change(const struct hub *hub, const char *shard, instant_ms now,
                                       struct arena *arena)
{
    for (size_t i = hub_history_count(hub); i > 0; i--) {
        const struct history_entry *event = hub_history_at(hub, i - 1);
        if (event->entry.kind != JOURNAL_PRIMARY_CHANGED ||
            (shard[0] != '\0' && strcmp(shard, event->entry.shard) != 0))
            continue;
        struct shard_view view;
        bool current =
            view_shard(hub_node(hub), event->entry.shard, now, &view) && view.epoch == event->entry.epoch;
        return current ? encode_event(event, arena) : nullptr;
    }
    return nullptr;
}

/* Of the first entry at or after `sequence`. */
static size_t index_of(const struct hub *hub, uint64_t sequence)
{
    size_t index = hub_history_count(hub);
    while (index > 0 && hub_history_at(hub, index - 1)->sequence >= sequence)
        index--;
    return index;
}

/* `index` may be one past the end. */
static uint64_t sequence_at(const struct hub *hub, size_t index)
{
    size_t count = hub_history_count(hub);
    if (index < count)
        return hub_history_at(hub, index)->sequence;
    return count > 0 ? hub_history_at(hub, count - 1)->sequence + 1 : 1;
}

static struct cursor cursor_before_last(const struct hub *hub, const struct selection *selection,
                                        uint32_t last)
{
    size_t index = last > 0 ? hub_history_count(hub) : 0;
    for (uint32_t found = 0; index > 0 && found < last;)
        found += is_selected(selection, hub_history_at(hub, --index));
    return (struct cursor){.next = sequence_at(hub, index)};
}

static struct cursor cursor_of_token(const struct hub *hub, const struct resume_token *token)
{
    size_t count = hub_history_count(hub);
    if (token->source == view_self(hub_node(hub))->id && token->position <= sequence_at(hub, count)) {
        /* A crash can lose the last entries, whose numbers are then used again for later ones. */
        size_t index = index_of(hub, token->position);
        if (index == 0 || (uint64_t)hub_history_at(hub, index - 1)->unix_us <= token->unix_us)
            return (struct cursor){.next = token->position};
    }
    size_t index = count;
    while (index > 0 && (uint64_t)hub_history_at(hub, index - 1)->unix_us > token->unix_us)
        index--;
    return (struct cursor){.next = sequence_at(hub, index), .gap = true};
}

static char *token_of_cursor(const struct hub *hub, const struct cursor *cursor, struct arena *arena)
{
    size_t index = index_of(hub, cursor->next);
    struct resume_token token = {
        .source = view_self(hub_node(hub))->id,
        .position = cursor->next,
        .unix_us = index > 0 ? (uint64_t)hub_history_at(hub, index - 1)->unix_us : 0,
    };
    return resume_token_write(&token, arena);
}

/* Moves the cursor past what it returns. */
static struct page read_page(const struct hub *hub, const struct selection *selection, struct cursor *cursor,
                             uint32_t page_size, struct arena *arena)
{
    cursor->gap |= cursor->next < sequence_at(hub, 0);
    size_t index = index_of(hub, cursor->next);
    struct page page = page_new(page_size, hub_history_count(hub) - index, arena);
    for (; index < hub_history_count(hub); index++) {
        const struct history_entry *event = hub_history_at(hub, index);
        if (is_selected(selection, event) && !page_add(&page, &encode_event(event, arena)->base))
            break;
    }
    cursor->next = sequence_at(hub, index);
    return page;
}

static void list_events(void *context, struct rpc_call *call, const void *message)
{
    const struct hub *hub = ((struct events *)context)->hub;
    const Hearsay__V1__ListEventsRequest *request = message;
    struct selection selection;
    struct resume_token token;
    if (!select_events(&selection, request->filter, call) ||
        !resume_token_read(&token, request->page_token, call))
        return;
    struct cursor cursor =
        token.source ? cursor_of_token(hub, &token) : cursor_before_last(hub, &selection, request->last);
    struct page page = read_page(hub, &selection, &cursor, request->page_size, rpc_arena(call));
    Hearsay__V1__ListEventsResponse reply = HEARSAY__V1__LIST_EVENTS_RESPONSE__INIT;
    reply.n_events = page.count;
    reply.events = (Hearsay__V1__Event **)page.items;
    reply.answered_by = name_of_self(hub);
    if (page.more)
        reply.next_page_token = token_of_cursor(hub, &cursor, rpc_arena(call));
    rpc_reply(call, &reply.base);
}

static void catch_up(void *context, struct watcher *base)
{
    enum {
        BATCH_COUNT = WATCH_BATCH_SIZE / TEXT_SIZE
    };
    const struct hub *hub = ((struct events *)context)->hub;
    struct event_watcher *watcher = (struct event_watcher *)base;
    const Hearsay__V1__WatchEventsRequest *request = watcher_request(base);
    struct arena *arena = rpc_arena(base->call);
    struct selection selection;
    if (!select_events(&selection, request->filter, base->call))
        return;
    struct page page = read_page(hub, &selection, &watcher->cursor, BATCH_COUNT, arena);
    if (watcher->greeted && page.count == 0 && !watcher->cursor.gap)
        return;
    Hearsay__V1__WatchEventsResponse reply = HEARSAY__V1__WATCH_EVENTS_RESPONSE__INIT;
    reply.n_events = page.count;
    reply.events = (Hearsay__V1__Event **)page.items;
    reply.resume_token = token_of_cursor(hub, &watcher->cursor, arena);
    reply.gap = watcher->cursor.gap;
    rpc_send(base->call, &reply.base);
    watcher->cursor.gap = false;
    watcher->greeted = true;
}

static void watch_events(void *context, struct rpc_call *call, const void *message)
{
    struct events *service = context;
    const Hearsay__V1__WatchEventsRequest *request = message;
    struct selection selection;
    struct resume_token token;
    if (!select_events(&selection, request->filter, call) ||
        !resume_token_read(&token, request->resume_token, call))
        return;
    struct event_watcher *watcher = watchers_add(service->watchers, call, message, sizeof *watcher);
    if (!watcher)
        return;
    if (token.source)
        watcher->cursor = cursor_of_token(service->hub, &token);
    else if (request->only_new)
        watcher->cursor.next = sequence_at(service->hub, hub_history_count(service->hub));
    else
        watcher->cursor = cursor_before_last(service->hub, &selection, request->last);
}

static void on_update(void *context, const struct update *update)
{
    struct events *service = context;
    if (update->kind == UPDATE_HISTORY)
        watchers_wake(service->watchers);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {
        {"ListEvents", RPC_UNARY, RIGHT_READ, list_events},
        {"WatchEvents", RPC_SERVER_STREAM, RIGHT_READ, watch_events},
    };
    struct events *service = memory_new(1, sizeof *service);
    service->hub = host->hub;
    service->watchers = watchers_new(host->loop, catch_up, service);
    service->subscription = hub_subscribe(host->hub, on_update, service);
    rpc_register(host->server, &hearsay__v1__election_service__descriptor, methods, COUNT_OF(methods),
                 service);
    return service;
}

static void stop(void *state)
{
    struct events *service = state;
    hub_unsubscribe(service->subscription);
    watchers_free(service->watchers);
    free(service);
}

const struct api_service events_service = {start, stop};
