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
    [SETTING_SAVE_POINTS] = "save",
    [SETTING_STOP_ON_FAILED_SAVE] = "stop-writes-on-bgsave-error",
    [SETTING_PROTECTED_MODE] = "protected-mode",
};

#define USUAL_SECTIONS "replication", "persistence", "keyspace"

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
    if (!thorough) {
        batch_add(batch, "INFO", USUAL_SECTIONS);
        return;
    }
    batch_add(batch, "INFO", USUAL_SECTIONS, "commandstats", "memory");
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

/* Without a backlog the offset does not count writes, and a replica that starts from a snapshot has none.
 * Once promoted, it would pass for its parent whatever it has taken since, so it is placed just past the
 * fork. */
static bool may_hide_writes(const char *info, const struct position *position)
{
    return position->parent && position->offset == position->fork && !position->blank &&
           !info_number(info, "repl_backlog_active");
}

static struct position read_position(const char *info, bool lost_data, bool has_functions)
{
    struct position position = {};
    if (!lost_data) {
        position.history = info_id(info, "master_replid");
        position.offset = info_number(info, "master_repl_offset");
        position.parent = info_id(info, "master_replid2");
        uint64_t first_own_offset = info_number(info, "second_repl_offset");
        position.fork = position.parent && first_own_offset ? first_own_offset - 1 : 0;
    }
    position.blank = position.offset == 0 && !strstr(info, ":keys=") && !has_functions;
    position.offset += may_hide_writes(info, &position);
    return position;
}

/* A replica whose full copy fails while loading is left empty, yet goes on showing its old replication ID and
 * offset. What gives it away is that it has dropped its backlog and the offset to resume from. Redis 8 looks
 * the same when it has started from an append-only file, but a copy stops that file. */
static bool has_lost_data(const char *info, bool had_lost_data)
{
    uint64_t offset = info_number(info, "master_repl_offset");
    return offset > 0 && !info_number(info, "repl_backlog_active") &&
           info_number(info, "slave_repl_offset") != offset &&
           (had_lost_data || !info_number(info, "aof_enabled"));
}

static struct replication read_replication(const char *info, const struct facts *before)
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
    /* It must last through the next copy, or the primary would see a new run and cut that copy off too. */
    bool lost_data = before->replication.lost_data;
    replication.lost_data =
        replication.replica && (replication.loading ? lost_data : has_lost_data(info, lost_data));
    if (!replication.loading)
        replication.position = read_position(info, replication.lost_data, before->has_functions);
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

static bool is_stopped_by_disk(const struct facts *facts, const char *info)
{
    bool needs_snapshots = facts->settings[SETTING_SAVE_POINTS][0] &&
                           strcmp(facts->settings[SETTING_STOP_ON_FAILED_SAVE], "yes") == 0;
    return (needs_snapshots && info_is(info, "rdb_last_bgsave_status", "err")) ||
           (info_number(info, "aof_enabled") && info_is(info, "aof_last_write_status", "err"));
}

static void read_the_rest(struct facts *facts, const struct request *answers)
{
    const char *info = answers[QUESTION_INFO].reply->str;
    arena_reset(&facts->arena);
    read_settings(facts, answers[QUESTION_SETTINGS].reply);
    read_users(facts, answers[QUESTION_USERS].reply);
    facts->saves =
        (struct saves){successes(info, "cmdstat_config|rewrite"), successes(info, "cmdstat_acl|save")};
    facts->has_functions = info_number(info, "number_of_libraries") > 0;
    facts->stopped_by_disk = is_stopped_by_disk(facts, info);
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
    if (count == QUESTION_COUNT)
        read_the_rest(facts, answers);
    facts->replication = read_replication(answers[QUESTION_INFO].reply->str, facts);
    return true;
}

uint64_t facts_home(const struct facts *facts)
{
    const char *directory = facts->settings[SETTING_DIRECTORY], *file = facts->settings[SETTING_FILE];
    return rng_mix(XXH3_64bits(directory, strlen(directory))) ^ XXH3_64bits(file, strlen(file));
}
