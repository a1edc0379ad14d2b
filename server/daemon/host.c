#include "daemon/host.h"

#include "bus/bus.h"
#include "core/base/memory.h"
#include "daemon/load.h"
#include "daemon/managed.h"
#include "daemon/setup.h"
#include "hub/clock.h"
#include "hub/hub_host.h"
#include "hub/log.h"
#include "hub/task.h"
#include "store/store.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* A command whose outcome concerns the host too. */
struct errand {
    struct errand *prev, *next;
    enum command_kind kind;
    uint64_t id;
    char address[ADDRESS_SIZE];
};

struct host {
    struct host_setup setup;
    struct node *node;
    struct hub *hub;
    struct store *store;
    struct bus *bus;
    struct managed *managed;
    struct task *end_of_turn;
    struct task *timer;
    instant_ms timer_set_for;
    struct task *sample_load;
    double load;
    struct errand *errands;
    bool stepping;
};

static void step(struct host *host, const struct node_event *event)
{
    assert(!host->stepping);
    /* Asked for first, so that the other members hear before this one's watchers do. */
    task_soon(host->end_of_turn);
    host->stepping = true;
    node_step(host->node, clock_now(), event);
    host->stepping = false;
}

static void on_end_of_turn(void *context)
{
    struct host *host = context;
    store_flush(host->store);
    bus_flush(host->bus);
    instant_ms deadline = node_deadline(host->node);
    if (deadline != host->timer_set_for)
        task_at(host->timer, deadline);
    host->timer_set_for = deadline;
}

static void on_timer(void *context)
{
    struct host *host = context;
    host->timer_set_for = -1;
    /* A member that wakes from a stall listens before it judges anyone's silence. */
    bus_drain(host->bus);
    step(host, &(struct node_event){.kind = EVENT_TIMER});
}

static void answer(struct host *host, const struct outcome *outcome)
{
    hub_answer(host->hub, outcome);
    struct errand *errand = nullptr;
    DL_SEARCH_SCALAR(host->errands, errand, id, outcome->id);
    if (!errand)
        return;
    if (errand->kind == COMMAND_LEAVE && outcome->code == OUTCOME_DONE)
        host->setup.left(host->setup.context);
    DL_DELETE(host->errands, errand);
    free(errand);
}

static void record(struct host *host, const struct journal_entry *entry)
{
    log_journal(entry);
    store_add_history(host->store, hub_record(host->hub, entry));
}

static void take_effect(void *context, const struct effect *effect)
{
    struct host *host = context;
    switch (effect->kind) {
    case EFFECT_SEND:
        bus_send(host->bus, effect->send.address, effect->send.to, effect->send.message);
        break;
    case EFFECT_SURVEY:
        bus_survey(host->bus, effect->survey);
        break;
    case EFFECT_AUDIENCE:
        bus_set_audience(host->bus, effect->audience.addresses, effect->audience.count);
        break;
    case EFFECT_REDIAL:
        bus_redial(host->bus, effect->redial);
        break;
    case EFFECT_PERSIST:
        store_write(host->store, effect->persist.sequence, effect->persist.key, effect->persist.value);
        break;
    case EFFECT_ORDER:
        managed_obey(host->managed, effect->order);
        break;
    case EFFECT_OUTCOME:
        answer(host, effect->outcome);
        break;
    case EFFECT_JOURNAL:
        record(host, effect->journal);
        break;
    case EFFECT_CHANGE:
        hub_changed(host->hub, &effect->change);
        break;
    }
}

static void on_command(void *context, const struct command *command)
{
    struct host *host = context;
    if (command->kind == COMMAND_JOIN || command->kind == COMMAND_LEAVE) {
        struct errand *errand = memory_new(1, sizeof *errand);
        errand->kind = command->kind;
        errand->id = command->id;
        text_copy(errand->address, sizeof errand->address, command->address);
        DL_APPEND(host->errands, errand);
    }
    step(host, &(struct node_event){.kind = EVENT_COMMAND, .command = command});
}

/* The core would only time out, as it never sees a frame that the bus cannot open. */
static void on_turned_away(void *context, const char *address, const char *cause)
{
    struct host *host = context;
    for (const struct errand *errand = host->errands; errand; errand = errand->next)
        if (errand->kind == COMMAND_JOIN && strcmp(errand->address, address) == 0)
            hub_answer(host->hub,
                       &(struct outcome){.id = errand->id, .code = OUTCOME_REFUSED, .text = cause});
}

static void on_message(void *host, const struct sender *from, const bus_message *message)
{
    step(host, &(struct node_event){.kind = EVENT_MESSAGE, .message = {*from, message}});
}

static void on_refused(void *host, const char *address)
{
    step(host, &(struct node_event){.kind = EVENT_LINK_REFUSED, .refused = address});
}

