/* Subscriptions, and the events that clients act on. */
#include "core/base/memory.h"
#include "mesh/sentinel/client.h"

#include <fnmatch.h>
#include <string.h>

struct host_port split_address(const char *address)
{
    struct host_port parts;
    struct error ignored;
    return address_parse(&parts, address, &ignored) ? parts : (struct host_port){};
}

static void confirm(struct client *client, const char *verb, const char *topic)
{
    resp_push(&client->writer, 3);
    resp_text(&client->writer, verb);
    if (topic)
        resp_text(&client->writer, topic);
    else
        resp_null(&client->writer, '$');
    resp_integer(&client->writer, (int64_t)client->topic_count);
}

/* `topic_count` if it has none such. */
static size_t find_topic(const struct client *client, const struct topic *topic)
{
    size_t i = 0;
    while (i < client->topic_count && (client->topics[i].is_pattern != topic->is_pattern ||
                                       strcmp(client->topics[i].name, topic->name) != 0))
        i++;
    return i;
}

static void subscribe(struct client *client, const struct bytes *words, size_t count, bool is_pattern)
{
    for (size_t i = 0; i < count; i++) {
        struct topic topic = {.is_pattern = is_pattern};
        resp_word_copy(topic.name, sizeof topic.name, words[i]);
        bool is_new = find_topic(client, &topic) == client->topic_count;
        if (strlen(topic.name) != words[i].size || (is_new && client->topic_count == TOPICS_MAX)) {
            resp_line(&client->writer,
                      "-ERR a client may have %d subscriptions, named by up to %d bytes of text", TOPICS_MAX,
                      TOPIC_SIZE - 1);
            return;
        }
        if (is_new) {
            client->topics = memory_resize(client->topics, client->topic_count + 1, sizeof topic);
            client->topics[client->topic_count++] = topic;
        }
        confirm(client, is_pattern ? "psubscribe" : "subscribe", topic.name);
    }
}

static void unsubscribe(struct client *client, const struct bytes *words, size_t count, bool is_pattern)
{
    const char *verb = is_pattern ? "punsubscribe" : "unsubscribe";
    for (size_t i = 0; i < count; i++) {
        struct topic topic = {.is_pattern = is_pattern};
        resp_word_copy(topic.name, sizeof topic.name, words[i]);
        size_t index = find_topic(client, &topic);
        if (index < client->topic_count)
            client->topics[index] = client->topics[--client->topic_count];
        confirm(client, verb, topic.name);
    }
    bool answered = count > 0;
    for (size_t i = client->topic_count; count == 0 && i-- > 0;) {
        const struct topic topic = client->topics[i];
        if (topic.is_pattern == is_pattern) {
            client->topics[i] = client->topics[--client->topic_count];
            confirm(client, verb, topic.name);
            answered = true;
        }
    }
    if (!answered)
        confirm(client, verb, nullptr);
}

void run_subscribe(struct client *client, const struct bytes *words, size_t count)
{
    subscribe(client, words, count, false);
}

void run_psubscribe(struct client *client, const struct bytes *words, size_t count)
{
    subscribe(client, words, count, true);
}

void run_unsubscribe(struct client *client, const struct bytes *words, size_t count)
{
    unsubscribe(client, words, count, false);
}

void run_punsubscribe(struct client *client, const struct bytes *words, size_t count)
{
    unsubscribe(client, words, count, true);
}

static void deliver(struct client *client, const struct topic *topic, const char *channel,
                    const char *message)
{
    if ((topic->is_pattern ? fnmatch(topic->name, channel, 0) : strcmp(topic->name, channel)) != 0)
        return;
    resp_push(&client->writer, topic->is_pattern ? 4 : 3);
    resp_text(&client->writer, topic->is_pattern ? "pmessage" : "message");
    if (topic->is_pattern)
        resp_text(&client->writer, topic->name);
    resp_text(&client->writer, channel);
    resp_text(&client->writer, message);
}

static void publish(struct sentinel *sentinel, const char *channel, const char *message)
{
    for (struct client *client = sentinel->clients, *next; client; client = next) {
        next = client->next;
        if (client->topic_count == 0 || client->closing)
            continue;
        for (size_t i = 0; i < client->topic_count; i++)
            deliver(client, &client->topics[i], channel, message);
        client_resume(client);
    }
}

static void publish_replica(struct sentinel *sentinel, const char *channel, const struct route *route,
                            const char *address)
{
    const struct host_port replica = split_address(address);
    const struct host_port primary = split_address(route->primary);
    char message[4 * ADDRESS_SIZE];
    text_format(message, sizeof message, "slave %s %s %u @ %s %s %u", address, replica.host, replica.port,
                route->name, primary.host, primary.port);
    if (replica.port)
        publish(sentinel, channel, message);
}

static bool was_readable(const struct route *route, const char *address)
{
    for (size_t i = 0; i < route->replica_count; i++)
        if (strcmp(route->replicas[i].address, address) == 0)
            return route->replicas[i].readable;
    return false;
}

static void publish_switch(struct sentinel *sentinel, const struct route *before, const struct route *after)
{
    const struct host_port old =
        split_address(before->last_primary[0] ? before->last_primary : after->primary);
    const struct host_port new = split_address(after->primary);
    char message[3 * ADDRESS_SIZE];
    text_format(message, sizeof message, "%s %s %u %s %u", after->name, old.host, old.port, new.host,
                new.port);
    publish(sentinel, "+switch-master", message);
}

void publish_move(void *sentinel, const struct route *before, const struct route *after)
{
    if (!after->primary[0])
        return;
    bool switched = strcmp(before->last_primary, after->primary) != 0;
    if (switched)
        publish_switch(sentinel, before, after);
    for (const struct route_replica *each = after->replicas; each < after->replicas + after->replica_count;
         each++) {
        /* node-redis hears of a new primary only through the +slave that follows. */
        if (switched)
            publish_replica(sentinel, "+slave", after, each->address);
        if (each->readable != was_readable(before, each->address))
            publish_replica(sentinel, each->readable ? "-sdown" : "+sdown", after, each->address);
    }
}
