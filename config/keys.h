/* The table of keys. Reading, printing, comparing, the schema and the reference all walk it. */
#pragma once

#include "config/document.h"
#include "config/duration.h"
#include "config/settings.h"

#include <stdio.h>

struct key;
struct reader;

struct value_type {
    const char *name;   /* in the reference */
    const char *schema; /* JSON; the bounds, choices and keys come from the table */
    /* Reports what is wrong, and then leaves the field as it was. `item` is never ITEM_NULL. */
    bool (*read)(struct reader *reader, const struct key *key, const struct item *item, void *field);
    /* As YAML. NULL for a type that is never printed. */
    void (*write)(FILE *out, const struct key *key, const void *field);
    bool is_text; /* the field is a string, "" until it is set */
};

enum key_flag {
    KEY_SHARED = 1,   /* part of the cluster_config */
    KEY_REQUIRED = 2, /* wherever its section appears */
    KEY_VERBATIM = 4, /* spaces around it count */
};

#define FOR_DRIVER(kind) (1U << (kind))

struct key {
    const char *name;
    const struct value_type *type;
    size_t offset; /* in its section's struct */
    unsigned flags;
    unsigned drivers; /* 0: all */
    int64_t low;
    int64_t high;
    const char *const *choices; /* in the order of the field's enum, then NULL */
    const struct section *section;
    const char *fallback; /* the default in words, where the field's first value does not tell it */
    const char *help;
};

struct section {
    size_t count;
    const struct key *keys;
};

extern const struct section top_section, shard_section, member_section;
extern const char *const driver_names[];

extern const struct value_type text_type, name_type, path_type, texts_type, flag_type, choice_type,
    count_type, real_type, duration_type, address_type, bus_type, bind_type, grpc_type, seeds_type,
    command_type, slots_type, voters_type, shard_voters_type, tags_type, section_type, tls_type, shards_type,
    members_type;

#define LIST_SCHEMA \
    "{\"type\": [\"array\", \"string\", \"integer\"], \"items\": {\"type\": [\"string\", \"number\"]}}"

enum {
    SECTION_KEYS_MAX = 32
};

/* As YAML; "" for a type that is never printed. */
const char *key_value_text(const struct key *key, const void *object, struct arena *arena);
void write_name(FILE *out, const char *name);

/* Every default. */
void settings_init(struct settings *settings);
void shard_settings_init(struct shard_settings *shard, const char *name);
void member_settings_init(struct member_settings *member, const char *name);
