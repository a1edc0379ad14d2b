/* Runs the shard's on_role_change command. It only notifies: nothing waits for it. Runs never overlap, and
 * of the changes that happen during one, only the last is told. */
#pragma once

#include "config/settings.h"
#include "hub/hub.h"

struct event_base;

struct role_hook *role_hook_new(struct event_base *loop, struct hub *hub);
void role_hook_free(struct role_hook *hook);
/* `settings` lasts until the next call. */
void role_hook_configure(struct role_hook *hook, const struct settings *settings,
                         duration_ms service_timeout_ms);

/* The order is in force. Does nothing if its role, and a replica's upstream, are those last told. */
void role_hook_tell(struct role_hook *hook, const struct order *order);
bool role_hook_is_busy(const struct role_hook *hook);
