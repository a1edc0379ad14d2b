#include "hub/hub_host.h"

#include "core/base/memory.h"
#include "hub/clock.h"
#include "hub/history.h"
#include "hub/random.h"
#include "hub/tallies.h"
#include "hub/task.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

struct subscription {
    struct subscription *prev, *next;
    struct hub *hub;
    void (*updated)(void *context, const struct update *);
    void *context;
};

struct pending_command {
    struct pending_command *prev, *next;
    struct hub *hub;
    struct pending_command **list; /* the one that it is on */
    struct outcome outcome;
    char text[TEXT_SIZE];
    void (*done)(void *context, const struct outcome *);
    void *context;
};

struct queued_change {
    struct {
        enum update_kind kind;
        char name[NAME_SIZE];
    } key;
    UT_hash_handle hh;
};

struct hub {
    struct hub_host host;
    char cluster_name[NAME_SIZE];
    struct task *publish;
    struct subscription *subscriptions;
    struct subscription *next_to_tell; /* so that a callback may unsubscribe anyone */
    struct queued_change *changes;     /* in order of first change */
    struct pending_command *asked;
    struct pending_command *answered;
    struct history history;
    uint64_t published_sequence;
    struct tallies tallies;
};

static void tell_all(struct hub *hub, const struct update *update)
{
    hub->next_to_tell = hub->subscriptions;
    while (hub->next_to_tell) {
        struct subscription *subscription = hub->next_to_tell;
        hub->next_to_tell = subscription->next;
        subscription->updated(subscription->context, update);
    }
}

static void publish_changes(struct hub *hub)
{
    struct queued_change *change = hub->changes;
    HASH_CLEAR(hh, hub->changes);
    for (struct queued_change *next; change; change = next) {
        next = change->hh.next;
        tell_all(hub, &(struct update){.kind = change->key.kind, .name = change->key.name});
        free(change);
    }
}

static void publish_history(struct hub *hub)
{
    const struct history_entry *entry;
    while ((entry = history_after(&hub->history, hub->published_sequence))) {
        hub->published_sequence = entry->sequence;
        tell_all(hub, &(struct update){.kind = UPDATE_HISTORY, .name = "", .history = entry});
    }
}

static void publish_outcome(struct hub *hub, struct pending_command *pending)
{
    DL_DELETE(hub->answered, pending);
    pending->list = nullptr;
    pending->done(pending->context, &pending->outcome);
    free(pending);
}

/* Changes go first, so that what a caller reads after its command's answer is no older than that answer. Any
 * callback may give a command, and so add to all three. */
static void on_publish(void *context)
{
    struct hub *hub = context;
    do {
        publish_changes(hub);
        publish_history(hub);
        if (hub->answered && !hub->changes)
            publish_outcome(hub, hub->answered);
    } while (hub->answered);
}

static void free_commands(struct pending_command *pending)
{
    for (struct pending_command *next; pending; pending = next) {
        next = pending->next;
        free(pending);
    }
}

struct hub *hub_new(const struct hub_host *host)
{
    struct hub *hub = memory_new(1, sizeof *hub);
    hub->host = *host;
    text_copy(hub->cluster_name, sizeof hub->cluster_name, host->cluster_name);
    hub->publish = task_new(host->loop, on_publish, hub);
    return hub;
}

void hub_free(struct hub *hub)
{
    for (struct subscription *subscription = hub->subscriptions, *next; subscription; subscription = next) {
        next = subscription->next;
        free(subscription);
    }
    hub->subscriptions = nullptr;
    publish_changes(hub);
    free_commands(hub->asked);
    free_commands(hub->answered);
    history_fini(&hub->history);
    tallies_fini(&hub->tallies);
    task_free(hub->publish);
    free(hub);
}

const struct node *hub_node(const struct hub *hub)
{
    return hub->host.node;
}

const char *hub_cluster_name(const struct hub *hub)
{
    return hub->cluster_name;
}

