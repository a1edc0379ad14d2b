/* YAML text as a tree, with its aliases and merge keys resolved. */
#pragma once

#include "config/findings.h"
#include "core/base/arena.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    DOCUMENT_DEPTH_MAX = 16,
    /* With every alias written out, in bytes of text plus 16 for each node. */
    DOCUMENT_WEIGHT_MAX = 32 * 1024 * 1024,
};

enum item_kind {
    ITEM_NULL, /* nothing, ~ or null */
    ITEM_SCALAR,
    ITEM_LIST,
    ITEM_MAP
};

struct item {
    enum item_kind kind;
    bool aliased; /* something refers to its anchor */
    size_t line;  /* from 1 */
    size_t column;
    size_t weight;
    const char *text; /* as written; "" for a list or a map */
    size_t count;
    struct entry *entries; /* a map's are in order of key; a list's have no key */
};

struct entry {
    const struct item *key;
    const struct item *value;
    size_t order;
};

/* Where findings go. */
struct report {
    const char *file;
    struct findings *findings;
};

/* `item` may be NULL. The first returns false. */
[[gnu::format(printf, 3, 4)]]
bool report_error(const struct report *report, const struct item *item, const char *format, ...);
[[gnu::format(printf, 3, 4)]]
void report_advice(const struct report *report, const struct item *item, const char *format, ...);

/* NULL after an error that leaves no tree. Duplicate keys are reported, and the first is kept. */
const struct item *document_parse(struct bytes text, struct arena *arena, const struct report *report);

/* Whether a key as written is `name`, whatever its letter case, and with "-" for "_". */
bool key_matches(const char *written, const char *name);
/* The value of a key, or NULL if `map` is not a map or gives it none. */
const struct item *item_find(const struct item *map, const char *name);
/* Where to point at for that key: its value if it has one, else `map`. */
const struct item *item_near(const struct item *map, const char *name);
