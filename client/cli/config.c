#include "client/cli/commands.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/cli/remote.h"
#include "config/describe.h"
#include "config/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_findings(const struct findings *findings)
{
    size_t errors_shown = 0;
    for (size_t i = 0; i < findings->count; i++) {
        print_note("%s", findings->items[i].text);
        errors_shown += findings->items[i].kind == FINDING_ERROR;
    }
    if (findings->error_count > errors_shown)
        print_note("... and %zu more errors", findings->error_count - errors_shown);
}

static Hearsay__V1__ConfigProblem **problems_of(const struct findings *findings, enum finding_kind kind,
                                                size_t *count, struct arena *arena)
{
    Hearsay__V1__ConfigProblem **problems = arena_new(arena, findings->count, sizeof(void *));
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->kind != kind)
            continue;
        Hearsay__V1__ConfigProblem *problem = arena_message(arena, &hearsay__v1__config_problem__descriptor);
        problem->line = (uint32_t)finding->line;
        problem->column = (uint32_t)finding->column;
        problem->message = (char *)finding->message;
        problems[(*count)++] = problem;
    }
    return problems;
}

/* In the shape that ValidateConfig answers with. */
static void print_findings_as_json(const struct findings *findings, struct arena *arena)
{
    Hearsay__V1__ValidateConfigResponse reply = HEARSAY__V1__VALIDATE_CONFIG_RESPONSE__INIT;
    reply.valid = findings->error_count == 0;
    reply.errors = problems_of(findings, FINDING_ERROR, &reply.n_errors, arena);
    reply.advice = problems_of(findings, FINDING_ADVICE, &reply.n_advice, arena);
    print_json(json_of_message(&reply.base));
}

int command_config_check(struct invocation *invocation)
{
    struct findings findings = {};
    const char *path = argument(invocation, 0);
    struct settings *settings = settings_load(path, option_text(invocation, "name"), &findings);
    if (invocation->json)
        print_findings_as_json(&findings, &invocation->arena);
    else
        print_findings(&findings);
    if (settings && !invocation->json)
        print_line("%s is valid: cluster %s, %zu member%s, %zu shard%s.", path, settings->cluster,
                   settings->member_count, plural(settings->member_count), settings->config.shard_count,
                   plural(settings->config.shard_count));
    int status = settings ? EXIT_DONE : EXIT_FAILED;
    settings_free(settings);
    findings_fini(&findings);
    return status;
}

static void show_config(struct invocation *, const void *reply)
{
    const Hearsay__V1__GetConfigResponse *config = reply;
    print_line("# version %" PRIu64, config->version);
    print_block(config->yaml);
}

int command_config_get(struct invocation *invocation)
{
    Hearsay__V1__GetConfigRequest request = HEARSAY__V1__GET_CONFIG_REQUEST__INIT;
    return remote_show(invocation, &request.base, show_config);
}

/* A file that is sent to the wrong address must not replace another cluster's voters and shards. */
static int check_cluster(struct invocation *invocation, const struct settings *settings, uint64_t *version)
{
    Hearsay__V1__GetStatusRequest request = HEARSAY__V1__GET_STATUS_REQUEST__INIT;
    void *reply;
    int status = remote_call(invocation, &request.base, &reply);
    if (status != EXIT_DONE)
        return status;
    const Hearsay__V1__GetStatusResponse *cluster = reply;
    *version = cluster->config_version;
    if (strcmp(settings->cluster, cluster->cluster) == 0)
        return EXIT_DONE;
    return fail("%s is for the cluster \"%s\", but this member belongs to \"%s\"", argument(invocation, 0),
                settings->cluster, cluster->cluster);
}

/* The file is read here, so that ${VAR} comes from this environment and no secret in it travels. */
static int load_for_cluster(struct invocation *invocation, Hearsay__V1__ClusterConfig **config,
                            uint64_t *version, struct findings *findings)
{
    struct settings *settings = settings_load(argument(invocation, 0), nullptr, findings);
    print_findings(findings);
    if (!settings)
        return EXIT_FAILED;
    struct arena *arena = &invocation->arena;
    struct bytes packed = arena_pack(arena, &cluster_config_encode(&settings->config, arena)->base);
    *config = arena_unpack(arena, &hearsay__v1__cluster_config__descriptor, packed, SIZE_MAX);
    int status = check_cluster(invocation, settings, version);
    settings_free(settings);
    return status;
}

