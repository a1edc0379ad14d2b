#include "client/cli/files.h"
#include "client/demo/children.h"
#include "client/demo/server.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <unistd.h>

static const char *find_program(void)
{
    static const char *const names[] = {"redis-server", "valkey-server"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (program_is_on_path(names[i]))
            return names[i];
    return nullptr;
}

static bool is_installed(struct error *error)
{
    return find_program() || error_set(error, "the demo needs redis-server or valkey-server on the PATH");
}

/* With nothing kept on disk, a server comes back empty. */
static pid_t start(const char *member, uint16_t port, const char *password, struct error *error)
{
    char name[NAME_SIZE];
    char path[NAME_SIZE];
    char snapshot[NAME_SIZE];
    char settings[TEXT_SIZE];
    text_format(name, sizeof name, "%s.server", member);
    text_format(path, sizeof path, "./%s.conf", name);
    text_format(snapshot, sizeof snapshot, "%s.rdb", name);
    text_format(settings, sizeof settings,
                "bind 127.0.0.1\nport %u\nrequirepass \"%s\"\nsave \"\"\ndbfilename %s\n"
                "repl-diskless-sync-delay 0\n",
                port, password, snapshot);
    unlink(snapshot);
    unlink(path);
    if (!file_create(path, 0600, settings, error))
        return 0;
    return child_start(name, (const char *[]){find_program(), path, nullptr}, error);
}

/* Frees the reply. -1 for an error, and 0 for what is not a number. */
static long long number_in(redisReply *reply)
{
    long long number = !reply || reply->type == REDIS_REPLY_ERROR ? -1 : reply->integer;
    freeReplyObject(reply);
    return number;
}

static void disconnect(void *session)
{
    redisFree(session);
}

static void *connect_to(uint16_t port, const char *password)
{
    struct timeval timeout = {.tv_sec = SESSION_TIMEOUT_S};
    redisContext *session = redisConnectWithTimeout("127.0.0.1", port, timeout);
    if (session && !session->err && redisSetTimeout(session, timeout) == REDIS_OK &&
        number_in(redisCommand(session, "AUTH %s", password)) == 0)
        return session;
    disconnect(session);
    return nullptr;
}

static bool write_number(void *session, uint64_t number)
{
    return number_in(redisCommand(session, "ZADD writes %" PRIu64 " %" PRIu64, number, number)) >= 0;
}

static bool confirm(void *session)
{
    return number_in(redisCommand(session, "WAIT 1 %d", SESSION_TIMEOUT_S * 1000 / 2)) >= 1;
}

static uint64_t count(void *session, uint64_t last)
{
    long long found = number_in(redisCommand(session, "ZCOUNT writes 1 %" PRIu64, last));
    return found > 0 ? (uint64_t)found : 0;
}

const struct server_kind redis_kind = {
    .driver = "redis",
    .title = "Redis",
    .shard = "cache",
    .is_installed = is_installed,
    .start = start,
    .connect = connect_to,
    .disconnect = disconnect,
    .write = write_number,
    .confirm = confirm,
    .count = count,
};
