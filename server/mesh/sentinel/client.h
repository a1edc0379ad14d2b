/* One connection to the Sentinel listener, as its commands see it. */
#pragma once

#include "config/address.h"
#include "mesh/sentinel/resp.h"
#include "mesh/sentinel/sentinel.h"

/* Clients choose what to send by this. */
#define REDIS_VERSION "7.0.0"

enum {
    TOPICS_MAX = 128,
    TOPIC_SIZE = 128
};

struct sentinel {
    struct event_base *loop;
    struct hub *hub;
    const struct routes *routes;
    const struct access *access;
    struct routes_listener follower;
    struct listener *listener;
    struct client *clients;
    size_t client_count;
    size_t client_limit;
    int64_t last_client_id;
    struct resp_output replies; /* of the client whose turn it is, until that ends */
    struct counter *commands;
    struct counter *refused;
};

/* A channel or a pattern. */
struct topic {
    bool is_pattern;
    char name[TOPIC_SIZE];
};

struct client {
    struct sentinel *sentinel;
    struct bufferevent *connection;
    struct resp_writer writer;
    instant_ms now; /* when its turn began, which is after its requests arrived */
    int64_t id;
    char name[NAME_SIZE];

    bool judged; /* `right` is known, which takes the TLS handshake */
    enum right right;
    bool has_token;
    struct token_digest token;

    /* It reads no further request while it waits for either. */
    struct pending_command *command;
    bool held;
    struct event *timer; /* ends a hold, or the time that it has to authenticate */
    bool closing;        /* once its replies are out */

    size_t topic_count;
    struct topic *topics;
    struct client *prev, *next;
};

/* A command, or a subcommand of one. `least` and `most` count the words after its name. */
struct resp_command {
    const char *name;
    size_t least;
    size_t most;
    enum right right;
    void (*run)(struct client *client, const struct bytes *words, size_t count);
};

/* commands.c. `words` starts with the name; `parent` is that of the command it belongs to, or "". */
void client_run(struct client *client, const struct resp_request *request);
void client_dispatch(struct client *client, const struct resp_command *commands, size_t command_count,
                     const char *parent, const struct bytes *words, size_t count);

/* sentinel.c */
void client_judge(struct client *client);
/* Leaves the request unanswered, to be run again at `until` or when a route changes. */
void client_hold(struct client *client, instant_ms until);
/* Sends what was written outside a request, and goes on reading. It may free the client. */
void client_resume(struct client *client);

/* discovery.c */
void run_sentinel(struct client *client, const struct bytes *words, size_t count);
void run_info(struct client *client, const struct bytes *words, size_t count);
void run_role(struct client *client, const struct bytes *words, size_t count);

/* pubsub.c */
void run_subscribe(struct client *client, const struct bytes *words, size_t count);
void run_psubscribe(struct client *client, const struct bytes *words, size_t count);
void run_unsubscribe(struct client *client, const struct bytes *words, size_t count);
void run_punsubscribe(struct client *client, const struct bytes *words, size_t count);
void publish_move(void *sentinel, const struct route *before, const struct route *after);
/* Host "" and port 0 if it is no address. */
struct host_port split_address(const char *address);
