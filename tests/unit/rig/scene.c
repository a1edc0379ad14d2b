#include "scene.h"

#include <stdlib.h>

struct rig *rig;
static size_t counts[JOURNAL_KIND_COUNT];
static void (*actions[JOURNAL_KIND_COUNT])(size_t host);
static size_t old_primary;

static void witness(void *, size_t host, const struct journal_entry *entry)
{
    void (*act)(size_t) = actions[entry->kind];
    counts[entry->kind]++;
    actions[entry->kind] = nullptr;
    if (act)
        act(host);
}

void scene_set(struct rig_plan plan, int seed)
{
    plan.seed = (uint64_t)seed + 1;
    plan.shard_count = plan.shard_count ? plan.shard_count : 1;
    plan.timeout_ms = 1000;
    plan.trace = getenv("TRACE") != nullptr;
    memset(counts, 0, sizeof counts);
    memset(actions, 0, sizeof actions);
    rig = rig_new(&plan);
    rig->witness = witness;
    rig->hosts[0].priority = 2 * PRIORITY_DEFAULT;
}

void scene_start(void)
{
    rig_start(rig);
    expect_healthy();
    expect_writes();
}

void scene_open(struct rig_plan plan, int seed)
{
    scene_set(plan, seed);
    scene_start();
    ck_assert_uint_eq(rig_primary(rig, 0), 0);
}

static void scene_close(void)
{
    ck_assert_str_eq(rig->violation, "");
    rig_free(rig);
}

Suite *scene_suite(const char *name, const TTest *const *tests, size_t count, int seeds)
{
    Suite *suite = suite_create(name);
    TCase *cases = tcase_create(name);
    tcase_add_checked_fixture(cases, nullptr, scene_close);
    for (size_t i = 0; i < count; i++)
        tcase_add_loop_test(cases, tests[i], 0, seeds);
    suite_add_tcase(suite, cases);
    return suite;
}

void expect_healthy(void)
{
    ck_assert_msg(rig_run_until(rig, 10, rig_healthy), "not healthy: %s", rig->violation);
}

static bool replaced(const struct rig *cluster)
{
    return rig_primary(cluster, 0) != NO_HOST && rig_primary(cluster, 0) != old_primary;
}

size_t expect_new_primary(size_t old, double timeouts)
{
    old_primary = old;
    ck_assert_msg(rig_run_until(rig, timeouts, replaced), "no new primary: %s", rig->violation);
    return rig_primary(rig, 0);
}

void expect_writes(void)
{
    uint64_t before = rig->shards[0].confirmed_count;
    rig_run(rig, 0.5);
    ck_assert_str_eq(rig->violation, "");
    ck_assert_uint_gt(rig->shards[0].confirmed_count, before);
}

struct shard_view seen_by(size_t host)
{
    struct shard_view view;
    ck_assert(view_shard(world_node(rig->world, host), "s00", world_clock(rig->world, host), &view));
    return view;
}

void expect_stuck(size_t host, const char *advice)
{
    rig_run(rig, 6);
    struct shard_view view = seen_by(host);
    ck_assert_uint_eq(rig_primary(rig, 0), NO_HOST);
    ck_assert_ptr_null(view.primary);
    ck_assert_msg(strstr(view.problem, advice), "it says: %s", view.problem);
}

void lose_host(size_t host)
{
    rig_isolate(rig, host, 1);
    world_crash(rig->world, host);
    server_crash(rig, host);
}

void cut(size_t one, size_t other, int change)
{
    rig_link(rig, one, other)->bus_cut += change;
    rig_link(rig, other, one)->bus_cut += change;
}

size_t journaled(enum journal_kind kind)
{
    return counts[kind];
}

void upon(enum journal_kind kind, void (*act)(size_t host))
{
    actions[kind] = act;
}
