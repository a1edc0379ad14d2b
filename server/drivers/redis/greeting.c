#include "drivers/redis/facts.h"

#include "drivers/redis/info.h"

#include <string.h>

enum {
    OLDEST_VERSION = 7
};

/* Tried without being run, so that a missing right or a renamed command shows now and not in a failover. */
static const char *const needed[][4] = {
    {"REPLICAOF", "NO", "ONE"},
    {"CONFIG", "SET", "maxclients", "1"},
    {"CONFIG", "GET", "dir"},
    {"CLIENT", "KILL", "TYPE", "normal"},
    {"CLIENT", "PAUSE", "0"},
    {"CLIENT", "UNPAUSE"},
    {"ACL", "SETUSER", "name"},
    {"ACL", "DELUSER", "name"},
    {"ACL", "LIST"},
};

struct batch *greeting_new(const char *user, const char *password)
{
    struct batch *batch = batch_new();
    const char *name = user[0] ? user : "default";
    if (user[0] || password[0])
        batch_add(batch, "AUTH", name, password);
    batch_add(batch, "CLIENT", "SETNAME", "hearsay")->optional = true;
    batch_add(batch, "CLIENT", "NO-EVICT", "on")->optional = true;
    batch->first_question = batch->count;
    batch_add(batch, "INFO", "server");
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        batch_add(batch, "ACL", "DRYRUN", name, needed[i][0], needed[i][1], needed[i][2], needed[i][3]);
    return batch;
}

static bool check_login(const struct batch *greeting, struct error *error)
{
    for (size_t i = 0; i <= greeting->first_question; i++) {
        const struct request *request = &greeting->requests[i];
        if (request_failed(request, "WRONGPASS"))
            return error_set(error, "wrong password or user: check the shard's user and password");
        if (request_failed(request, "NOAUTH"))
            return error_set(error, "it needs a password: set the shard's password or password_file");
        if (request_failed(request, "") && !request->optional)
            return request_explain(request, error);
    }
    return true;
}

static bool check_server(const char *info, struct error *error)
{
    if (!info || !info_id(info, "run_id"))
        return error_set(error, "its answer to INFO is not that of a Redis server");
    if (info_number(info, "redis_version") < OLDEST_VERSION)
        return error_set(error, "it is too old: upgrade it to Redis 7.0 or later, or to Valkey");
    if (!info_is(info, "redis_mode", "standalone") && !info_is(info, "server_mode", "standalone"))
        return error_set(error,
                         "it runs in cluster or Sentinel mode, and Hearsay manages plain servers only");
    return true;
}

static bool check_rights(const struct request *trials, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        const char *verdict = reply_text(trials[i].reply);
        if (request_failed(&trials[i], ""))
            request_explain(&trials[i], error);
        else if (!verdict || strcmp(verdict, "OK") != 0)
            error_set(error, "%s", verdict ? verdict : "ACL DRYRUN gave no verdict");
        else
            continue;
        text_make_printable(error->text);
        return error_wrap(error, "missing rights (Hearsay needs +info +replicaof +config +client +acl, none "
                                 "of them renamed)");
    }
    return true;
}

bool greeting_read(const struct batch *greeting, uint64_t *run_id, struct error *error)
{
    const struct request *answers = greeting->requests + greeting->first_question;
    const char *info = reply_text(answers[0].reply);
    if (!check_login(greeting, error) || !check_server(info, error) || !check_rights(answers + 1, error))
        return false;
    *run_id = info_id(info, "run_id");
    return true;
}
