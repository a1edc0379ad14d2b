#include "scene.h"

void form(struct crowd *crowd, size_t running)
{
    for (size_t host = 0; host < running; host++) {
        world_start(crowd->world, host);
        world_run_for(crowd->world, rng_between(world_rng(crowd->world), 0, SECONDS(1) / (world_us)running));
    }
    AWAIT(crowd, crowd_sees_everyone, 0, SECONDS(2));
    world_run_for(crowd->world, SECONDS(3));
}

struct crowd *formed(size_t size, int seed)
{
    struct crowd *crowd = crowd_new(size, (uint64_t)seed);
    form(crowd, size);
    return crowd;
}

static bool answered(void *host)
{
    return ((struct crowd_host *)host)->answers > 0;
}

enum outcome_code ask(struct crowd *crowd, size_t host, struct command command)
{
    crowd->hosts[host].answers = 0;
    crowd_command(crowd, host, command);
    ck_assert(world_run_until(crowd->world, SECONDS(60), answered, &crowd->hosts[host]));
    ck_assert_uint_eq(crowd->hosts[host].answers, 1);
    return crowd->hosts[host].answer_code;
}

uint64_t journaled(const struct crowd *crowd, enum journal_kind kind)
{
    uint64_t count = 0;
    for (size_t host = 0; host < crowd->size; host++)
        count += crowd->hosts[host].journaled[kind];
    return count;
}

size_t largest_message(const struct crowd *crowd)
{
    size_t largest = 0;
    for (size_t host = 0; host < crowd->size; host++)
        if (world_traffic(crowd->world, host)->largest_message > largest)
            largest = world_traffic(crowd->world, host)->largest_message;
    return largest;
}

const char *problem_of(const struct crowd *crowd, size_t host)
{
    static struct cluster_view view;
    view_cluster(world_node(crowd->world, host), &view);
    return view.problem;
}

bool sees_gone(const struct crowd *crowd, size_t viewer, size_t subject)
{
    return viewer == subject || !crowd_view(crowd, viewer, subject);
}
