#include "core/election/elections.h"

#include "core/base/memory.h"
#include "core/election/config_group.h"
#include "core/election/durable.h"
#include "core/election/notice.h"
#include "core/election/orders.h"
#include "core/election/rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG_KEY "config"

/* Shards that the configuration has dropped keep their epochs, in case it lists them again. */
enum {
    GROUPS_MAX = 4 * SHARDS_MAX
};

/* Where the group is, or would go. */
static size_t index_of(const struct elections *elections, const char *name)
{
    size_t low = 0;
    size_t high = elections->group_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(elections->groups[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct group *find(const struct elections *elections, const char *name)
{
    size_t index = index_of(elections, name);
    bool found = index < elections->group_count && strcmp(elections->groups[index]->name, name) == 0;
    return found ? elections->groups[index] : nullptr;
}

static struct group *find_or_add(struct elections *elections, const char *name)
{
    struct group *group = find(elections, name);
    if (group)
        return group;
    size_t index = index_of(elections, name);
    size_t count = ++elections->group_count;
    elections->groups = memory_resize(elections->groups, count, sizeof(struct group *));
    memmove(&elections->groups[index + 1], &elections->groups[index],
            (count - 1 - index) * sizeof(struct group *));
    return elections->groups[index] = group_new(&elections->context, name);
}

struct group *elections_group(const struct elections *elections, const char *name)
{
    struct group *group = find(elections, name);
    return group && group_live(group) ? group : nullptr;
}

struct group *elections_own_shard(const struct elections *elections)
{
    const char *name = membership_self(elections->context.membership)->profile.shard;
    return name[0] ? find(elections, name) : nullptr;
}

void elections_wake_all(struct elections *elections)
{
    elections->context.roster_revision++;
    for (size_t i = 0; i < elections->group_count; i++)
        group_wake(elections->groups[i], elections->context.step->now);
}

static void bind_shards(struct elections *elections)
{
    for (size_t i = 0; i < elections->group_count; i++)
        elections->groups[i]->shard = nullptr;
    for (size_t i = 0; i < elections->config.shard_count; i++) {
        struct group *group = find_or_add(elections, elections->config.shards[i].name);
        group->shard = &elections->config.shards[i];
        group->view_revision++;
    }
    elections_wake_all(elections);
}

void elections_init(struct elections *elections, const struct node_setup *setup, struct step *step)
{
    *elections = (struct elections){.context = {.step = step,
                                                .config = &elections->config,
                                                .self = setup->id,
                                                .generation = setup->generation,
                                                .may_found_cluster = setup->seed_count == 0}};
    struct election_context *context = &elections->context;
    cluster_config_copy(&elections->config, setup->config);
    context->listed = memory_new(setup->listed_count, sizeof *context->listed);
    for (size_t i = 0; i < setup->listed_count; i++)
        if (setup->listed[i].shard[0] && strcmp(setup->listed[i].shard, setup->profile.shard) == 0)
            text_copy(context->listed[context->listed_count++], NAME_SIZE, setup->listed[i].name);
    elections->config_group = find_or_add(elections, "");
    if (setup->profile.shard[0])
        find_or_add(elections, setup->profile.shard);
    bind_shards(elections);
}

void elections_fini(struct elections *elections)
{
    for (size_t i = 0; i < elections->group_count; i++)
        group_free(elections->groups[i]);
    free(elections->groups);
    free(elections->context.listed);
    free((void *)elections->context.committed_config.data);
    cluster_config_fini(&elections->config);
}

/* Puts it in force, and leaves the one that was in `replaced`. */
static bool adopt_config(struct elections *elections, struct bytes packed,
                         const versioned_config_message *message, struct cluster_config *replaced,
                         struct error *error)
{
    struct cluster_config config;
    if (!cluster_config_decode(&config, message->config, error))
        return false;
    *replaced = elections->config;
    elections->config = config;
    elections->context.config_version = message->version;
    bytes_replace(&elections->context.committed_config, packed);
    bind_shards(elections);
    return true;
}

static void learn_config(struct elections *elections)
{
    struct election_context *context = &elections->context;
    const struct group *group = elections->config_group;
    if (stamp_equal(group->committed.stamp, elections->config_stamp))
        return;
    elections->config_stamp = group->committed.stamp;
    const versioned_config_message *message = config_group_unpack(context, group->committed_payload);
    if (!message || message->version <= context->config_version)
        return;
    struct cluster_config replaced;
    struct error error;
    struct journal_entry entry = {.kind = JOURNAL_CONFIG_CHANGED};
    if (!adopt_config(elections, group->committed_payload, message, &replaced, &error)) {
        step_journal(context->step, entry, "version %" PRIu64 " of the configuration cannot be used here: %s",
                     message->version, error.text);
        return;
    }
    step_persist(context->step, CONFIG_KEY, &message->base);
    membership_reconfigure(context->membership);
    step_journal(context->step, entry, "version %" PRIu64 " of the configuration is in force",
                 message->version);
    step_change(context->step, CHANGE_CONFIG, "");
    for (size_t i = 0; i < replaced.shard_count; i++)
        if (!cluster_config_shard(&elections->config, replaced.shards[i].name))
            step_change(context->step, CHANGE_SHARD, replaced.shards[i].name);
    cluster_config_fini(&replaced);
}

static bool restore_config(struct elections *elections, struct bytes value, struct error *error)
{
    const versioned_config_message *message = config_group_unpack(&elections->context, value);
    struct cluster_config replaced;
    if (!message)
        return error_set(error, "the stored configuration is damaged");
    if (!adopt_config(elections, value, message, &replaced, error))
        return error_wrap(error, "the stored configuration");
    cluster_config_fini(&replaced);
    return true;
}

bool elections_restore(struct elections *elections, const char *key, struct bytes value, struct error *error)
{
    size_t prefix = strlen(GROUP_KEY_PREFIX);
    if (strcmp(key, CONFIG_KEY) == 0)
        return restore_config(elections, value, error);
    if (strncmp(key, GROUP_KEY_PREFIX, prefix) == 0 && strlen(key + prefix) < NAME_SIZE)
        return durable_restore(find_or_add(elections, key + prefix), value, error);
    return error_set(error, "the stored key \"%s\" is unknown to this release", key);
}

void elections_start(struct elections *elections)
{
    elections->started = true;
    for (size_t i = 0; i < elections->group_count; i++)
        group_start(elections->groups[i]);
}

static void member_changed(void *context, member_id id)
{
    struct elections *elections = context;
    const struct member *member = membership_find(elections->context.membership, id);
    struct group *own = elections_own_shard(elections);
    struct group *its = member && member->profile.shard[0] ? find(elections, member->profile.shard) : nullptr;
    if (!elections->started)
        return;
    elections->context.roster_revision++;
    for (size_t i = 0; i < elections->group_count; i++)
        group_member_changed(elections->groups[i], id);
    group_wake(elections->config_group, elections->context.step->now);
    if (own)
        group_wake(own, elections->context.step->now);
    if (its) {
        its->view_revision++;
        group_wake(its, elections->context.step->now);
    }
}

static void notice_changed(void *context, member_id id, enum notice_key key, struct bytes value)
{
    struct elections *elections = context;
    const notice_message *notice = arena_unpack(
        &elections->context.step->scratch, &hearsay__bus__v1__notice__descriptor, value, WIRE_UNPACK_LIMIT);
    struct error error;
    struct group *group = nullptr;
    if (notice && value.size > 0 && key == NOTICE_CONFIG)
        group = elections->config_group;
    else if (notice && key == NOTICE_SHARD && shard_name_check(notice->group, &error))
        group = elections->group_count < GROUPS_MAX ? find_or_add(elections, notice->group)
                                                    : find(elections, notice->group);
    for (size_t i = 0; i < elections->group_count; i++)
        if (elections->groups[i] != group && group_is_config(elections->groups[i]) == (key == NOTICE_CONFIG))
            notice_forget(elections->groups[i], id);
    if (group)
        notice_receive(group, id, notice);
}

struct membership_listener elections_listener(struct elections *elections)
{
    return (struct membership_listener){member_changed, notice_changed, elections};
}

void elections_receive(struct elections *elections, const struct sender *from,
                       const election_message *message)
{
    struct group *group = elections_group(elections, message->group);
    if (group)
        group_receive(group, from, message);
}

void elections_observe(struct elections *elections, const struct observation *observation)
{
    struct group *group = elections_own_shard(elections);
    if (group)
        orders_observe(group, observation);
}

void elections_written(struct elections *elections, uint64_t sequence, const char *error)
{
    for (size_t i = 0; i < elections->group_count; i++)
        durable_written(elections->groups[i], sequence, error);
}

static void update_allies(struct elections *elections)
{
    const struct group *own = elections_own_shard(elections);
    struct id_set allies;
    allies.count = 0;
    for (size_t i = 0; own && i < own->peer_count; i++)
        id_set_add(&allies, own->peers[i].id);
    if (id_set_equal(&allies, &elections->allies))
        return;
    elections->allies = allies;
    membership_set_allies(elections->context.membership, allies.ids, allies.count);
}

static void update_primaries(struct elections *elections)
{
    const struct group *own = elections_own_shard(elections);
    if (!own || !own->shard || own->shard->voter_mode != VOTERS_PRIMARIES)
        return;
    /* One place stays free, so that a voter can be added before another is removed. */
    struct id_set primaries = {};
    for (size_t i = 0; i < elections->group_count && primaries.count < VOTERS_MAX - 1; i++) {
        const struct group *group = elections->groups[i];
        if (group->shard && group->committed.primary != NOBODY)
            id_set_add(&primaries, group->committed.primary);
    }
    if (!id_set_equal(&primaries, &elections->context.shard_primaries)) {
        elections->context.shard_primaries = primaries;
        elections_wake_all(elections);
    }
}

void elections_advance(struct elections *elections)
{
    bool advanced = false;
    bool committed = false;
    for (size_t i = 0; i < elections->group_count; i++) {
        struct group *group = elections->groups[i];
        if (group->due > elections->context.step->now)
            continue;
        group_advance(group);
        advanced = true;
        committed = committed || group->committed.primary != group->counted_primary;
        group->counted_primary = group->committed.primary;
    }
    if (!advanced)
        return;
    learn_config(elections);
    update_allies(elections);
    if (committed || elections->primaries_version != elections->context.config_version)
        update_primaries(elections);
    elections->primaries_version = elections->context.config_version;
}

instant_ms elections_deadline(const struct elections *elections)
{
    instant_ms deadline = NEVER;
    for (size_t i = 0; i < elections->group_count; i++)
        deadline = sooner(deadline, elections->groups[i]->due);
    return deadline;
}
