#include "client/cli/commands.h"
#include "client/cli/remote.h"
#include "client/cli/table.h"
#include "client/lib/fields.h"

#include <string.h>

static char *describe_tags(struct arena *arena, const Hearsay__V1__Member *member)
{
    char **pairs = arena_new(arena, member->n_tags, sizeof *pairs);
    for (size_t i = 0; i < member->n_tags; i++)
        pairs[i] = format_text(arena, "%s=%s", member->tags[i]->key, member->tags[i]->value);
    return join_texts(arena, pairs, member->n_tags);
}

static enum style style_of(const Hearsay__V1__Member *member)
{
    if (member->health == HEARSAY__V1__HEALTH__HEALTH_FAIL)
        return STYLE_BAD;
    return member->health == HEARSAY__V1__HEALTH__HEALTH_PFAIL ? STYLE_WARNING : STYLE_PLAIN;
}

static void print_members(Hearsay__V1__Member *const *members, size_t count)
{
    struct table table = {};
    struct arena *arena = &table.arena;
    table_add(&table, STYLE_HEADING, "NAME", "HEALTH", "STATUS", "BUS", "VOTER", "SHARD", "SERVICE", "ZONE",
              "RACK", "TAGS", nullptr);
    for (size_t i = 0; i < count; i++) {
        const Hearsay__V1__Member *member = members[i];
        table_add(&table, style_of(member), member->name,
                  enum_words(arena, &hearsay__v1__health__descriptor, (int)member->health),
                  enum_words(arena, &hearsay__v1__member_status__descriptor, (int)member->status),
                  member->bus_address, member->voter ? "yes" : "no", member->shard, member->service_address,
                  member->zone, member->rack, describe_tags(arena, member), nullptr);
    }
    table_print(&table);
}

static void show_members(struct invocation *, const void *reply)
{
    const Hearsay__V1__ListMembersResponse *list = reply;
    print_members(list->members, list->n_members);
    if (list->n_members == 0)
        print_note("No member matches.");
}

static void show_changes(struct invocation *, const void *reply)
{
    const Hearsay__V1__WatchMembersResponse *changes = reply;
    print_members(changes->members, changes->n_members);
    for (size_t i = 0; i < changes->n_removed; i++)
        print_line("%s is no longer listed", changes->removed[i]);
}

static bool read_health(struct invocation *invocation, Hearsay__V1__MemberFilter *filter)
{
    const ProtobufCEnumDescriptor *type = &hearsay__v1__health__descriptor;
    char **names = option_list(invocation, "health", &filter->n_health);
    filter->health = arena_new(&invocation->arena, filter->n_health, sizeof *filter->health);
    for (size_t i = 0; i < filter->n_health; i++) {
        for (unsigned j = 1; j < type->n_values; j++)
            if (strcasecmp(names[i], enum_words(&invocation->arena, type, type->values[j].value)) == 0)
                filter->health[i] = (Hearsay__V1__Health)type->values[j].value;
        if (!filter->health[i]) {
            usage_error(invocation, "--health needs alive, pfail or fail, not \"%s\"", names[i]);
            return false;
        }
    }
    return true;
}

/* Each KEY=VALUE as an entry of a map. A KEY alone has an empty value. */
static void *map_of(struct arena *arena, const ProtobufCMessageDescriptor *type, char **pairs, size_t count)
{
    void **entries = arena_new(arena, count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        char *value = arena_text(arena, pairs[i]);
        entries[i] = arena_message(arena, type);
        *(char **)message_field(entries[i], "key") = strsep(&value, "=");
        *(char **)message_field(entries[i], "value") = value ? value : "";
    }
    return entries;
}

int command_members(struct invocation *invocation)
{
    Hearsay__V1__MemberFilter filter = HEARSAY__V1__MEMBER_FILTER__INIT;
    if (!read_health(invocation, &filter))
        return EXIT_USAGE;
    filter.shard = option_field(invocation, "shard");
    char **tags = option_list(invocation, "tag", &filter.n_tags);
    filter.tags =
        map_of(&invocation->arena, &hearsay__v1__member_filter__tags_entry__descriptor, tags, filter.n_tags);

    if (option_text(invocation, "follow")) {
        Hearsay__V1__WatchMembersRequest request = HEARSAY__V1__WATCH_MEMBERS_REQUEST__INIT;
        request.filter = &filter;
        return remote_follow(invocation, &request.base, show_changes);
    }
    Hearsay__V1__ListMembersRequest request = HEARSAY__V1__LIST_MEMBERS_REQUEST__INIT;
    request.filter = &filter;
    return remote_show(invocation, &request.base, show_members);
}

static int change_own_member(struct invocation *invocation, const ProtobufCMessage *request)
{
    int status = remote_require_one_address(invocation);
    return status == EXIT_DONE ? remote_show(invocation, request, show_message) : status;
}

int command_join(struct invocation *invocation)
{
    Hearsay__V1__JoinRequest request = HEARSAY__V1__JOIN_REQUEST__INIT;
    request.address = argument(invocation, 0);
    return change_own_member(invocation, &request.base);
}

int command_leave(struct invocation *invocation)
{
    Hearsay__V1__LeaveRequest request = HEARSAY__V1__LEAVE_REQUEST__INIT;
    return change_own_member(invocation, &request.base);
}

int command_forget(struct invocation *invocation)
{
    Hearsay__V1__ForgetRequest request = HEARSAY__V1__FORGET_REQUEST__INIT;
    request.name = argument(invocation, 0);
    return remote_show(invocation, &request.base, show_message);
}

int command_tag(struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (!strchr(invocation->arguments[i], '='))
            return usage_error(invocation, "\"%s\" is not KEY=VALUE", invocation->arguments[i]);
    Hearsay__V1__SetTagsRequest request = HEARSAY__V1__SET_TAGS_REQUEST__INIT;
    request.name = option_field(invocation, "member");
    request.remove = option_list(invocation, "remove", &request.n_remove);
    request.n_tags = invocation->argument_count;
    request.tags = map_of(&invocation->arena, &hearsay__v1__set_tags_request__tags_entry__descriptor,
                          invocation->arguments, request.n_tags);
    if (request.n_tags + request.n_remove == 0)
        return usage_error(invocation, "tag needs KEY=VALUE or --remove KEY");
    return *request.name ? remote_show(invocation, &request.base, show_message)
                         : change_own_member(invocation, &request.base);
}
