#include "support/trio.h"

#include "config/settings.h"
#include "core/view.h"
#include "support/target.h"

#include <assert.h>

const char *const TRIO_NAMES[TRIO_SIZE] = {"a", "b", "c"};
const char *const TRIO_ADDRESSES[TRIO_SIZE] = {"10.0.0.1:7400", "10.0.0.2:7400", "10.0.0.3:7400"};

static const char CLUSTER[] =
    "cluster: test\nvoters: [a, b, c]\nshards: {jobs: {driver: app, slots: 0-16383}}\n";

static struct world *world;
static struct settings *settings;
static struct listed_member listed[TRIO_SIZE - 1];
static void (*listener)(size_t from, size_t to, const bus_message *message);

static void set_up(void *, size_t host, struct node_setup *setup)
{
    for (size_t i = 1; i < TRIO_SIZE; i++) {
        size_t other = (host + i) % TRIO_SIZE;
        listed[i - 1] = (struct listed_member){TRIO_NAMES[other], TRIO_ADDRESSES[other], "jobs"};
    }
    setup->profile = (struct profile){
        TRIO_NAMES[host], TRIO_ADDRESSES[host], "", "", "jobs", "10.0.0.9:80", "", "", "", .priority = 1};
    setup->config = &settings->config;
    setup->listed = listed;
    setup->listed_count = COUNT_OF(listed);
}

static void observe(size_t host, enum role role, uint64_t serial)
{
    struct observation observation = {.state = SERVICE_UP,
                                      .role = role == ROLE_UNTOUCHED ? ROLE_DETACHED : role,
                                      .run_id = host + 1,
                                      .position.blank = true,
                                      .linked = role == ROLE_REPLICA,
                                      .stateless = true,
                                      .obeyed = serial};
    world_feed(world, host, &(struct node_event){EVENT_OBSERVATION, .observation = &observation});
}

static void obey(void *, size_t host, const struct effect *effect)
{
    if (effect->kind == EFFECT_ORDER)
        observe(host, effect->order->role, effect->order->serial);
}

static struct fate carry(void *, size_t from, size_t to, const bus_message *message)
{
    if (listener && message)
        listener(from, to, message);
    return (struct fate){1, {100}};
}

static bool has_primary(void *)
{
    struct shard_view shard;
    return view_shard(world_node(world, 0), "jobs", world_clock(world, 0), &shard) &&
           shard.phase == PHASE_STABLE;
}

struct world *trio_new(void (*overhear)(size_t from, size_t to, const bus_message *message))
{
    if (!settings) {
        struct findings findings = {};
        settings = settings_parse(bytes_of(CLUSTER), "trio", &findings);
        findings_fini(&findings);
        assert(settings);
    }
    listener = overhear;
    world = world_new(TRIO_SIZE, 1, (struct world_hooks){.setup = set_up, .carry = carry, .effect = obey});
    for (size_t host = 0; host < TRIO_SIZE; host++) {
        world_start(world, host);
        observe(host, ROLE_DETACHED, 0);
    }
    bool elected = world_run_until(world, 10 * WORLD_SECOND, has_primary, nullptr);
    assert(elected);
    return world;
}
