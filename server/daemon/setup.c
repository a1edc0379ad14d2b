#include "daemon/setup.h"

#include "config/describe.h"
#include "core/base/memory.h"
#include "core/view.h"
#include "hub/random.h"
#include "store/store.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert(sizeof(((struct keyring *)0)->keys) == sizeof(((struct identity *)0)->keys),
              "the bus takes every key that a file may hold");

struct node *setup_node(const struct settings *settings, const struct store *store, double load,
                        struct effect_sink sink)
{
    struct listed_member *listed = memory_new(settings->member_count, sizeof *listed);
    struct node_setup setup = {
        .id = store_id(store),
        .generation = store_generation(store),
        .random_seed = random_id(),
        .profile = settings->self->profile,
        .config = &settings->config,
        .listed = listed,
        .seed_count = settings->seeds.count,
        .seeds = settings->seeds.items,
        .sink = sink,
    };
    setup.profile.load = load;
    for (size_t i = 0; i < settings->member_count; i++) {
        const struct profile *other = &settings->members[i].profile;
        if (&settings->members[i] != settings->self)
            listed[setup.listed_count++] = (struct listed_member){other->name, other->bus, other->shard};
    }
    struct node *node = node_new(&setup);
    free(listed);
    return node;
}

struct identity setup_identity(const struct settings *settings, const struct store *store)
{
    /* A cluster on loopback may have no key. It then uses one of zeros, and frames look as they always do. */
    struct identity self = {.id = store_id(store), .generation = store_generation(store), .key_count = 1};
    text_copy(self.cluster, sizeof self.cluster, settings->cluster);
    text_copy(self.address, sizeof self.address, settings->self->profile.bus);
    if (settings->keys.count > 0) {
        self.key_count = settings->keys.count;
        memcpy(self.keys, settings->keys.keys, self.key_count * sizeof *self.keys);
    }
    return self;
}

static const char *or_nothing(const char *value)
{
    return value[0] ? value : "nothing";
}

bool setup_drift(const struct settings *settings, const struct node *node, char text[TEXT_SIZE])
{
    struct cluster_view cluster;
    view_cluster(node, &cluster);
    /* A newcomer's file names no voters, and does not claim to describe the cluster. */
    if (cluster.config_version == 0 || settings->config.voters.count == 0)
        return false;
    struct arena arena = {};
    struct config_changes changes = config_compare(view_config(node), &settings->config, &arena);
    if (changes.count > 0) {
        const struct config_change *first = &changes.items[0];
        text_format(
            text, TEXT_SIZE,
            "%s differs from the committed configuration, which rules: it has %.60s for %s, not %.60s",
            settings->path, or_nothing(first->after), first->path, or_nothing(first->before));
        if (changes.count > 1)
            text_append(text, TEXT_SIZE, " (and %zu more)", changes.count - 1);
        text_append(text, TEXT_SIZE, ". See `hearsay config diff`, then apply or edit the file");
    }
    arena_fini(&arena);
    return changes.count > 0;
}

/* "" unless both files name a driver. */
static const char *driver_of(const struct settings *settings, const struct settings *other)
{
    bool named = settings->shard && other->shard && !settings->shard->undeclared && !other->shard->undeclared;
    return named ? driver_kind_name(settings->shard->config.driver) : "";
}

bool setup_can_reload(const struct settings *running, const struct settings *fresh, struct error *error)
{
    const struct {
        const char *key, *before, *after;
    } fixed[] = {
        {"cluster", running->cluster, fresh->cluster},
        {"data_dir", running->self->data_dir, fresh->self->data_dir},
        {"bus", running->self->profile.bus, fresh->self->profile.bus},
        {"bind", running->self->bind, fresh->self->bind},
        {"shard", running->self->profile.shard, fresh->self->profile.shard},
        {"driver", driver_of(running, fresh), driver_of(fresh, running)},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (strcmp(fixed[i].before, fixed[i].after) != 0)
            return error_set(error, "a change of `%s` needs a restart", fixed[i].key);
    return true;
}
