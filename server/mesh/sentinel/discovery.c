/* SENTINEL, INFO and ROLE. */
#include "config/text_stream.h"
#include "hub/clock.h"
#include "mesh/sentinel/client.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Most failovers end within this. A question that waits for the answer spares the application an error
     * and a back-off, and it is shorter than clients' timeouts. */
    ELECTION_WAIT_MS = 50,
    RUN_ID_SIZE = 41,
    OTHERS_MAX = SHARD_MEMBERS_MAX + VOTERS_MAX,
};

static void format_run_id(char out[RUN_ID_SIZE], const struct member *member)
{
    text_format(out, RUN_ID_SIZE, "%040" PRIx64, member ? member->id : NOBODY);
}

static void start_fields(struct resp_fields *fields, const char *name, const struct host_port *address,
                         const struct member *member, const char *flags)
{
    char run_id[RUN_ID_SIZE];
    format_run_id(run_id, member);
    resp_fields_start(fields);
    resp_fields_text(fields, "name", name);
    resp_fields_text(fields, "ip", address->host);
    resp_fields_number(fields, "port", address->port);
    resp_fields_text(fields, "runid", run_id);
    resp_fields_text(fields, "flags", flags);
}

static struct host_port primary_address(const struct shard_view *view)
{
    return split_address(view->primary ? view->primary->profile.service : "");
}

static size_t quorum_of(const struct shard_view *view)
{
    return view->voter_count / 2 + 1;
}

static bool is_replica(const struct shard_view *view, const struct shard_member_view *member)
{
    return member->member != view->primary && member->member->profile.service[0];
}

static size_t replica_count(const struct shard_view *view)
{
    size_t count = 0;
    for (size_t i = 0; i < view->member_count; i++)
        count += is_replica(view, &view->members[i]);
    return count;
}

/* The shard's voters and members, but for this one. */
static size_t list_others(const struct hub *hub, const struct shard_view *view, const struct member **others)
{
    const struct node *node = hub_node(hub);
    size_t count = 0;
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].member != view_self(node))
            others[count++] = view->members[i].member;
    for (size_t i = 0; i < view->voter_count; i++) {
        const struct member *voter = view_member_named(node, view->voters[i]);
        if (voter && voter != view_self(node) && strcmp(voter->profile.shard, view->config->name) != 0)
            others[count++] = voter;
    }
    return count;
}

static void write_master(const struct client *client, const struct shard_view *view)
{
    const struct hub *hub = client->sentinel->hub;
    const struct host_port address = primary_address(view);
    const struct member *others[OTHERS_MAX];
    struct resp_fields fields;
    start_fields(&fields, view->config->name, &address, view->primary,
                 address.port ? "master" : "s_down,o_down,master,disconnected");
    resp_fields_text(&fields, "role-reported", "master");
    resp_fields_number(&fields, "config-epoch", view->epoch);
    resp_fields_number(&fields, "num-slaves", replica_count(view));
    resp_fields_number(&fields, "num-other-sentinels", list_others(hub, view, others));
    resp_fields_number(&fields, "quorum", quorum_of(view));
    resp_fields_number(&fields, "down-after-milliseconds",
                       (uint64_t)view_config(hub_node(hub))->node_timeout_ms);
    resp_fields_write(&client->writer, &fields);
}

static bool find_shard(struct client *client, struct bytes word, struct shard_view *view)
{
    char name[NAME_SIZE];
    resp_word_copy(name, sizeof name, word);
    return shard_now(client->sentinel->hub, name, view);
}

static bool require_shard(struct client *client, struct bytes word, struct shard_view *view)
{
    if (find_shard(client, word, view))
        return true;
    resp_line(&client->writer, "-ERR No such master with that name");
    return false;
}

static bool hold_for_election(struct client *client, const struct route *route)
{
    if (!route || route->primary[0] || !route->vacant_since ||
        clock_now() >= route->vacant_since + ELECTION_WAIT_MS)
        return false;
    client_hold(client, route->vacant_since + ELECTION_WAIT_MS);
    return true;
}

static bool hold_for_shard(struct client *client, const struct shard_view *view)
{
    return hold_for_election(client, routes_find(client->sentinel->routes, view->config->name));
}

