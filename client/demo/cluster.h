/* Three sidecars and their servers, on free loopback ports, in the current directory. */
#pragma once

#include "client/demo/server.h"
#include "config/secrets.h"

#include <hearsay/client.h>

enum {
    HOST_COUNT = 3
};

struct host {
    char name[2];
    char api[NAME_SIZE];
    uint16_t bus_port;
    uint16_t server_port;
    pid_t sidecar;
    pid_t server; /* 0 if the sidecar starts it */
    struct hearsay *client;
};

/* Starts zeroed, but for `kind`. */
struct cluster {
    const struct server_kind *kind;
    char password[CLUSTER_KEY_TEXT_SIZE];
    char addresses[TEXT_SIZE]; /* of every API */
    struct host hosts[HOST_COUNT];
};

bool cluster_start(struct cluster *cluster, const char *daemon, struct error *error);
bool cluster_start_server(struct cluster *cluster, struct host *host, struct error *error);
bool cluster_kill_server(struct cluster *cluster, struct host *host, struct error *error);
/* False if a process has exited by itself. */
bool cluster_is_running(struct cluster *cluster, struct error *error);
/* -1 if no host has that name. */
int cluster_index_of(const char *name);
/* Leaves no process. */
void cluster_stop(struct cluster *cluster);
