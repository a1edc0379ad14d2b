/* Tells a service manager such as systemd how the daemon is doing, by the sd_notify protocol. */
#pragma once

/* Takes NOTIFY_SOCKET out of the environment, so that no hook or server speaks in the daemon's name. Comes
 * before any thread starts. */
void supervisor_init(void);
/* "READY=1", for instance. Does nothing if no manager listens. */
void supervisor_notify(const char *state);
