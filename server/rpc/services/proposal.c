#include "rpc/services/proposal.h"

#include "config/describe.h"
#include "core/base/memory.h"
#include "rpc/services/command_call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct review {
    struct hub *hub;
    struct rpc_call *call;
    struct proposal proposal; /* its pointers last only through proposal_start() */
    struct yaml_job *job;
    struct pending_command *pending;
    Hearsay__V1__ApplyConfigResponse reply;
    struct arena arena; /* of `reply` */
};

[[gnu::format(printf, 3, 4)]]
static void add_finding(struct findings *findings, enum finding_kind kind, const char *format, ...);

static void add_finding(struct findings *findings, enum finding_kind kind, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    findings_add(findings, kind, "config", 0, 0, text);
}

/* The leader refuses a new voter that is no member, so a validation or a dry run must too. */
static void check_voters(const struct node *node, const struct name_list *voters,
                         const struct name_list *before, struct findings *findings)
{
    for (size_t i = 0; i < voters->count; i++) {
        const char *name = voters->names[i];
        if (!view_member_named(node, name))
            add_finding(findings, before && name_list_has(before, name) ? FINDING_ADVICE : FINDING_ERROR,
                        "the voter \"%s\" is not a member of the cluster: start it first, or list another",
                        name);
    }
}

static void advise_on_removed_shards(const struct node *node, const struct cluster_config *config,
                                     struct findings *findings)
{
    for (size_t i = 0; i < view_member_count(node); i++) {
        const struct profile *member = &view_member_at(node, i)->profile;
        if (cluster_config_shard(view_config(node), member->shard) &&
            !cluster_config_shard(config, member->shard))
            add_finding(findings, FINDING_ADVICE,
                        "this removes the shard \"%s\", so the server of \"%s\" will no longer be managed",
                        member->shard, member->name);
    }
}

/* What the loader cannot know. */
static void check_against_cluster(const struct node *node, const struct cluster_config *config,
                                  struct findings *findings)
{
    if (config->voters.count == 0)
        add_finding(findings, FINDING_ERROR, "there are no voters: list them under \"voters\"");
    check_voters(node, &config->voters, &view_config(node)->voters, findings);
    for (size_t i = 0; i < config->shard_count; i++) {
        const struct shard_config *before = cluster_config_shard(view_config(node), config->shards[i].name);
        check_voters(node, &config->shards[i].voters, before ? &before->voters : nullptr, findings);
    }
    advise_on_removed_shards(node, config, findings);
}

static Hearsay__V1__ConfigProblem **encode_findings(const struct findings *findings, enum finding_kind kind,
                                                    size_t *count, struct arena *arena)
{
    Hearsay__V1__ConfigProblem **list = arena_new(arena, findings->count, sizeof(void *));
    for (const struct finding *each = findings->items; each < findings->items + findings->count; each++) {
        if (each->kind != kind)
            continue;
        Hearsay__V1__ConfigProblem *problem = arena_message(arena, &hearsay__v1__config_problem__descriptor);
        problem->line = (uint32_t)each->line;
        problem->column = (uint32_t)each->column;
        problem->message = arena_text(arena, each->message);
        list[(*count)++] = problem;
    }
    return list;
}

static Hearsay__V1__ConfigChange **encode_changes(const struct hub *hub, const struct cluster_config *config,
                                                  size_t *count, struct arena *arena)
{
    struct config_changes changes = config_compare(view_config(hub_node(hub)), config, arena);
    Hearsay__V1__ConfigChange **list = arena_new(arena, changes.count, sizeof(void *));
    for (size_t i = 0; i < changes.count; i++) {
        list[i] = arena_message(arena, &hearsay__v1__config_change__descriptor);
        list[i]->path = (char *)changes.items[i].path;
        list[i]->before = (char *)changes.items[i].before;
        list[i]->after = (char *)changes.items[i].after;
    }
    *count = changes.count;
    return list;
}

static void answer_validation(struct review *review, const struct cluster_config *config,
                              const struct findings *findings)
{
    Hearsay__V1__ValidateConfigResponse reply = HEARSAY__V1__VALIDATE_CONFIG_RESPONSE__INIT;
    reply.valid = findings->error_count == 0;
    reply.errors = encode_findings(findings, FINDING_ERROR, &reply.n_errors, &review->arena);
    reply.advice = encode_findings(findings, FINDING_ADVICE, &reply.n_advice, &review->arena);
    reply.version = config_version_of(review->hub);
    if (reply.valid)
        reply.changes = encode_changes(review->hub, config, &reply.n_changes, &review->arena);
    rpc_reply(review->call, &reply.base);
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct review *review = context;
    review->pending = nullptr;
    if (!command_call_check(review->call, outcome))
        return;
    review->reply.version = outcome->config_version;
    review->reply.message = (char *)outcome->text;
    rpc_reply(review->call, &review->reply.base);
}

