#include "client/cli/shards.h"

#include "client/cli/commands.h"
#include "client/cli/remote.h"
#include "client/cli/table.h"

#include <inttypes.h>
#include <string.h>

static enum style style_of(const Hearsay__V1__Shard *shard)
{
    if (!*shard->primary)
        return STYLE_BAD;
    return *shard->problem || shard->paused || shard->failures_tolerated == 0 ? STYLE_WARNING : STYLE_PLAIN;
}

static const char *describe_tolerance(struct arena *arena, const Hearsay__V1__Shard *shard)
{
    if (shard->failures_tolerated == 0)
        return "no more failures";
    return format_text(arena, "%u more failure%s", shard->failures_tolerated,
                       plural(shard->failures_tolerated));
}

void print_shards(Hearsay__V1__Shard *const *shards, size_t count)
{
    struct table table = {};
    struct arena *arena = &table.arena;
    table_add(&table, STYLE_HEADING, "SHARD", "STATE", "PRIMARY", "ADDRESS", "EPOCH", "IN SYNC", "CAN TAKE",
              "SLOTS", nullptr);
    for (size_t i = 0; i < count; i++) {
        const Hearsay__V1__Shard *shard = shards[i];
        table_add(&table, style_of(shard), shard->name,
                  shard->paused ? "paused"
                                : enum_words(arena, &hearsay__v1__phase__descriptor, (int)shard->phase),
                  *shard->primary ? shard->primary : "none", shard->primary_address,
                  format_text(arena, "%" PRIu64, shard->epoch),
                  shard->n_in_sync ? join_texts(arena, shard->in_sync, shard->n_in_sync) : "none",
                  describe_tolerance(arena, shard), shard->slots, nullptr);
    }
    table_print(&table);
}

void print_servers(const Hearsay__V1__Shard *shard)
{
    struct table table = {};
    struct arena *arena = &table.arena;
    table_add(&table, STYLE_HEADING, "MEMBER", "SIDECAR", "SERVER", "ADDRESS", "ROLE", "IN SYNC", "LAG",
              "ZONE", nullptr);
    for (size_t i = 0; i < shard->n_members; i++) {
        const Hearsay__V1__ShardMember *member = shard->members[i];
        bool leads = strcmp(member->name, shard->primary) == 0;
        const char *in_sync = member->in_sync ? "yes" : "no";
        const char *lag =
            format_text(arena, "%" PRIu64 " B, %" PRIu64 " ms", member->lag_bytes, member->lag_ms);
        table_add(&table, leads || member->in_sync ? STYLE_PLAIN : STYLE_WARNING, member->name,
                  enum_words(arena, &hearsay__v1__health__descriptor, (int)member->health),
                  enum_words(arena, &hearsay__v1__service_state__descriptor, (int)member->state),
                  member->address,
                  enum_words(arena, &hearsay__v1__service_role__descriptor, (int)member->role),
                  leads ? "" : in_sync, member->lag_known && !leads ? lag : "", member->zone, nullptr);
    }
    table_print(&table);
}

static void print_problems(const Hearsay__V1__Shard *shard)
{
    if (*shard->problem)
        print_styled(STYLE_WARNING, "%s", shard->problem);
    for (size_t i = 0; i < shard->n_members; i++)
        if (*shard->members[i]->problem)
            print_styled(STYLE_WARNING, "%s: %s", shard->members[i]->name, shard->members[i]->problem);
}

static void show_shards(struct invocation *invocation, const void *reply)
{
    const Hearsay__V1__ListShardsResponse *list = reply;
    print_shards(list->shards, list->n_shards);
    if (list->n_shards == 0)
        print_note("The cluster has no shard.");
    for (size_t i = 0; i < list->n_shards && invocation->argument_count > 0; i++) {
        print_gap();
        print_servers(list->shards[i]);
        print_problems(list->shards[i]);
    }
}

static void show_changes(struct invocation *, const void *reply)
{
    const Hearsay__V1__WatchShardsResponse *changes = reply;
    print_shards(changes->shards, changes->n_shards);
    for (size_t i = 0; i < changes->n_removed; i++)
        print_line("%s is no longer configured", changes->removed[i]);
}

int command_shards(struct invocation *invocation)
{
    if (option_text(invocation, "follow")) {
        Hearsay__V1__WatchShardsRequest request = HEARSAY__V1__WATCH_SHARDS_REQUEST__INIT;
        request.n_shards = invocation->argument_count;
        request.shards = invocation->arguments;
        return remote_follow(invocation, &request.base, show_changes);
    }
    Hearsay__V1__ListShardsRequest request = HEARSAY__V1__LIST_SHARDS_REQUEST__INIT;
    request.n_shards = invocation->argument_count;
    request.shards = invocation->arguments;
    return remote_show(invocation, &request.base, show_shards);
}

static void show_location(struct invocation *, const void *reply)
{
    const Hearsay__V1__LocateKeyResponse *location = reply;
    if (!*location->shard)
        print_line("slot %u, in no shard", location->slot);
    else if (!*location->primary)
        print_line("slot %u, shard %s, no primary", location->slot, location->shard);
    else
        print_line("slot %u, shard %s, primary %s%s%s", location->slot, location->shard, location->primary,
                   *location->primary_address ? " at " : "", location->primary_address);
}

int command_locate(struct invocation *invocation)
{
    Hearsay__V1__LocateKeyRequest request = HEARSAY__V1__LOCATE_KEY_REQUEST__INIT;
    char *key = argument(invocation, 0);
    request.key = (ProtobufCBinaryData){strlen(key), (uint8_t *)key};
    return remote_show(invocation, &request.base, show_location);
}

static void show_verdict(struct invocation *, const void *reply)
{
    const Hearsay__V1__CheckWriteResponse *check = reply;
    if (check->safe && check->acks == 0)
        print_line("A write to %s is safe on %s. No replica has to confirm it.", check->shard,
                   check->primary);
    else if (check->safe)
        print_line("A write to %s is safe on %s, once %u replica%s confirmed it.", check->shard,
                   check->primary, check->acks, check->acks == 1 ? " has" : "s have");
    else
        print_line("A write is not safe: %s", check->reason);
}

int command_check_write(struct invocation *invocation)
{
    Hearsay__V1__CheckWriteRequest request = HEARSAY__V1__CHECK_WRITE_REQUEST__INIT;
    if (invocation->argument_count > 0) {
        request.target_case = HEARSAY__V1__CHECK_WRITE_REQUEST__TARGET_SHARD;
        request.shard = argument(invocation, 0);
    }
    void *reply;
    int status = remote_call(invocation, &request.base, &reply);
    if (status != EXIT_DONE)
        return status;
    remote_print(invocation, reply, show_verdict);
    return ((const Hearsay__V1__CheckWriteResponse *)reply)->safe ? EXIT_DONE : EXIT_FAILED;
}
