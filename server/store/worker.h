/* A thread that takes all the jobs that are waiting, as one batch. */
#pragma once

#include "hub/mailbox.h"

/* `work` gets a list, oldest first, and owns it. NULL if no thread can be started. */
struct worker *worker_new(const char *name, void (*work)(void *context, struct letter *jobs), void *context);
/* Finishes the jobs first. NULL is allowed. */
void worker_free(struct worker *worker);
/* Takes over a list that was made with utlist's DL_ macros, and empties `*jobs`. */
void worker_give(struct worker *worker, struct letter **jobs);