static void run_masters(struct client *client, const struct bytes *, size_t)
{
    const struct sentinel *sentinel = client->sentinel;
    for (size_t i = 0; i < routes_count(sentinel->routes); i++)
        if (hold_for_election(client, routes_at(sentinel->routes, i)))
            return;
    const struct cluster_config *config = view_config(hub_node(sentinel->hub));
    resp_array(&client->writer, config->shard_count);
    for (size_t i = 0; i < config->shard_count; i++) {
        struct shard_view view;
        if (!shard_now(sentinel->hub, config->shards[i].name, &view))
            view = (struct shard_view){.config = &config->shards[i]};
        write_master(client, &view);
    }
}

static void run_master(struct client *client, const struct bytes *words, size_t)
{
    struct shard_view view;
    if (require_shard(client, words[0], &view) && !hold_for_shard(client, &view))
        write_master(client, &view);
}

static void run_get_address(struct client *client, const struct bytes *words, size_t)
{
    const struct sentinel *sentinel = client->sentinel;
    char name[NAME_SIZE];
    resp_word_copy(name, sizeof name, words[0]);
    const struct member *primary = view_primary(hub_node(sentinel->hub), name, client->now);
    struct bytes host, port;
    if (primary && address_split(primary->profile.service, &host, &port)) {
        resp_array(&client->writer, 2);
        resp_bytes(&client->writer, host);
        resp_bytes(&client->writer, port);
    } else if (!hold_for_election(client, routes_find(sentinel->routes, name))) {
        resp_null(&client->writer, '*');
    }
}

static void run_replicas(struct client *client, const struct bytes *words, size_t)
{
    struct shard_view view;
    if (!require_shard(client, words[0], &view))
        return;
    const struct host_port primary = primary_address(&view);
    resp_array(&client->writer, replica_count(&view));
    for (const struct shard_member_view *each = view.members; each < view.members + view.member_count;
         each++) {
        if (!is_replica(&view, each))
            continue;
        const struct profile *profile = &each->member->profile;
        const struct host_port address = split_address(profile->service);
        struct resp_fields fields;
        start_fields(&fields, profile->service, &address, each->member,
                     each->readable ? "slave" : "s_down,slave,disconnected");
        resp_fields_text(&fields, "role-reported", "slave");
        resp_fields_text(&fields, "master-link-status", each->readable ? "ok" : "err");
        resp_fields_text(&fields, "master-host", primary.port ? primary.host : "?");
        resp_fields_number(&fields, "master-port", primary.port);
        resp_fields_number(&fields, "slave-priority", profile->priority);
        resp_fields_write(&client->writer, &fields);
    }
}

/* Where a client of this member can reach that one; port 0 if nowhere. Clients keep what they are told. */
static struct host_port sentinel_address(const struct member *member)
{
    const struct profile *profile = &member->profile;
    bool out_of_reach = address_is_local(profile->sentinel) && !address_is_local(profile->bus);
    struct host_port address = split_address(out_of_reach ? "" : profile->sentinel);
    if (address_is_wildcard(&address))
        text_copy(address.host, sizeof address.host, split_address(profile->bus).host);
    return address;
}

static void run_sentinels(struct client *client, const struct bytes *words, size_t)
{
    struct shard_view view;
    if (!require_shard(client, words[0], &view))
        return;
    const struct member *others[OTHERS_MAX];
    size_t other_count = list_others(client->sentinel->hub, &view, others);
    size_t reachable = 0;
    for (size_t i = 0; i < other_count; i++)
        if (sentinel_address(others[i]).port)
            others[reachable++] = others[i];
    resp_array(&client->writer, reachable);
    for (size_t i = 0; i < reachable; i++) {
        const struct host_port address = sentinel_address(others[i]);
        struct resp_fields fields;
        start_fields(&fields, others[i]->profile.name, &address, others[i],
                     others[i]->health == HEALTH_ALIVE ? "sentinel" : "s_down,sentinel,disconnected");
        resp_fields_write(&client->writer, &fields);
    }
}

static void run_ckquorum(struct client *client, const struct bytes *words, size_t)
{
    struct shard_view view;
    if (!require_shard(client, words[0], &view))
        return;
    size_t usable = 0;
    for (size_t i = 0; i < view.voter_count; i++) {
        const struct member *voter = view_member_named(hub_node(client->sentinel->hub), view.voters[i]);
        usable += voter && voter->health == HEALTH_ALIVE && voter->status <= STATUS_LEAVING;
    }
    if (usable >= quorum_of(&view))
        resp_line(&client->writer,
                  "+OK %zu usable Sentinels. Quorum and failover authorization can be reached", usable);
    else
        resp_line(&client->writer, "-NOQUORUM %zu usable Sentinels. A failover needs %zu of the %zu voters",
                  usable, quorum_of(&view), view.voter_count);
}

