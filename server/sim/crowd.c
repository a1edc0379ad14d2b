#include "sim/crowd.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

static void set_up(void *context, size_t host, struct node_setup *setup)
{
    struct crowd *crowd = context;
    const struct crowd_host *own = &crowd->hosts[host];
    setup->profile =
        (struct profile){own->name, own->address, "", "", "", "", "", "", "", .priority = PRIORITY_DEFAULT};
    setup->config = &crowd->config;
    /* A voter's file lists the voters; any other's lists the first of them. */
    if (host < CROWD_VOTERS) {
        setup->listed = crowd->voters;
        setup->listed_count = CROWD_VOTERS;
    } else if (!own->uncharted) {
        setup->listed = crowd->voters;
        setup->listed_count = 1;
    }
}

static bool is_rumour(const bus_message *message)
{
    return message && message->body_case == HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP &&
           message->gossip->kind_case == HEARSAY__BUS__V1__GOSSIP__KIND_RUMOUR;
}

static struct fate carry(void *context, size_t from, size_t to, const bus_message *message)
{
    struct crowd *crowd = context;
    const struct weather *weather = &crowd->weather;
    struct rng *rng = world_rng(crowd->world);
    if (crowd->hosts[from].side != crowd->hosts[to].side || (crowd->rumours_lost && is_rumour(message)) ||
        rng_chance(rng, weather->loss))
        return (struct fate){};
    world_us delay = weather->latency;
    if (weather->drift > 0) {
        double swell = pow(sin(M_PI * (double)world_now(crowd->world) / CROWD_DRIFT_PERIOD), 4);
        delay += (world_us)(-log(1 - rng_unit(rng)) * swell * (double)weather->drift);
    }
    return (struct fate){1, {delay}};
}

static void note_effect(void *context, size_t host, const struct effect *effect)
{
    struct crowd *crowd = context;
    struct crowd_host *own = &crowd->hosts[host];
    if (effect->kind == EFFECT_JOURNAL)
        own->journaled[effect->journal->kind]++;
    if (effect->kind == EFFECT_OUTCOME) {
        own->answers++;
        own->answer_code = effect->outcome->code;
        text_copy(own->answer_text, sizeof own->answer_text, effect->outcome->text);
    }
    if (crowd->observe)
        crowd->observe(crowd, host, effect);
}

struct crowd *crowd_new(size_t size, uint64_t seed)
{
    struct crowd *crowd = memory_new(1, sizeof *crowd);
    struct world_hooks hooks = {.setup = set_up, .carry = carry, .effect = note_effect, .context = crowd};
    crowd->world = world_new(size, seed, hooks);
    crowd->weather.latency = WORLD_MS / 4;
    crowd->size = size;
    crowd->hosts = memory_new(size, sizeof *crowd->hosts);
    cluster_config_init(&crowd->config);
    for (size_t i = 0; i < size; i++) {
        struct crowd_host *host = &crowd->hosts[i];
        text_format(host->name, sizeof host->name, "m%zu", i);
        text_format(host->address, sizeof host->address, "10.0.%zu.%zu:7400", i / 256, i % 256);
        if (i < CROWD_VOTERS) {
            name_list_add(&crowd->config.voters, host->name);
            crowd->voters[i] = (struct listed_member){host->name, host->address, ""};
        }
    }
    return crowd;
}

void crowd_free(struct crowd *crowd)
{
    world_free(crowd->world);
    cluster_config_fini(&crowd->config);
    free(crowd->hosts);
    free(crowd);
}

void crowd_command(struct crowd *crowd, size_t host, struct command command)
{
    command.id = ++crowd->last_command;
    world_feed(crowd->world, host, &(struct node_event){EVENT_COMMAND, .command = &command});
}

void crowd_mark(struct crowd *crowd, size_t host)
{
    char value[NAME_SIZE];
    text_format(value, sizeof value, "%llu", (unsigned long long)crowd->last_command);
    crowd_command(crowd, host,
                  (struct command){COMMAND_SET_TAGS, .tag_count = 1, .tags = &(struct tag){"mark", value}});
}

const struct member *crowd_view(const struct crowd *crowd, size_t viewer, size_t subject)
{
    const struct member *member =
        view_member_named(world_node(crowd->world, viewer), crowd->hosts[subject].name);
    return member && member->id == world_id(crowd->world, subject) ? member : nullptr;
}

bool crowd_sees_alive(const struct crowd *crowd, size_t viewer, size_t subject)
{
    const struct member *member = crowd_view(crowd, viewer, subject);
    return member && member->health == HEALTH_ALIVE;
}

bool crowd_sees_failed(const struct crowd *crowd, size_t viewer, size_t subject)
{
    const struct member *member = crowd_view(crowd, viewer, subject);
    return member && member->health == HEALTH_FAIL;
}

bool crowd_sees_latest(const struct crowd *crowd, size_t viewer, size_t subject)
{
    const struct member *member = crowd_view(crowd, viewer, subject);
    const struct member *truth = view_self(world_node(crowd->world, subject));
    return member && member->generation == truth->generation && member->version == truth->version;
}

static bool running(const struct crowd *crowd, size_t host)
{
    return world_state(crowd->world, host) == HOST_RUNNING;
}

bool crowd_sees_everyone(const struct crowd *crowd, size_t viewer, size_t)
{
    for (size_t host = 0; host < crowd->size; host++)
        if (running(crowd, host) &&
            !(crowd_sees_alive(crowd, viewer, host) && crowd_sees_latest(crowd, viewer, host)))
            return false;
    return true;
}

size_t crowd_count(const struct crowd *crowd, crowd_sight *sight, size_t subject)
{
    size_t count = 0;
    for (size_t viewer = 0; viewer < crowd->size; viewer++)
        count += running(crowd, viewer) && sight(crowd, viewer, subject);
    return count;
}

world_us crowd_await(struct crowd *crowd, crowd_sight *sight, size_t subject, world_us limit)
{
    world_us began = world_now(crowd->world);
    for (size_t viewer = 0; viewer < crowd->size; viewer++) {
        while (running(crowd, viewer) && !sight(crowd, viewer, subject)) {
            world_us waited = world_now(crowd->world) - began;
            if (waited >= limit)
                return -1;
            /* The answer is exact to a part in 500. */
            world_run_for(crowd->world, waited / 500 + 50);
        }
    }
    return world_now(crowd->world) - began;
}
