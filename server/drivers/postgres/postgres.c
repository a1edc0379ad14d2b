/* The loop's side of the driver: it passes orders and resolved addresses to the keeper, and observations
 * back, and it notices when the keeper has had nothing to say for service_timeout. */
#include "drivers/postgres/postgres.h"

#include "config/settings.h"
#include "core/base/memory.h"
#include "drivers/postgres/keeper.h"
#include "drivers/postgres/libpq.h"
#include "hub/clock.h"
#include "hub/task.h"
#include "hub/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    TICKS_PER_LOOKUP = 20
};

struct name_watch {
    struct postgres *postgres;
    struct target *target; /* in the brief */
    char address[ADDRESS_SIZE];
    struct lookup *lookup;
};

struct postgres {
    struct driver driver;
    struct driver_host host;
    struct mailbox mailbox; /* The loop alone writes its brief, and so may read that without the lock. */
    pthread_t keeper;
    bool started;
    struct name_watch local;
    struct name_watch upstream;
    struct task *news;
    struct task *tick;
    uint64_t ticks;
    duration_ms silence_ms; /* counted in ticks, so that a stall of our own is not held against the server */
};

static struct brief *open_brief(struct postgres *postgres)
{
    pthread_mutex_lock(&postgres->mailbox.lock);
    return &postgres->mailbox.brief;
}

static void close_brief(struct postgres *postgres, bool urgent)
{
    pthread_mutex_unlock(&postgres->mailbox.lock);
    if (urgent)
        eventfd_write(postgres->mailbox.brief_fd, 1);
}

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct name_watch *watch = context;
    struct postgres *postgres = watch->postgres;
    watch->lookup = nullptr;
    open_brief(postgres);
    bool changed = strcmp(watch->target->address, watch->address) != 0;
    text_copy(watch->target->address, ADDRESS_SIZE, watch->address);
    watch->target->resolved = *resolved;
    close_brief(postgres, changed);
    if (!postgres->started && watch == &postgres->local)
        postgres->started = thread_start(&postgres->keeper, "pg-keeper", keeper_run, &postgres->mailbox);
}

static void look_up(struct name_watch *watch)
{
    if (!watch->lookup && *watch->address)
        watch->lookup = net_resolve(watch->postgres->host.loop, watch->address, on_resolved, watch);
}

static void watch_name(struct name_watch *watch, const char *address)
{
    if (strcmp(watch->address, address) == 0)
        return;
    net_cancel(watch->lookup);
    watch->lookup = nullptr;
    text_copy(watch->address, ADDRESS_SIZE, address);
    look_up(watch);
}

static duration_ms tick_ms(const struct postgres *postgres)
{
    return driver_interval_ms(&postgres->mailbox.brief.options.limits);
}

static void deliver(struct postgres *postgres)
{
    const struct brief *brief = open_brief(postgres);
    struct observation observation = postgres->mailbox.observation;
    /* A clone or a rewind may be quiet for long, and takes no write. */
    if (postgres->silence_ms >= brief->options.limits.service_timeout_ms &&
        observation.state != SERVICE_BUSY) {
        observation.state = SERVICE_UNREACHABLE;
        observation.obeyed = 0;
        observation.linked = false;
        text_copy(observation.problem, TEXT_SIZE,
                  *postgres->mailbox.hint ? postgres->mailbox.hint : "PostgreSQL does not answer");
    }
    close_brief(postgres, false);
    if (observation.state != SERVICE_UNKNOWN)
        postgres->host.observed(postgres->host.context, &observation);
}

static void on_news(void *context)
{
    struct postgres *postgres = context;
    eventfd_t count = 0;
    eventfd_read(postgres->mailbox.observation_fd, &count);
    postgres->silence_ms = 0;
    deliver(postgres);
}

static void on_tick(void *context)
{
    struct postgres *postgres = context;
    task_after(postgres->tick, tick_ms(postgres));
    if (++postgres->ticks % TICKS_PER_LOOKUP == 0) {
        look_up(&postgres->local);
        look_up(&postgres->upstream);
    }
    bool quiet = postgres->silence_ms > 0;
    postgres->silence_ms += tick_ms(postgres);
    if (quiet)
        deliver(postgres);
}

static void obey(struct driver *driver, const struct order *order)
{
    struct postgres *postgres = (struct postgres *)driver;
    struct brief *brief = open_brief(postgres);
    const struct order *last = &brief->order;
    bool urgent = order->serial != last->serial || order->watch_closely != last->watch_closely ||
                  (order->role == ROLE_PRIMARY && last->lease_expiry <= clock_now());
    if (order->role != last->role || order->run_id != last->run_id ||
        order->upstream.run_id != last->upstream.run_id)
        brief->errand++;
    brief->order = *order;
    close_brief(postgres, urgent);
    watch_name(&postgres->upstream, order->role == ROLE_REPLICA ? order->upstream.address : "");
}

static void configure(struct driver *driver, const struct settings *settings,
                      const struct driver_limits *limits)
{
    struct postgres *postgres = (struct postgres *)driver;
    struct brief *brief = open_brief(postgres);
    options_copy(&brief->options, settings, limits);
    brief->options_version++;
    close_brief(postgres, true);
    watch_name(&postgres->local, brief->options.service_local);
    task_after(postgres->tick, tick_ms(postgres));
}

/* It waits for a pg_rewind that is under way. */
static void postgres_free(struct driver *driver)
{
    struct postgres *postgres = (struct postgres *)driver;
    struct brief *brief = open_brief(postgres);
    brief->closing = true;
    brief->errand++;
    close_brief(postgres, true);
    if (postgres->started)
        pthread_join(postgres->keeper, nullptr);
    net_cancel(postgres->local.lookup);
    net_cancel(postgres->upstream.lookup);
    task_free(postgres->news);
    task_free(postgres->tick);
    mailbox_fini(&postgres->mailbox);
    free(postgres);
}

struct driver *postgres_driver_new(const struct driver_host *host, const struct settings *settings,
                                   struct error *error)
{
    static const struct driver_operations OPERATIONS = {obey, configure, postgres_free};
    if (!libpq_load(error))
        return nullptr;
    if (strlen(settings->shard->password) >= PASSWORD_SIZE) {
        error_set(error, "the shard's password is longer than %d bytes", PASSWORD_SIZE - 1);
        return nullptr;
    }
    struct postgres *postgres = memory_new(1, sizeof *postgres);
    struct mailbox *mailbox = &postgres->mailbox;
    if (!mailbox_init(mailbox, error)) {
        mailbox_fini(mailbox);
        free(postgres);
        return nullptr;
    }
    postgres->driver.operations = &OPERATIONS;
    postgres->host = *host;
    postgres->local = (struct name_watch){.postgres = postgres, .target = &mailbox->brief.local};
    postgres->upstream = (struct name_watch){.postgres = postgres, .target = &mailbox->brief.upstream};
    postgres->news = task_on_readable(host->loop, mailbox->observation_fd, on_news, postgres);
    postgres->tick = task_new(host->loop, on_tick, postgres);
    return &postgres->driver;
}