/* What the cluster advises beyond the file's own findings, such as that a shard in use would be removed. */
static void print_advice(const struct invocation *invocation, const struct findings *printed,
                         Hearsay__V1__ConfigProblem *const *advice, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool repeats = false;
        for (size_t j = 0; j < printed->count; j++)
            repeats |= strcmp(printed->items[j].message, advice[i]->message) == 0;
        if (!repeats)
            print_note("%s: advice: %s", argument(invocation, 0), advice[i]->message);
    }
}

static void print_changes(Hearsay__V1__ConfigChange *const *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (*changes[i]->before)
            print_styled(STYLE_WARNING, "- %s: %s", changes[i]->path, changes[i]->before);
        if (*changes[i]->after)
            print_styled(STYLE_GOOD, "+ %s: %s", changes[i]->path, changes[i]->after);
    }
}

static void show_diff(struct invocation *invocation, const void *reply)
{
    const Hearsay__V1__ValidateConfigResponse *diff = reply;
    for (size_t i = 0; i < diff->n_errors; i++)
        fail("%s: %s", argument(invocation, 0), diff->errors[i]->message);
    print_changes(diff->changes, diff->n_changes);
    if (diff->valid)
        print_line("%zu change%s from version %" PRIu64 ".", diff->n_changes, plural(diff->n_changes),
                   diff->version);
}

int command_config_diff(struct invocation *invocation)
{
    Hearsay__V1__ValidateConfigRequest request = HEARSAY__V1__VALIDATE_CONFIG_REQUEST__INIT;
    request.source_case = HEARSAY__V1__VALIDATE_CONFIG_REQUEST__SOURCE_CONFIG;
    struct findings findings = {};
    void *reply;
    int status = load_for_cluster(invocation, &request.config, &(uint64_t){}, &findings);
    if (status == EXIT_DONE)
        status = remote_call(invocation, &request.base, &reply);
    if (status == EXIT_DONE) {
        const Hearsay__V1__ValidateConfigResponse *diff = reply;
        print_advice(invocation, &findings, diff->advice, diff->n_advice);
        remote_print(invocation, reply, show_diff);
        status = diff->valid ? EXIT_DONE : EXIT_FAILED;
    }
    findings_fini(&findings);
    return status;
}

static void show_applied(struct invocation *invocation, const void *reply)
{
    const Hearsay__V1__ApplyConfigResponse *applied = reply;
    print_changes(applied->changes, applied->n_changes);
    show_message(invocation, reply);
}

int command_config_apply(struct invocation *invocation)
{
    Hearsay__V1__ApplyConfigRequest request = HEARSAY__V1__APPLY_CONFIG_REQUEST__INIT;
    request.source_case = HEARSAY__V1__APPLY_CONFIG_REQUEST__SOURCE_CONFIG;
    request.dry_run = option_text(invocation, "dry-run") != nullptr;
    uint64_t given = 0;
    if (!option_number(invocation, "base-version", 1, UINT64_MAX, &given))
        return EXIT_USAGE;
    struct findings findings = {};
    void *reply;
    int status = load_for_cluster(invocation, &request.config, &request.base_version, &findings);
    if (given)
        request.base_version = given;
    if (status == EXIT_DONE)
        status = remote_call(invocation, &request.base, &reply);
    if (status == EXIT_DONE) {
        const Hearsay__V1__ApplyConfigResponse *applied = reply;
        print_advice(invocation, &findings, applied->advice, applied->n_advice);
        remote_print(invocation, reply, show_applied);
    }
    findings_fini(&findings);
    return status;
}

int command_config_schema(struct invocation *)
{
    char *schema = config_schema();
    print_block(schema);
    free(schema);
    return EXIT_DONE;
}
