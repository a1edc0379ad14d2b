/* Copies of the events that wait for a host to be ready. */
#include "core/base/memory.h"
#include "core/gossip/values.h"
#include "sim/machine.h"

#include <stdlib.h>

struct fed_event {
    struct node_event event;
    struct arena arena;
    struct tag *tags;
    struct cluster_config config;
    union {
        struct observation observation;
        struct command command;
        struct profile profile;
    };
};

static const char *copy_text(struct fed_event *fed, const char *text)
{
    return text ? arena_text(&fed->arena, text) : nullptr;
}

static void copy_command(struct fed_event *fed, const struct command *command)
{
    fed->command = *command;
    fed->command.shard = copy_text(fed, command->shard);
    fed->command.member = copy_text(fed, command->member);
    fed->command.address = copy_text(fed, command->address);
    fed->command.tags = fed->tags = tags_copy((struct tag_list){command->tag_count, command->tags});
    if (command->config) {
        cluster_config_copy(&fed->config, command->config);
        fed->command.config = &fed->config;
    }
    fed->event.command = &fed->command;
}

static void copy_profile(struct fed_event *fed, const struct profile *profile)
{
    struct profile *copy = &fed->profile;
    const char **texts[] = {&copy->name,    &copy->bus,  &copy->grpc, &copy->sentinel, &copy->shard,
                            &copy->service, &copy->zone, &copy->rack, &copy->schema};
    *copy = *profile;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = copy_text(fed, *texts[i]);
    copy->tags = fed->tags = tags_copy((struct tag_list){profile->tag_count, profile->tags});
    fed->event.profile = copy;
}

struct node_event *fed_event_new(const struct node_event *event)
{
    struct fed_event *fed = memory_new(1, sizeof *fed);
    fed->event = *event;
    if (event->kind == EVENT_OBSERVATION) {
        fed->observation = *event->observation;
        fed->event.observation = &fed->observation;
    } else if (event->kind == EVENT_COMMAND) {
        copy_command(fed, event->command);
    } else if (event->kind == EVENT_PROFILE) {
        copy_profile(fed, event->profile);
    }
    return &fed->event;
}

void fed_event_free(struct node_event *event)
{
    struct fed_event *fed = (struct fed_event *)event;
    cluster_config_fini(&fed->config);
    arena_fini(&fed->arena);
    free(fed->tags);
    free(fed);
}
