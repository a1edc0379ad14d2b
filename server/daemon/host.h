/* Runs the core on the loop: it feeds it events with the time, and carries out its effects on the bus, the
 * store, the driver and the hub. What a turn's steps send and write leaves together, at the end of that turn.
 */
#pragma once

#include "config/settings.h"
#include "hub/hub.h"

struct event_base;

struct host_setup {
    struct event_base *loop;
    const struct settings *settings; /* lasts until host_configure() replaces it */
    /* This member has left the cluster for good. Called during a step. */
    void (*left)(void *context);
    void *context;
};

/* Opens the store, the bus and the driver, and sends nothing. After a failure, the process must exit. */
struct host *host_new(const struct host_setup *setup, struct error *error);
bool host_start(struct host *host, struct error *error);
/* Once the loop has ended: lets go of the service, and finishes what is being written. */
void host_close(struct host *host);

/* Takes up this member's own settings and keys. */
void host_configure(struct host *host, const struct settings *settings);

struct hub *host_hub(const struct host *host);
/* Where the driver, or NULL, is kept. */
struct driver **host_driver(const struct host *host);
/* Whether a message still waits for a link. */
bool host_has_backlog(const struct host *host);
bool host_runs_hook(const struct host *host);
