#include "core/node.h"

#include "core/base/memory.h"
#include "core/node_state.h"

#include <stdlib.h>
#include <string.h>

#define GOSSIP_KEY_PREFIX "gossip/"

/* One rule can enable another, as a commit does an order. What is left after this waits for the next step. */
enum {
    PASSES_MAX = 8
};

struct node *node_new(const struct node_setup *setup)
{
    struct node *node = memory_new(1, sizeof *node);
    node->step = (struct step){.rng = {setup->random_seed}, .sink = setup->sink};
    elections_init(&node->elections, setup, &node->step);
    node->membership =
        membership_new(setup, &node->step, &node->elections.config, elections_listener(&node->elections));
    node->elections.context.membership = node->membership;
    node->calls.elections = &node->elections;
    return node;
}

void node_free(struct node *node)
{
    if (!node)
        return;
    calls_fini(&node->calls);
    membership_free(node->membership);
    elections_fini(&node->elections);
    arena_fini(&node->step.scratch);
    free(node);
}

bool node_restore(struct node *node, const char *key, struct bytes value, struct error *error)
{
    bool restored = strncmp(key, GOSSIP_KEY_PREFIX, strlen(GOSSIP_KEY_PREFIX)) == 0
                        ? membership_restore(node->membership, key, value, error)
                        : elections_restore(&node->elections, key, value, error);
    arena_reset(&node->step.scratch);
    return restored;
}

static void receive(struct node *node, const struct sender *from, const bus_message *message)
{
    if (!membership_admit(node->membership, from))
        return;
    switch (message->body_case) {
    case HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP:
        membership_receive(node->membership, from, message->gossip);
        break;
    case HEARSAY__BUS__V1__MESSAGE__BODY_ELECTION:
        elections_receive(&node->elections, from, message->election);
        break;
    case HEARSAY__BUS__V1__MESSAGE__BODY_CALL:
        calls_receive_call(&node->calls, from->id, message->call);
        break;
    case HEARSAY__BUS__V1__MESSAGE__BODY_REPLY:
        calls_receive_reply(&node->calls, message->reply);
        break;
    default:
        break;
    }
}

static void handle(struct node *node, const struct node_event *event)
{
    switch (event->kind) {
    case EVENT_START:
        membership_start(node->membership);
        elections_start(&node->elections);
        break;
    case EVENT_TIMER:
        break;
    case EVENT_MESSAGE:
        receive(node, &event->message.from, event->message.body);
        break;
    case EVENT_LINK_REFUSED:
        membership_link_refused(node->membership, event->refused);
        break;
    case EVENT_OBSERVATION:
        elections_observe(&node->elections, event->observation);
        break;
    case EVENT_PERSISTED:
        elections_written(&node->elections, event->persisted.sequence, event->persisted.error);
        break;
    case EVENT_COMMAND:
        calls_command(&node->calls, event->command);
        break;
    case EVENT_PROFILE:
        membership_set_profile(node->membership, event->profile);
        elections_wake_all(&node->elections);
        break;
    }
}

void node_step(struct node *node, instant_ms now, const struct node_event *event)
{
    node->step.now = now;
    membership_begin_step(node->membership);
    handle(node, event);
    for (int pass = 0; pass < PASSES_MAX; pass++) {
        elections_advance(&node->elections);
        calls_advance(&node->calls);
        if (elections_deadline(&node->elections) > now && calls_deadline(&node->calls) > now)
            break;
    }
    membership_end_step(node->membership);
    arena_reset(&node->step.scratch);
}

instant_ms node_deadline(const struct node *node)
{
    return sooner(membership_deadline(node->membership),
                  sooner(elections_deadline(&node->elections), calls_deadline(&node->calls)));
}
