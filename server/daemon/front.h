/* Every listener that serves users. */
#pragma once

#include "config/settings.h"
#include "hub/hub.h"

struct driver;
struct event_base;

/* After a failure, the process must exit. */
struct front *front_new(struct event_base *loop, struct hub *hub, struct driver **driver,
                        const struct settings *settings, struct error *error);
/* On failure nothing changes. */
bool front_reload(struct front *front, const struct settings *fresh, struct error *error);
/* Lets the calls under way finish. `done` runs once, within a second. */
void front_shut_down(struct front *front, void (*done)(void *context), void *context);
void front_free(struct front *front);
