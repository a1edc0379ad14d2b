/* Parses clients' YAML off the loop, one text at a time. */
#pragma once

#include "config/settings.h"

struct event_base;

struct yaml_reader *yaml_reader_new(struct event_base *loop);
/* Once every job is done or cancelled. It waits for a parse that is under way. */
void yaml_reader_free(struct yaml_reader *reader);

/* Copies the text. `done` runs once, and never from inside this call, unless the job is cancelled first.
 * `settings` is NULL if there was an error, and both last only for the call. Returns NULL if too much text is
 * waiting already. */
struct yaml_job *yaml_reader_add(struct yaml_reader *reader, const char *text,
                                 void (*done)(void *context, const struct settings *settings,
                                              struct findings *findings),
                                 void *context);
/* NULL is allowed. */
void yaml_job_cancel(struct yaml_job *job);
