/* One pass from a document to settings. It goes on after an error, so that all are reported at once. */
#pragma once

#include "config/guess.h"
#include "config/keys.h"

/* An entry of a mapping whose keys the user chooses. */
struct named_item {
    const char *name;
    const struct item *key;
    const struct item *value;
};

struct reader {
    struct report report;
    struct settings *settings;
    bool from_file;  /* else it touches no file and no environment */
    size_t expanded; /* bytes taken from the environment */
    struct arena scratch;
    const struct item *root;
    struct named_item *members; /* where each of the settings' members and shards came from */
    struct named_item *shards;
};

/* `owner` is where to report a missing key. */
void read_section(struct reader *reader, const struct section *section, const struct item *map,
                  const struct item *owner, void *object);
/* A scalar with its variables filled in and without the spaces around it, in the settings' arena. NULL if
 * it is wrong, or must stay unknown. */
char *read_scalar(struct reader *reader, const struct key *key, const struct item *item);
/* "node_timeout: "soon" is not ...". Returns false. */
[[gnu::format(printf, 5, 6)]]
bool reject(struct reader *reader, const struct key *key, const struct item *item, const char *text,
            const char *format, ...);
/* Calls `take` for each word of a list, or of one scalar with commas. */
bool read_each(struct reader *reader, const struct key *key, const struct item *item,
               bool (*take)(struct reader *, const struct key *, const struct item *, char *word,
                            void *field),
               void *field);
/* In order of name, without those that are wrong or repeated. */
struct named_item *read_named(struct reader *reader, const struct key *key, const struct item *map,
                              bool (*check)(const char *name, struct error *), size_t *count);
void text_list_add(struct text_list *list, const char *text, struct arena *arena);
/* Relative to the file. */
const char *resolve_path(struct reader *reader, const char *path);
/* The index of `text` among the key's choices, or -1. */
int find_choice(const struct key *key, const char *text);

/* What no single key shows: rules.c, clashes.c and advice.c. */
void check_rules(struct reader *reader);
void check_clashes(struct reader *reader);
void give_advice(struct reader *reader);
bool has_seeds(const struct reader *reader);
/* Where a member's key is, or else the member. */
const struct item *member_item(const struct reader *reader, const struct member_settings *member,
                               const char *key);
/* NULL if the file has none. */
struct member_settings *find_member(const struct settings *settings, const char *name);
const struct shard_settings *find_shard(const struct settings *settings, const char *name);
