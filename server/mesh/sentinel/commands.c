/* The table of commands, and those that concern only the connection. */
#include "mesh/sentinel/client.h"

#include <string.h>

#define ANY RESP_WORDS_MAX
#define NO_AUTH "-NOAUTH Authentication required."

/* The password is an API token. A user name is allowed, and means nothing. */
static bool authenticate(struct client *client, struct bytes password)
{
    struct token_digest token = access_digest(password);
    if (access_right_of_token(client->sentinel->access, &token) == RIGHT_NONE) {
        resp_line(&client->writer, "-WRONGPASS invalid username-password pair or user is disabled.");
        return false;
    }
    client->token = token;
    client->has_token = true;
    client_judge(client);
    return true;
}

static void run_ok(struct client *client, const struct bytes *, size_t)
{
    resp_line(&client->writer, "+OK");
}

static void run_auth(struct client *client, const struct bytes *words, size_t count)
{
    if (authenticate(client, words[count - 1]))
        run_ok(client, words, count);
}

static bool take_hello_options(struct client *client, const struct bytes *words, size_t count)
{
    for (size_t i = 1; i < count; i += 2) {
        if (resp_word_is(words[i], "auth") && i + 2 < count) {
            if (!authenticate(client, words[++i + 1]))
                return false;
        } else if (resp_word_is(words[i], "setname") && i + 1 < count) {
            resp_word_copy(client->name, sizeof client->name, words[i + 1]);
        } else {
            resp_line(&client->writer, "-ERR Syntax error in HELLO option");
            return false;
        }
    }
    if (client->right == RIGHT_NONE)
        resp_line(&client->writer, NO_AUTH);
    return client->right != RIGHT_NONE;
}

static void run_hello(struct client *client, const struct bytes *words, size_t count)
{
    struct resp_writer *writer = &client->writer;
    if (count > 0 && !resp_word_is(words[0], "2") && !resp_word_is(words[0], "3")) {
        resp_line(writer, "-NOPROTO unsupported protocol version");
        return;
    }
    if (!take_hello_options(client, words, count))
        return;
    writer->resp3 = count > 0 ? resp_word_is(words[0], "3") : writer->resp3;
    static const char *const texts[] = {"server", "redis", "version", REDIS_VERSION, "mode", "sentinel"};
    resp_map(writer, COUNT_OF(texts) / 2 + 3);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        resp_text(writer, texts[i]);
    resp_text(writer, "proto");
    resp_integer(writer, writer->resp3 ? 3 : 2);
    resp_text(writer, "id");
    resp_integer(writer, client->id);
    resp_text(writer, "modules");
    resp_array(writer, 0);
}

static bool only_listens(const struct client *client)
{
    return client->topic_count > 0 && !client->writer.resp3;
}

static void run_ping(struct client *client, const struct bytes *words, size_t count)
{
    if (only_listens(client)) {
        resp_array(&client->writer, 2);
        resp_text(&client->writer, "pong");
    }
    if (count > 0)
        resp_bytes(&client->writer, words[0]);
    else if (only_listens(client))
        resp_text(&client->writer, "");
    else
        resp_line(&client->writer, "+PONG");
}

static void run_quit(struct client *client, const struct bytes *words, size_t count)
{
    run_ok(client, words, count);
    client->closing = true;
}

static void run_setname(struct client *client, const struct bytes *words, size_t count)
{
    resp_word_copy(client->name, sizeof client->name, words[0]);
    run_ok(client, words, count);
}

static void run_getname(struct client *client, const struct bytes *, size_t)
{
    if (client->name[0])
        resp_text(&client->writer, client->name);
    else
        resp_null(&client->writer, '$');
}

static void run_id(struct client *client, const struct bytes *, size_t)
{
    resp_integer(&client->writer, client->id);
}

static void run_client(struct client *client, const struct bytes *words, size_t count)
{
    static const struct resp_command commands[] = {
        {"getname", 0, 0, RIGHT_READ, run_getname},
        {"id", 0, 0, RIGHT_READ, run_id},
        {"setinfo", 2, 2, RIGHT_READ, run_ok},
        {"setname", 1, 1, RIGHT_READ, run_setname},
    };
    client_dispatch(client, commands, COUNT_OF(commands), "client ", words, count);
}

static void report_unknown(struct client *client, const struct resp_command *commands, size_t command_count,
                           const char *parent, struct bytes word)
{
    char name[NAME_SIZE];
    char known[TEXT_SIZE] = "";
    resp_word_copy(name, sizeof name, word);
    for (size_t i = 0; i < command_count; i++)
        text_append(known, sizeof known, " %s", commands[i].name);
    resp_line(&client->writer, "-ERR unknown %scommand '%s'; Hearsay knows:%s", parent[0] ? "sub" : "", name,
              known);
}

void client_dispatch(struct client *client, const struct resp_command *commands, size_t command_count,
                     const char *parent, const struct bytes *words, size_t count)
{
    const struct resp_command *command = commands;
    while (command < commands + command_count && !resp_word_is(words[0], command->name))
        command++;
    if (command == commands + command_count)
        report_unknown(client, commands, command_count, parent, words[0]);
    else if (count - 1 < command->least || count - 1 > command->most)
        resp_line(&client->writer, "-ERR wrong number of arguments for '%s%s' command", parent,
                  command->name);
    else if (client->right >= command->right)
        command->run(client, words + 1, count - 1);
    else if (client->right == RIGHT_NONE)
        resp_line(&client->writer, NO_AUTH);
    else
        resp_line(&client->writer, "-NOPERM '%s%s' needs an admin credential", parent, command->name);
}

void client_run(struct client *client, const struct resp_request *request)
{
    /* A RESP2 subscriber has only the first few. */
    enum {
        WHILE_LISTENING = 6
    };
    static const struct resp_command commands[] = {
        {"ping", 0, 1, RIGHT_READ, run_ping},
        {"subscribe", 1, ANY, RIGHT_READ, run_subscribe},
        {"psubscribe", 1, ANY, RIGHT_READ, run_psubscribe},
        {"unsubscribe", 0, ANY, RIGHT_READ, run_unsubscribe},
        {"punsubscribe", 0, ANY, RIGHT_READ, run_punsubscribe},
        {"quit", 0, ANY, RIGHT_NONE, run_quit},
        {"sentinel", 1, ANY, RIGHT_READ, run_sentinel},
        {"auth", 1, 2, RIGHT_NONE, run_auth},
        {"hello", 0, ANY, RIGHT_NONE, run_hello},
        {"client", 1, ANY, RIGHT_READ, run_client},
        {"info", 0, ANY, RIGHT_READ, run_info},
        {"role", 0, 0, RIGHT_READ, run_role},
    };
    /* A web page can make a browser send HTTP to loopback, with commands in its body. */
    if (resp_word_is(request->words[0], "post") || resp_word_is(request->words[0], "host:")) {
        resp_line(&client->writer, "-ERR Protocol error: this port speaks the Sentinel protocol, not HTTP");
        client->closing = true;
        return;
    }
    client_dispatch(client, commands, only_listens(client) ? WHILE_LISTENING : COUNT_OF(commands), "",
                    request->words, request->count);
    client->sentinel->commands->count += !client->held;
}
