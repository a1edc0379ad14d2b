/* Many shards in one cluster. */
#include "scene.h"

START_TEST(twenty_of_fifty_primaries_recover_in_the_time_of_one)
{
    char voters[104] = "";
    memset(voters, '.', 100);
    memset(voters + 100, 'v', 3);
    scene_open(
        (struct rig_plan){.shard_count = 50, .members_per_shard = 2, .outsider_count = 3, .voters = voters},
        _i);
    for (size_t shard = 0; shard < 20; shard++)
        lose_host(rig_primary(rig, shard));
    ck_assert(rig_run_until(rig, 1.05, rig_serving));
}

static bool voters_are_the_primaries(const struct rig *cluster)
{
    struct shard_view view = seen_by(1);
    size_t found = 0;
    for (size_t shard = 0; shard < cluster->plan.shard_count && rig_serving(cluster); shard++)
        for (size_t i = 0; i < view.voter_count; i++)
            found += strcmp(view.voters[i], cluster->hosts[rig_primary(cluster, shard)].name) == 0;
    return found == cluster->plan.shard_count && found == view.voter_count;
}

START_TEST(the_voters_follow_the_primaries)
{
    scene_open(
        (struct rig_plan){
            .shard_count = 5, .members_per_shard = 2, .voters = "vvv", .voter_mode = VOTERS_PRIMARIES},
        _i);
    ck_assert(rig_run_until(rig, 5, voters_are_the_primaries));
    lose_host(rig_primary(rig, 3));
    lose_host(0);
    ck_assert(rig_run_until(rig, 1.1, rig_serving));
    ck_assert(rig_run_until(rig, 5, voters_are_the_primaries));
}

Suite *test_suite(void)
{
    const TTest *tests[] = {twenty_of_fifty_primaries_recover_in_the_time_of_one,
                            the_voters_follow_the_primaries};
    return scene_suite("shards", tests, COUNT_OF(tests), 1);
}
