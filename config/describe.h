/* Configuration as text. Release each result with free(). */
#pragma once

#include "core/cluster_config.h"

/* One setting that differs. Values are YAML; one that is being added or removed has "" on its other side. */
struct config_change {
    const char *path; /* "node_timeout", "shards.cache.slots" */
    const char *before;
    const char *after;
};

struct config_changes {
    size_t count;
    struct config_change *items;
};

/* In `arena`. `paused` is not compared, since no file holds it. */
struct config_changes config_compare(const struct cluster_config *from, const struct cluster_config *to,
                                     struct arena *arena);
/* The same, a line each: "node_timeout: 1s -> 2s". "" if nothing differs. */
char *config_diff(const struct cluster_config *from, const struct cluster_config *to);
/* YAML that the loader reads back as the same configuration. */
char *config_to_yaml(const struct cluster_config *config, const char *cluster);

/* "0-5460,16000", or "" if it lists none. */
char *config_slots_text(const struct shard_config *shard);
/* "redis". A literal. */
const char *driver_kind_name(enum driver_kind driver);

/* The commented file that `hearsay init` writes. It names cluster.key as its key file. */
char *config_template(void);
/* The JSON Schema of the file, for editors. */
char *config_schema(void);
/* Every key with its default and meaning, as Markdown tables. */
char *config_reference(void);
