/* The processes that the demo starts, and those that they start in turn. */
#pragma once

#include "core/base/error.h"

#include <sys/types.h>

/* Makes the demo the parent of whatever its children leave behind. */
void children_adopt_orphans(void);
/* In a session of its own, so that Ctrl-C reaches the demo alone. Its output is added to NAME.log. */
pid_t child_start(const char *name, const char *const *arguments, struct error *error);
/* Sets `pid` to 0 once it has exited. */
bool child_is_running(pid_t *pid);
/* kill -9. Waits for it, and sets `pid` to 0. */
void child_kill(pid_t *pid);
/* Returns once no descendant is left. */
void children_end_all(void);

bool program_is_on_path(const char *name);
