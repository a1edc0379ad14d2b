/* The daemon's log, on stderr, one line an entry. Users' text may be passed as it is: control characters
 * are escaped. Any thread may log. */
#pragma once

#include "core/base/text.h"
#include "core/journal.h"

enum severity {
    SEVERITY_DEBUG,
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_ERROR
};

/* Until it is called: text, from SEVERITY_INFO up. */
void log_configure(enum severity lowest, bool json);
/* From here on a thread does the writing, so that a stuck stderr blocks nobody. Lines that overflow its
 * buffer are dropped, and the log later says how many. */
void log_start(void);
/* Before exit: waits for what is buffered, but not for ever. */
void log_flush(void);

[[gnu::format(printf, 2, 3)]]
void log_write(enum severity severity, const char *format, ...);
#define log_debug(...) log_write(SEVERITY_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(SEVERITY_INFO, __VA_ARGS__)
#define log_warning(...) log_write(SEVERITY_WARNING, __VA_ARGS__)
#define log_error(...) log_write(SEVERITY_ERROR, __VA_ARGS__)

/* With its kind, shard, member and epoch as fields of their own. */
void log_journal(const struct journal_entry *entry);