static void on_switched(void *context, const struct outcome *outcome)
{
    struct client *client = context;
    client->command = nullptr;
    if (outcome->code == OUTCOME_DONE)
        resp_line(&client->writer, "+OK");
    else
        resp_line(&client->writer, "-%s %s", outcome->code == OUTCOME_CONFLICT ? "INPROG" : "ERR",
                  outcome->text);
    client_resume(client);
}

static void run_failover(struct client *client, const struct bytes *words, size_t count)
{
    struct shard_view view;
    if (count > 1 && !resp_word_is(words[1], "coordinated"))
        resp_line(&client->writer, "-ERR the only option is COORDINATED, which every failover here is");
    else if (require_shard(client, words[0], &view))
        client->command =
            hub_command(client->sentinel->hub,
                        &(struct command){COMMAND_SWITCHOVER, .shard = view.config->name, .member = ""},
                        on_switched, client);
}

static void run_myid(struct client *client, const struct bytes *, size_t)
{
    char run_id[RUN_ID_SIZE];
    format_run_id(run_id, view_self(hub_node(client->sentinel->hub)));
    resp_text(&client->writer, run_id);
}

void run_sentinel(struct client *client, const struct bytes *words, size_t count)
{
    static const struct resp_command commands[] = {
        {"get-master-addr-by-name", 1, 1, RIGHT_READ, run_get_address},
        {"get-primary-addr-by-name", 1, 1, RIGHT_READ, run_get_address},
        {"masters", 0, 0, RIGHT_READ, run_masters},
        {"primaries", 0, 0, RIGHT_READ, run_masters},
        {"master", 1, 1, RIGHT_READ, run_master},
        {"primary", 1, 1, RIGHT_READ, run_master},
        {"replicas", 1, 1, RIGHT_READ, run_replicas},
        {"slaves", 1, 1, RIGHT_READ, run_replicas},
        {"sentinels", 1, 1, RIGHT_READ, run_sentinels},
        {"ckquorum", 1, 1, RIGHT_READ, run_ckquorum},
        {"myid", 0, 0, RIGHT_READ, run_myid},
        {"failover", 1, 2, RIGHT_ADMIN, run_failover},
    };
    client_dispatch(client, commands, COUNT_OF(commands), "sentinel ", words, count);
}

void run_info(struct client *client, const struct bytes *, size_t)
{
    const struct sentinel *sentinel = client->sentinel;
    const struct cluster_config *config = view_config(hub_node(sentinel->hub));
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fprintf(out,
            "# Server\r\nredis_version:" REDIS_VERSION
            "\r\nredis_mode:sentinel\r\nhearsay_version:" HEARSAY_VERSION
            "\r\n\r\n# Clients\r\nconnected_clients:%zu\r\n\r\n# "
            "Sentinel\r\nsentinel_masters:%zu\r\nsentinel_tilt:0\r\n",
            sentinel->client_count, config->shard_count);
    for (size_t i = 0; i < config->shard_count; i++) {
        const struct member *others[OTHERS_MAX];
        struct shard_view view;
        if (!shard_now(sentinel->hub, config->shards[i].name, &view))
            continue;
        const struct host_port address = primary_address(&view);
        fprintf(out, "master%zu:name=%s,status=%s,address=%s:%u,slaves=%zu,sentinels=%zu\r\n", i,
                view.config->name, address.port ? "ok" : "odown", address.host, address.port,
                replica_count(&view), list_others(sentinel->hub, &view, others) + 1);
    }
    char *text = text_stream_close(&stream);
    resp_text(&client->writer, text);
    free(text);
}

void run_role(struct client *client, const struct bytes *, size_t)
{
    const struct routes *routes = client->sentinel->routes;
    resp_array(&client->writer, 2);
    resp_text(&client->writer, "sentinel");
    resp_array(&client->writer, routes_count(routes));
    for (size_t i = 0; i < routes_count(routes); i++)
        resp_text(&client->writer, routes_at(routes, i)->name);
}
