/* history.db: the newest events. It has its own file and thread, so that it never holds up a vote, and it is
 * not synced, so a crash of the machine may cost it its last entries. Nothing depends on it: if it cannot be
 * read it is set aside, and if it cannot be written the log says so. */
#pragma once

#include "hub/hub.h"
#include "store/directory.h"

struct event_base;

/* Touches no file yet. */
struct history_file *history_file_new(struct event_base *loop, const struct directory *directory);
/* Writes what is queued. NULL is allowed. */
void history_file_free(struct history_file *file);

/* Blocks, and comes before any entry is added. */
void history_file_read(struct history_file *file, void (*visit)(void *context, const struct history_entry *),
                       void *context);
void history_file_add(struct history_file *file, const struct history_entry *entry);
