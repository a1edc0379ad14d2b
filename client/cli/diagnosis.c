#include "client/cli/diagnosis.h"

#include "client/cli/output.h"

#include <string.h>

struct diagnosis {
    struct arena *arena;
    struct trouble **end;
};

static void add(struct diagnosis *diagnosis, bool grave, const char *what, const char *remedy)
{
    struct trouble *trouble = arena_new(diagnosis->arena, 1, sizeof *trouble);
    *trouble = (struct trouble){.grave = grave, .what = what, .remedy = remedy};
    *diagnosis->end = trouble;
    diagnosis->end = &trouble->next;
}

static void examine_outage(struct diagnosis *diagnosis, const Hearsay__V1__Shard *shard)
{
    struct arena *arena = diagnosis->arena;
    const char *what =
        *shard->problem ? shard->problem : format_text(arena, "%s has no primary", shard->name);
    add(diagnosis, true, what,
        strstr(what, "hearsay ") ? nullptr : format_text(arena, "hearsay election %s", shard->name));
}

static void examine_serving(struct diagnosis *diagnosis, const Hearsay__V1__Shard *shard)
{
    if (*shard->problem)
        add(diagnosis, false, shard->problem, nullptr);
    else if (shard->failures_tolerated == 0)
        add(diagnosis, false,
            format_text(diagnosis->arena, "%s may not survive one more failure", shard->name),
            "bring back what is missing, or add a voter or a replica");
}

static void examine_server(struct diagnosis *diagnosis, const Hearsay__V1__Shard *shard,
                           const Hearsay__V1__ShardMember *member)
{
    struct arena *arena = diagnosis->arena;
    /* What a silent sidecar last said of its server is stale, and its silence is reported already. */
    if (member->health != HEARSAY__V1__HEALTH__HEALTH_ALIVE)
        return;
    const char *server = format_text(arena, "the %s server of %s", shard->name, member->name);
    const char *state = enum_words(arena, &hearsay__v1__service_state__descriptor, (int)member->state);
    const char *history = format_text(arena, "hearsay events --member %s --last 10", member->name);
    bool stays_out = *shard->primary && !member->in_sync && strcmp(member->name, shard->primary) != 0;

    if (member->state == HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_DOWN)
        add(diagnosis, false,
            format_text(arena, "%s is down%s%s", server, *member->problem ? ": " : "", member->problem),
            "start it, and it will rejoin the shard");
    else if (*member->problem)
        add(diagnosis, false, format_text(arena, "%s: %s", server, member->problem), nullptr);
    else if (member->state > HEARSAY__V1__SERVICE_STATE__SERVICE_STATE_UP)
        add(diagnosis, false, format_text(arena, "%s is %s", server, state), history);
    else if (stays_out)
        add(diagnosis, false, format_text(arena, "%s is not in sync, so it could not take over", server),
            history);
}

bool is_voter(const Hearsay__V1__GetStatusResponse *status, const char *name)
{
    for (size_t i = 0; i < status->n_voters; i++)
        if (strcmp(status->voters[i], name) == 0)
            return true;
    return false;
}

static void examine_member(struct diagnosis *diagnosis, const Hearsay__V1__GetStatusResponse *status,
                           const Hearsay__V1__Member *member)
{
    struct arena *arena = diagnosis->arena;
    const char *who = format_text(arena, "%s %s at %s", is_voter(status, member->name) ? "voter" : "member",
                                  member->name, member->bus_address);
    const char *remedy =
        format_text(arena, "start its hearsayd, or if it is gone for good: hearsay forget %s", member->name);
    if (member->status == HEARSAY__V1__MEMBER_STATUS__MEMBER_STATUS_HIBERNATING)
        add(diagnosis, false, format_text(arena, "%s was stopped", who), remedy);
    else if (member->health == HEARSAY__V1__HEALTH__HEALTH_FAIL)
        add(diagnosis, false, format_text(arena, "%s has failed", who), remedy);
    else
        add(diagnosis, false, format_text(arena, "%s is silent, but its failure is not confirmed", who),
            "check its hearsayd, and the network to it");
}

/* The configuration is elected like a shard, so it often fails for a reason that a shard has given. */
static bool repeats_a_shard(const Hearsay__V1__GetStatusResponse *status, const char *problem)
{
    const char *reason = strstr(problem, ": ");
    for (size_t i = 0; reason && i < status->n_shards; i++)
        if (strstr(status->shards[i]->problem, reason))
            return true;
    return false;
}

static void examine_daemon(struct diagnosis *diagnosis, const Hearsay__V1__GetStatusResponse *status)
{
    for (size_t i = 0; i < status->n_problems; i++)
        if (!repeats_a_shard(status, status->problems[i]))
            add(diagnosis, !status->in_touch, status->problems[i], nullptr);
}

struct trouble *diagnose(const Hearsay__V1__GetStatusResponse *status, struct arena *arena)
{
    struct trouble *first = nullptr;
    struct diagnosis diagnosis = {arena, &first};
    if (!status->in_touch) {
        /* These may be why: a wrong key, or that it was forgotten. */
        examine_daemon(&diagnosis, status);
        add(&diagnosis, true, "this member hears too few of the others, so its view may be stale",
            "ask another member: hearsay status --addr ADDR");
    }
    for (size_t i = 0; i < status->n_shards; i++)
        if (!*status->shards[i]->primary)
            examine_outage(&diagnosis, status->shards[i]);
    if (!first && !status->ok)
        add(&diagnosis, true,
            format_text(arena, "only %u of %d slots have a primary", status->slots_covered, SLOT_COUNT),
            "give every slot to a shard: hearsay config apply FILE");
    if (status->in_touch)
        examine_daemon(&diagnosis, status);
    for (size_t i = 0; i < status->n_shards; i++) {
        if (*status->shards[i]->primary)
            examine_serving(&diagnosis, status->shards[i]);
        for (size_t j = 0; j < status->shards[i]->n_members; j++)
            examine_server(&diagnosis, status->shards[i], status->shards[i]->members[j]);
    }
    for (size_t i = 0; i < status->n_troubled_members; i++)
        examine_member(&diagnosis, status, status->troubled_members[i]);
    return first;
}
