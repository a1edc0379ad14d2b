#include "drivers/exec/hooks.h"

#include "config/settings.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

const char *const hook_names[HOOK_COUNT] = {"observe", "promote", "follow", "fence"};

static const char *const role_names[] = {
    [ROLE_UNTOUCHED] = "",  [ROLE_DETACHED] = "detached", [ROLE_REPLICA] = "replica",
    [ROLE_DONOR] = "donor", [ROLE_QUIESCED] = "quiesced", [ROLE_PRIMARY] = "primary",
};

static const char **copy_command(struct arena *arena, const struct text_list *command)
{
    if (command->count == 0)
        return nullptr;
    const char **copy = arena_new(arena, command->count + 1, sizeof *copy);
    for (size_t i = 0; i < command->count; i++)
        copy[i] = arena_text(arena, command->items[i]);
    return copy;
}

void hooks_configure(struct hooks *hooks, const struct settings *settings, duration_ms service_timeout_ms)
{
    const struct hook_settings *given = &settings->shard->hooks;
    const struct profile *self = &settings->self->profile;
    struct arena *arena = &hooks->arena;
    arena_reset(arena);
    hooks->commands[HOOK_OBSERVE] = copy_command(arena, &given->observe);
    hooks->commands[HOOK_PROMOTE] = copy_command(arena, &given->promote);
    hooks->commands[HOOK_FOLLOW] = copy_command(arena, &given->follow);
    hooks->commands[HOOK_FENCE] = copy_command(arena, &given->fence);
    hooks->directory = arena_text(arena, settings->directory);
    hooks->timeout_ms = given->timeout_ms ? given->timeout_ms : service_timeout_ms;
    hooks->cluster = arena_text(arena, settings->cluster);
    hooks->shard = arena_text(arena, self->shard);
    hooks->member = arena_text(arena, self->name);
    hooks->service = arena_text(arena, self->service);
}

void hooks_fini(struct hooks *hooks)
{
    arena_fini(&hooks->arena);
}

const char **hooks_environment(const struct hooks *hooks, const struct order *order, struct arena *arena)
{
    char epoch[NAME_SIZE], acks[NAME_SIZE];
    char names[SHARD_MEMBERS_MAX * NAME_SIZE] = "", addresses[SHARD_MEMBERS_MAX * ADDRESS_SIZE] = "";
    text_format(epoch, sizeof epoch, "%" PRIu64, order->epoch);
    text_format(acks, sizeof acks, "%" PRIu32, order->guard.acks);
    for (size_t i = 0; i < order->guard.count; i++) {
        text_append(names, sizeof names, "%s%s", i ? " " : "", order->guard.replicas[i].name);
        text_append(addresses, sizeof addresses, "%s%s", i ? " " : "", order->guard.replicas[i].address);
    }
    const char *const variables[][2] = {
        {"CLUSTER", hooks->cluster},
        {"SHARD", hooks->shard},
        {"MEMBER", hooks->member},
        {"SERVICE", hooks->service},
        {"ROLE", role_names[order->role]},
        {"EPOCH", epoch},
        {"PRIMARY", order->upstream.name},
        {"PRIMARY_ADDRESS", order->upstream.address},
        {"REPLICAS", names},
        {"REPLICA_ADDRESSES", addresses},
        {"ACKS", acks},
    };
    const char **environment = arena_new(arena, COUNT_OF(variables) + 1, sizeof *environment);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        char entry[NAME_SIZE + sizeof addresses];
        text_format(entry, sizeof entry, "HEARSAY_%s=%s", variables[i][0], variables[i][1]);
        environment[i] = arena_text(arena, entry);
    }
    return environment;
}

uint64_t hooks_fingerprint(const struct hooks *hooks, const struct order *order)
{
    struct arena arena = {};
    uint64_t hash = XXH3_64bits_withSeed(&order->run_id, sizeof order->run_id, order->upstream.run_id);
    for (const char **entry = hooks_environment(hooks, order, &arena); *entry; entry++)
        hash = XXH3_64bits_withSeed(*entry, strlen(*entry), hash);
    arena_fini(&arena);
    return hash | 1;
}