static void on_written(void *host, uint64_t sequence, const char *error)
{
    step(host, &(struct node_event){.kind = EVENT_PERSISTED, .persisted = {sequence, error}});
}

static void on_observed(void *host, const struct observation *observation)
{
    step(host, &(struct node_event){.kind = EVENT_OBSERVATION, .observation = observation});
}

static void announce_profile(struct host *host)
{
    struct profile profile = host->setup.settings->self->profile;
    profile.load = host->load;
    step(host, &(struct node_event){.kind = EVENT_PROFILE, .profile = &profile});
}

static void on_sample_load(void *context)
{
    struct host *host = context;
    if (load_update(&host->load))
        announce_profile(host);
    task_after(host->sample_load, load_next_sample());
}

static void follow_configuration(struct host *host)
{
    char text[TEXT_SIZE];
    bool differs = setup_drift(host->setup.settings, host->node, text);
    hub_set_problem(host->hub, "drift", differs ? text : nullptr);
    managed_configure(host->managed, host->setup.settings, view_config(host->node));
}

static void on_update(void *host, const struct update *update)
{
    if (update->kind == UPDATE_CONFIG)
        follow_configuration(host);
}

static bool restore_value(void *node, const char *key, struct bytes value, struct error *error)
{
    return node_restore(node, key, value, error);
}

static void restore_history(void *hub, const struct history_entry *entry)
{
    hub_restore(hub, entry);
}

static bool open_state(struct host *host, struct error *error)
{
    struct event_base *loop = host->setup.loop;
    const struct settings *settings = host->setup.settings;
    const struct member_settings *self = settings->self;
    host->store = store_open(
        &(struct store_setup){loop, self->data_dir, settings->cluster, self->profile.name, on_written, host},
        error);
    if (!host->store)
        return false;
    load_update(&host->load);
    host->node = setup_node(settings, host->store, host->load, (struct effect_sink){take_effect, host});
    host->hub = hub_new(&(struct hub_host){loop, host->node, settings->cluster, on_command, host});
    if (!store_read(host->store, restore_value, host->node, error))
        return false;
    store_read_history(host->store, restore_history, host->hub);
    return true;
}

static bool open_bus(struct host *host, struct error *error)
{
    const struct settings *settings = host->setup.settings;
    struct identity self = setup_identity(settings, host->store);
    host->bus = bus_new(host->setup.loop, host->hub, &self, settings->self->bind,
                        &(struct bus_handler){on_message, on_refused, on_turned_away, host}, error);
    return host->bus != nullptr;
}

static bool open_driver(struct host *host, struct error *error)
{
    struct driver_host core = {host->setup.loop, on_observed, host, store_id(host->store)};
    host->managed = managed_new(&core, host->hub, host->setup.settings, error);
    return host->managed != nullptr;
}

struct host *host_new(const struct host_setup *setup, struct error *error)
{
    struct host *host = memory_new(1, sizeof *host);
    host->setup = *setup;
    host->end_of_turn = task_new(setup->loop, on_end_of_turn, host);
    host->timer = task_new(setup->loop, on_timer, host);
    host->timer_set_for = -1;
    host->sample_load = task_new(setup->loop, on_sample_load, host);
    return open_state(host, error) && open_bus(host, error) && open_driver(host, error) ? host : nullptr;
}

static void record_start(struct host *host)
{
    const struct profile *self = &host->setup.settings->self->profile;
    char text[TEXT_SIZE];
    text_format(text, sizeof text, "%s started hearsayd %s in generation %" PRIu64 ": bus %s, gRPC %s",
                self->name, HEARSAY_VERSION, store_generation(host->store), self->bus, self->grpc);
    record(host, &(struct journal_entry){JOURNAL_STARTED, "", self->name, 0, text});
}

bool host_start(struct host *host, struct error *error)
{
    if (!store_begin(host->store, error))
        return false;
    record_start(host);
    hub_subscribe(host->hub, on_update, host);
    follow_configuration(host);
    task_after(host->sample_load, load_next_sample());
    step(host, &(struct node_event){.kind = EVENT_START});
    return true;
}

void host_close(struct host *host)
{
    managed_free(host->managed);
    store_close(host->store);
}

void host_configure(struct host *host, const struct settings *settings)
{
    host->setup.settings = settings;
    struct identity self = setup_identity(settings, host->store);
    bus_set_keys(host->bus, self.keys, self.key_count);
    follow_configuration(host);
    announce_profile(host);
}

struct hub *host_hub(const struct host *host)
{
    return host->hub;
}

struct driver **host_driver(const struct host *host)
{
    return managed_driver(host->managed);
}

bool host_has_backlog(const struct host *host)
{
    return bus_has_backlog(host->bus);
}

bool host_runs_hook(const struct host *host)
{
    return managed_is_busy(host->managed);
}