static void apply(struct review *review, const struct cluster_config *config, const struct findings *findings)
{
    Hearsay__V1__ApplyConfigResponse *reply = &review->reply;
    uint64_t base = review->proposal.base_version;
    bool dry = review->proposal.intent == PROPOSAL_DRY_RUN;
    reply->version = config_version_of(review->hub);
    /* A base that is ahead of this member may still be right: the configuration's leader knows. */
    if (base != 0 && (base < reply->version || (dry && base != reply->version))) {
        rpc_fail(review->call, HEARSAY_ABORTED,
                 "the configuration is at version %" PRIu64 ", not %" PRIu64 ": read it again",
                 reply->version, base);
        return;
    }
    reply->advice = encode_findings(findings, FINDING_ADVICE, &reply->n_advice, &review->arena);
    if (dry || base == reply->version)
        reply->changes = encode_changes(review->hub, config, &reply->n_changes, &review->arena);
    if (dry) {
        reply->message = "this was a dry run, and changed nothing";
        rpc_reply(review->call, &reply->base);
        return;
    }
    struct command command = {.kind = COMMAND_APPLY_CONFIG, .config = config, .base_version = base};
    review->pending = hub_command(review->hub, &command, on_outcome, review);
}

/* `config` is NULL if `findings` has an error already. */
static void conclude(struct review *review, const struct cluster_config *config, struct findings *findings)
{
    struct error error;
    if (config)
        check_against_cluster(hub_node(review->hub), config, findings);
    if (review->proposal.intent == PROPOSAL_VALIDATE) {
        answer_validation(review, config, findings);
    } else if (findings->error_count > 0) {
        findings_summarize(findings, &error);
        rpc_fail(review->call, HEARSAY_INVALID_ARGUMENT, "%s", error.text);
    } else {
        apply(review, config, findings);
    }
}

static void on_parsed(void *context, const struct settings *settings, struct findings *findings)
{
    struct review *review = context;
    review->job = nullptr;
    if (rpc_has_ended(review->call))
        return;
    const char *cluster = hub_cluster_name(review->hub);
    if (settings && settings->cluster[0] != '\0' && strcmp(settings->cluster, cluster) != 0)
        add_finding(findings, FINDING_ERROR,
                    "this is for the cluster \"%s\", but the member belongs to \"%s\"", settings->cluster,
                    cluster);
    conclude(review, settings ? &settings->config : nullptr, findings);
}

static void review_message(struct review *review, const Hearsay__V1__ClusterConfig *message)
{
    struct findings findings = {};
    struct cluster_config config;
    struct error error;
    if (cluster_config_decode(&config, message, &error)) {
        config_advise(&config, &findings);
        conclude(review, &config, &findings);
        cluster_config_fini(&config);
    } else {
        add_finding(&findings, FINDING_ERROR, "%s", error.text);
        conclude(review, nullptr, &findings);
    }
    findings_fini(&findings);
}

static void on_closed(void *state)
{
    struct review *review = state;
    yaml_job_cancel(review->job);
    hub_abandon(review->pending);
    arena_fini(&review->arena);
    free(review);
}

void proposal_start(struct hub *hub, struct yaml_reader *reader, struct rpc_call *call,
                    const struct proposal *proposal)
{
    static const struct rpc_hooks hooks = {.closed = on_closed};
    struct review *review = memory_new(1, sizeof *review);
    *review = (struct review){
        .hub = hub, .call = call, .proposal = *proposal, .reply = HEARSAY__V1__APPLY_CONFIG_RESPONSE__INIT};
    rpc_keep(call, &hooks, review);
    if (proposal->intent == PROPOSAL_APPLY && proposal->base_version == 0)
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT,
                 "base_version must be given: it is the version that GetConfig returns");
    else if (proposal->message)
        review_message(review, proposal->message);
    else if (!proposal->yaml)
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "one of the fields \"yaml\" and \"config\" must be given");
    else if (!(review->job = yaml_reader_add(reader, proposal->yaml, on_parsed, review)))
        rpc_fail(call, HEARSAY_RESOURCE_EXHAUSTED, "too much YAML is waiting to be read: try again");
}