struct subscription *hub_subscribe(struct hub *hub, void (*updated)(void *context, const struct update *),
                                   void *context)
{
    struct subscription *subscription = memory_new(1, sizeof *subscription);
    *subscription = (struct subscription){.hub = hub, .updated = updated, .context = context};
    DL_APPEND(hub->subscriptions, subscription);
    return subscription;
}

void hub_unsubscribe(struct subscription *subscription)
{
    if (!subscription)
        return;
    struct hub *hub = subscription->hub;
    if (hub->next_to_tell == subscription)
        hub->next_to_tell = subscription->next;
    DL_DELETE(hub->subscriptions, subscription);
    free(subscription);
}

void hub_changed(struct hub *hub, const struct change *change)
{
    static const enum update_kind kinds[] = {
        [CHANGE_MEMBER] = UPDATE_MEMBER, [CHANGE_SHARD] = UPDATE_SHARD, [CHANGE_CONFIG] = UPDATE_CONFIG};
    struct queued_change *queued = memory_new(1, sizeof *queued);
    queued->key.kind = kinds[change->kind];
    text_copy(queued->key.name, sizeof queued->key.name, change->name);
    struct queued_change *same = nullptr;
    HASH_FIND(hh, hub->changes, &queued->key, sizeof queued->key, same);
    if (same) {
        free(queued);
        return;
    }
    HASH_ADD(hh, hub->changes, key, sizeof queued->key, queued);
    task_soon(hub->publish);
}

struct pending_command *hub_command(struct hub *hub, const struct command *command,
                                    void (*done)(void *context, const struct outcome *), void *context)
{
    struct pending_command *pending = memory_new(1, sizeof *pending);
    *pending = (struct pending_command){.hub = hub, .list = &hub->asked, .done = done, .context = context};
    pending->outcome.id = random_id();
    /* Most commands are answered at once, so the newest is looked at first. */
    DL_PREPEND(hub->asked, pending);
    struct command numbered = *command;
    numbered.id = pending->outcome.id;
    hub->host.command(hub->host.context, &numbered);
    return pending;
}

void hub_abandon(struct pending_command *pending)
{
    if (!pending || !pending->list)
        return;
    DL_DELETE(*pending->list, pending);
    free(pending);
}

void hub_answer(struct hub *hub, const struct outcome *outcome)
{
    struct pending_command *pending = nullptr;
    DL_SEARCH_SCALAR(hub->asked, pending, outcome.id, outcome->id);
    if (!pending)
        return;
    text_copy(pending->text, sizeof pending->text, outcome->text);
    pending->outcome = *outcome;
    pending->outcome.text = pending->text;
    DL_DELETE(hub->asked, pending);
    DL_APPEND(hub->answered, pending);
    pending->list = &hub->answered;
    task_soon(hub->publish);
}

const struct history_entry *hub_record(struct hub *hub, const struct journal_entry *entry)
{
    struct history_entry stamped = {history_last_sequence(&hub->history) + 1, clock_unix_us(), *entry};
    task_soon(hub->publish);
    return history_add(&hub->history, &stamped);
}

void hub_restore(struct hub *hub, const struct history_entry *entry)
{
    hub->published_sequence = history_add(&hub->history, entry)->sequence;
}

size_t hub_history_count(const struct hub *hub)
{
    return hub->history.count;
}

const struct history_entry *hub_history_at(const struct hub *hub, size_t index)
{
    return history_at(&hub->history, index);
}

size_t hub_problem_count(const struct hub *hub)
{
    return hub->tallies.problem_count;
}

const char *hub_problem_at(const struct hub *hub, size_t index)
{
    return hub->tallies.problems[index].text;
}

void hub_set_problem(struct hub *hub, const char *topic, const char *text)
{
    tallies_set_problem(&hub->tallies, topic, text);
}

struct counter *hub_counter(struct hub *hub, const char *name, const char *help, const char *label,
                            const char *value)
{
    return tallies_counter(&hub->tallies, &(struct counter){name, help, label, value, 0});
}

size_t hub_counter_count(const struct hub *hub)
{
    return hub->tallies.counter_count;
}

const struct counter *hub_counter_at(const struct hub *hub, size_t index)
{
    return hub->tallies.counters[index];
}
