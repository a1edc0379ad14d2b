/* The one screen: the verdict, each problem with what to do, then the shards that are nearest to an outage.
 */
#include "client/cli/commands.h"
#include "client/cli/diagnosis.h"
#include "client/cli/events.h"
#include "client/cli/output.h"
#include "client/cli/remote.h"
#include "client/cli/shards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LIST_MAX = 10
};

typedef Hearsay__V1__GetStatusResponse cluster_status;

static size_t count_troubles(const struct trouble *first)
{
    size_t count = 0;
    for (const struct trouble *trouble = first; trouble; trouble = trouble->next)
        count++;
    return count;
}

static void print_verdict(const cluster_status *status, const struct trouble *first)
{
    size_t count = count_troubles(first);
    if (!first)
        print_styled(STYLE_GOOD, "Cluster %s is healthy.", status->cluster);
    else if (first->grave)
        print_styled(STYLE_BAD, "Cluster %s needs attention now: %zu problem%s.", status->cluster, count,
                     plural(count));
    else
        print_styled(STYLE_WARNING, "Cluster %s is serving, with %zu problem%s.", status->cluster, count,
                     plural(count));
}

static void print_troubles(const struct trouble *trouble, size_t most)
{
    if (trouble)
        print_gap();
    for (size_t shown = 0; trouble && shown < most; trouble = trouble->next, shown++) {
        print_styled(trouble->grave ? STYLE_BAD : STYLE_WARNING, "! %s", trouble->what);
        if (trouble->remedy)
            print_line("  Next: %s", trouble->remedy);
    }
    if (trouble)
        print_line("... and %zu more: hearsay status --all", count_troubles(trouble));
}

static int64_t margin_of(const Hearsay__V1__Shard *shard)
{
    return *shard->primary ? (int64_t)shard->failures_tolerated : -1;
}

static int by_margin(const void *left, const void *right)
{
    const Hearsay__V1__Shard *a = *(Hearsay__V1__Shard *const *)left;
    const Hearsay__V1__Shard *b = *(Hearsay__V1__Shard *const *)right;
    if (margin_of(a) != margin_of(b))
        return margin_of(a) < margin_of(b) ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void print_weakest_shards(const cluster_status *status, size_t most)
{
    if (status->n_shards == 0)
        return;
    qsort(status->shards, status->n_shards, sizeof(Hearsay__V1__Shard *), by_margin);
    print_gap();
    print_shards(status->shards, status->n_shards < most ? status->n_shards : most);
    if (status->n_shards > most)
        print_line("... and %zu more, none weaker: hearsay shards", status->n_shards - most);
    if (status->n_shards == 1) {
        print_gap();
        print_servers(status->shards[0]);
    }
}

static void print_counts(const Hearsay__V1__MemberCounts *counts)
{
    const struct {
        uint32_t count;
        const char *name;
    } others[] = {{counts->pfail, "suspected"},
                  {counts->fail, "failed"},
                  {counts->hibernating, "stopped"},
                  {counts->gone, "gone"}};
    char text[TEXT_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i].count)
            text_append(text, sizeof text, ", %u %s", others[i].count, others[i].name);
    print_line("Members:  %u alive%s", counts->alive, text);
}

static void print_voters(const cluster_status *status, struct arena *arena)
{
    bool as_configured = status->n_voters == status->n_configured_voters;
    for (size_t i = 0; i < status->n_configured_voters; i++)
        as_configured &= is_voter(status, status->configured_voters[i]);
    const char *voters = status->n_voters ? join_texts(arena, status->voters, status->n_voters) : "none yet";
    if (as_configured || status->n_configured_voters == 0)
        print_line("Voters:   %s", voters);
    else
        print_line("Voters:   %s (configured: %s)", voters,
                   join_texts(arena, status->configured_voters, status->n_configured_voters));
}

static void print_cluster(const cluster_status *status, struct arena *arena)
{
    print_gap();
    if (status->last_change)
        print_line("Elected:  %s for %s at %s", status->last_change->member, status->last_change->shard,
                   describe_when(arena, status->last_change));
    if (status->member_counts)
        print_counts(status->member_counts);
    print_voters(status, arena);
    if (status->config_version)
        print_line("Config:   version %" PRIu64 ", leader %s", status->config_version,
                   *status->config_leader ? status->config_leader : "none");
    else
        print_line("Config:   none committed yet");
    if (status->member)
        print_line("Seen by:  %s, hearsayd %s", status->member->name, status->daemon_version);
}

static void show_status(struct invocation *invocation, const void *reply)
{
    size_t most = option_text(invocation, "all") ? SIZE_MAX : LIST_MAX;
    const struct trouble *first = diagnose(reply, &invocation->arena);
    print_verdict(reply, first);
    print_troubles(first, most);
    print_weakest_shards(reply, most);
    print_cluster(reply, &invocation->arena);
}

int command_status(struct invocation *invocation)
{
    Hearsay__V1__GetStatusRequest request = HEARSAY__V1__GET_STATUS_REQUEST__INIT;
    void *reply;
    int status = remote_call(invocation, &request.base, &reply);
    if (status != EXIT_DONE)
        return status;
    remote_print(invocation, reply, show_status);
    return option_text(invocation, "check") && diagnose(reply, &invocation->arena) ? EXIT_FAILED : EXIT_DONE;
}
