#include "drivers/redis/facts.h"

#include "core/base/rng.h"
#include "drivers/redis/info.h"

#include <string.h>
#include <xxhash.h>

/* Valkey knows these names too. */
const char *const redis_setting_names[SETTING_COUNT] = {
    [SETTING_READ_ONLY] = "replica-read-only",
    [SETTING_UPSTREAM_USER] = "masteruser",
    [SETTING_UPSTREAM_PASSWORD] = "masterauth",
    [SETTING_UPSTREAM_TLS] = "tls-replication",
    [SETTING_SYNC_DELAY] = "repl-diskless-sync-delay",
    [SETTING_MAX_LAG] = "min-replicas-max-lag",
    [SETTING_MIN_REPLICAS] = "min-replicas-to-write",
    [SETTING_DIRECTORY] = "dir",
    [SETTING_FILE] = "dbfilename",
};

enum question {
    QUESTION_INFO,
    QUESTION_SETTINGS,
    QUESTION_USERS,
    QUESTION_COUNT
};

void facts_fini(struct facts *facts)
{
    arena_fini(&facts->arena);
}

void facts_ask(struct batch *batch, bool thorough)
{
    batch->first_question = batch->count;
    batch_add(batch, "INFO", "replication", "persistence", "keyspace", thorough ? "commandstats" : NULL);
    if (!thorough)
        return;
    const char *words[SETTING_COUNT + 3] = {"CONFIG", "GET"};
    memcpy(words + 2, redis_setting_names, sizeof redis_setting_names);
    batch_add_words(batch, words);
    batch_add(batch, "ACL", "LIST");
}

static void count_replicas(struct replication *replication, const char *info)
{
    for (const char *line = strstr(info, "\nslave"); line; line = strstr(line + 1, "\nslave")) {
        line++;
        if (!memmem(line, info_length(line), ",state=online", strlen(",state=online")))
            continue;
        replication->replicas++;
        replication->strangers += info_part(line, "port") == 0;
    }
}

static struct position read_position(const char *info, bool lost_data)
{
    struct position position = {0};
    if (!lost_data) {
        position.history = info_id(info, "master_replid");
        position.offset = info_number(info, "master_repl_offset");
        position.parent = info_id(info, "master_replid2");
        uint64_t first_own_offset = info_number(info, "second_repl_offset");
        position.fork = position.parent && first_own_offset ? first_own_offset - 1 : 0;
    }
    position.blank = position.offset == 0 && !strstr(info, ":keys=");
    return position;
}

/* A replica whose full copy fails while loading is left empty, yet goes on showing its old replication ID and
 * offset. What gives it away is that it has dropped its backlog and the offset to resume from. */
static bool has_lost_data(const char *info)
{
    uint64_t offset = info_number(info, "master_repl_offset");
    return offset > 0 && !info_number(info, "repl_backlog_active") &&
           info_number(info, "slave_repl_offset") != offset;
}

static struct replication read_replication(const char *info)
{
    struct replication replication = {
        .loading = info_number(info, "loading") || info_number(info, "async_loading"),
        .replica = info_is(info, "role", "slave"),
        .linked = info_is(info, "master_link_status", "up"),
        .copying = info_number(info, "master_sync_in_progress"),
        .backlog_size = info_number(info, "repl_backlog_size"),
        .upstream_port = info_number(info, "master_port"),
    };
    const char *host = info_find(info, "master_host");
    text_format(replication.upstream_host, ADDRESS_SIZE, "%.*s", (int)info_length(host), host);
    count_replicas(&replication, info);
    replication.lost_data = replication.replica && !replication.loading && has_lost_data(info);
    if (!replication.loading)
        replication.position = read_position(info, replication.lost_data);
    return replication;
}

static uint64_t successes(const char *info, const char *command)
{
    const char *counts = info_find(info, command);
    return info_part(counts, "calls") - info_part(counts, "failed_calls");
}

static void read_settings(struct facts *facts, const redisReply *pairs)
{
    for (size_t setting = 0; setting < SETTING_COUNT; setting++) {
        facts->settings[setting] = "";
        for (size_t i = 0; i + 1 < pairs->elements; i += 2)
            if (strcmp(pairs->element[i]->str, redis_setting_names[setting]) == 0) {
                facts->settings[setting] = arena_text(&facts->arena, pairs->element[i + 1]->str);
                break;
            }
    }
}

/* Each line is "user NAME RULE...". */
static void read_users(struct facts *facts, const redisReply *lines)
{
    facts->users = arena_new(&facts->arena, lines->elements, sizeof *facts->users);
    facts->user_count = 0;
    for (size_t i = 0; i < lines->elements; i++) {
        char *rules = arena_text(&facts->arena, lines->element[i]->str);
        strsep(&rules, " ");
        const char *name = strsep(&rules, " ");
        if (rules)
            facts->users[facts->user_count++] = (struct acl_user){name, rules};
    }
}

static bool is_list_of_texts(const redisReply *reply)
{
    if (reply->type != REDIS_REPLY_ARRAY)
        return false;
    for (size_t i = 0; i < reply->elements; i++)
        if (!reply_text(reply->element[i]))
            return false;
    return true;
}

static bool is_info(const char *info)
{
    return info && (info_is(info, "role", "master") || info_is(info, "role", "slave")) &&
           *info_find(info, "master_repl_offset");
}

bool facts_read(struct facts *facts, const struct batch *batch, struct error *error)
{
    const struct request *answers = batch->requests + batch->first_question;
    size_t count = batch->count - batch->first_question;
    for (size_t i = 0; i < count; i++) {
        if (request_failed(&answers[i], ""))
            return request_explain(&answers[i], error);
        if (i == QUESTION_INFO ? !is_info(reply_text(answers[i].reply)) : !is_list_of_texts(answers[i].reply))
            return error_set(error, "its answer to %s is not that of a Redis server", answers[i].name);
    }
    const char *info = answers[QUESTION_INFO].reply->str;
    facts->replication = read_replication(info);
    if (count < QUESTION_COUNT)
        return true;
    facts->saves =
        (struct saves){successes(info, "cmdstat_config|rewrite"), successes(info, "cmdstat_acl|save")};
    arena_reset(&facts->arena);
    read_settings(facts, answers[QUESTION_SETTINGS].reply);
    read_users(facts, answers[QUESTION_USERS].reply);
    return true;
}

uint64_t facts_home(const struct facts *facts)
{
    const char *directory = facts->settings[SETTING_DIRECTORY], *file = facts->settings[SETTING_FILE];
    return rng_mix(XXH3_64bits(directory, strlen(directory))) ^ XXH3_64bits(file, strlen(file));
}
