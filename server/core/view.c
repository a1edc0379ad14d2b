#include "core/view.h"

#include "core/calls/check_write.h"
#include "core/election/outlook.h"
#include "core/node_state.h"

const struct member *view_self(const struct node *node)
{
    return membership_self(node->membership);
}

size_t view_member_count(const struct node *node)
{
    return membership_count(node->membership);
}

const struct member *view_member_at(const struct node *node, size_t index)
{
    return membership_at(node->membership, index);
}

const struct member *view_member_named(const struct node *node, const char *name)
{
    return membership_named(node->membership, name);
}

double view_member_phi(const struct node *node, const struct member *member, instant_ms now)
{
    return membership_phi(node->membership, member, now);
}

const struct cluster_config *view_config(const struct node *node)
{
    return &node->elections.config;
}

size_t view_voters(const struct node *node, const char *names[VOTERS_MAX])
{
    const struct group *group = node->elections.config_group;
    return group_founded(group) ? outlook_voters(group, names) : 0;
}

static bool cluster_ok(const struct elections *elections, instant_ms now)
{
    size_t served = 0;
    for (size_t i = 0; i < elections->group_count; i++)
        served += elections->groups[i]->shard && outlook_primary(elections->groups[i], now) != NOBODY;
    if (elections->config.require_full_coverage)
        return served == elections->config.shard_count && !slots_uncovered(elections, now);
    return served > 0 || elections->config.shard_count == 0;
}

static const char *first_absent(const struct node *node, const struct name_list *voters)
{
    for (size_t i = 0; i < voters->count; i++)
        if (!view_member_named(node, voters->names[i]))
            return voters->names[i];
    return nullptr;
}

/* A voter that has left or been forgotten is in no list of members, so nothing else would name it. */
static void describe_absent_voter(const struct node *node, char *text, size_t size)
{
    const struct cluster_config *config = view_config(node);
    const char *name = first_absent(node, &config->voters);
    for (size_t i = 0; !name && i < config->shard_count; i++)
        name = first_absent(node, &config->shards[i].voters);
    if (name)
        text_format(text, size,
                    "%s is listed under \"voters\", but is no member. List another in its place: hearsay "
                    "config apply FILE",
                    name);
}

static void describe_problem(const struct node *node, struct cluster_view *view)
{
    const struct elections *elections = &node->elections;
    const struct group *config = elections->config_group;
    const struct group *own = elections_own_shard(elections);
    char *text = view->problem;
    size_t size = sizeof view->problem;
    text_copy(text, size, membership_problem(node->membership));
    for (size_t i = 0; !text[0] && i < elections->group_count; i++)
        if (elections->groups[i]->disk.error[0])
            text_format(text, size, "this member cannot store its state, so it gives no vote: %s",
                        elections->groups[i]->disk.error);
    if (!text[0] && own && !own->shard)
        text_format(
            text, size,
            "the committed configuration has no shard \"%s\", so this member's service is left untouched. "
            "To add it: hearsay config apply FILE",
            own->name);
    if (!text[0] && !view->config_leader[0])
        text_copy(text, size, outlook_problem(config));
    if (!text[0] && group_founded(config) && !group_majority_available(config))
        text_copy(text, size,
                  "a majority of the cluster's voters cannot be reached. If they are gone for good: hearsay "
                  "recover");
    if (!text[0] && view->config_version > 0 && view->in_touch)
        describe_absent_voter(node, text, size);
}

void view_cluster(const struct node *node, struct cluster_view *view)
{
    const struct elections *elections = &node->elections;
    instant_ms now = node->step.now;
    member_id leader = outlook_primary(elections->config_group, now);
    *view = (struct cluster_view){
        .ok = cluster_ok(elections, now),
        .in_touch = membership_in_touch(node->membership, now),
        .slots_covered = slots_covered(elections, now),
        .config_version = elections->context.config_version,
        .config_leader = leader == NOBODY ? "" : group_member_name(elections->config_group, leader)};
    describe_problem(node, view);
}

const char *phase_name(enum phase phase)
{
    static const char *const names[] = {"founding", "stable", "switchover",  "no_primary",
                                        "choosing", "voting", "taking_over", "stuck"};
    return names[phase];
}

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {"founding",   "service_exited", "primary_silent", "stepped_down",
                                        "switchover", "forced",         "reelection"};
    return names[cause];
}

const char *role_name(enum role role)
{
    static const char *const names[] = {"unknown", "detached", "replica", "donor", "quiesced", "primary"};
    return names[role];
}

const char *service_state_name(enum service_state state)
{
    static const char *const names[] = {"unknown", "up", "busy", "unreachable", "down"};
    return names[state];
}

const char *refusal_text(enum refusal refusal)
{
    static const char *const texts[] = {
        [REFUSAL_NONE] = "it granted its vote",
        [REFUSAL_NO_ANSWER] = "it has not answered",
        [REFUSAL_ALREADY_VOTED] = "it has already voted in this epoch",
        [REFUSAL_LEASE_HELD] = "its promise to the primary is not over",
        [REFUSAL_STALE_RECORD] = "it holds a newer record than the candidate",
        [REFUSAL_NOT_IN_SYNC] = "the candidate is not in the in-sync set",
        [REFUSAL_NOT_A_MEMBER] = "the candidate is not a member of the shard",
        [REFUSAL_CANNOT_STORE] = "it cannot write to its disk",
    };
    return texts[refusal];
}
