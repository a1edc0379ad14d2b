#include "client/demo/cluster.h"

#include "client/cli/files.h"
#include "client/demo/children.h"
#include "core/base/rng.h"
#include "hub/clock.h"

#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* Above Linux's ephemeral ports, so that no connection takes the port of the server that is down. */
    PORT_FIRST = 61000,
    PORT_LAST = 65535,
    PORTS_PER_HOST = 4, /* the bus's two, the API's and the server's */
    BLOCK_SIZE = HOST_COUNT * PORTS_PER_HOST,
    BLOCK_COUNT = (PORT_LAST - PORT_FIRST) / BLOCK_SIZE,
    CALL_TIMEOUT_MS = 2000,
    CONFIG_SIZE = 2048,
};

static bool is_free(unsigned port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool bound = bind(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return bound;
}

/* The first of BLOCK_SIZE free ports, or 0. */
static unsigned find_ports(void)
{
    uint64_t start = rng_mix((uint64_t)clock_now_us()) % BLOCK_COUNT;
    for (unsigned tried = 0; tried < BLOCK_COUNT; tried++) {
        unsigned first = PORT_FIRST + (unsigned)((start + tried) % BLOCK_COUNT) * BLOCK_SIZE;
        unsigned count = 0;
        while (count < BLOCK_SIZE && is_free(first + count))
            count++;
        if (count == BLOCK_SIZE)
            return first;
    }
    return 0;
}

static bool plan_hosts(struct cluster *cluster, struct error *error)
{
    unsigned port = find_ports();
    if (!port)
        return error_set(error, "there are no free ports on 127.0.0.1 above %d", PORT_FIRST);
    for (int i = 0; i < HOST_COUNT; i++, port += PORTS_PER_HOST) {
        struct host *host = &cluster->hosts[i];
        *host = (struct host){
            .name = {(char)('a' + i)}, .bus_port = (uint16_t)port, .server_port = (uint16_t)(port + 3)};
        text_format(host->api, sizeof host->api, "127.0.0.1:%u", port + 2);
        text_append(cluster->addresses, sizeof cluster->addresses, "%s%s", i ? "," : "", host->api);
        struct hearsay_status status;
        host->client = hearsay_new(
            &(struct hearsay_options){.addresses = host->api, .timeout_ms = CALL_TIMEOUT_MS}, &status);
        if (!host->client)
            return error_set(error, "%s", status.message);
    }
    return true;
}

int cluster_index_of(const char *name)
{
    return *name >= 'a' && *name < 'a' + HOST_COUNT ? *name - 'a' : -1;
}

static bool write_files(struct cluster *cluster, struct error *error)
{
    const struct server_kind *kind = cluster->kind;
    char text[CONFIG_SIZE];
    text_format(text, sizeof text,
                "cluster: demo\nkey_file: cluster.key\n"
                "shards:\n  %s:\n    driver: %s\n    password_file: password\nmembers:\n",
                kind->shard, kind->driver);
    for (const struct host *host = cluster->hosts; host < cluster->hosts + HOST_COUNT; host++) {
        text_append(text, sizeof text,
                    "  %s:\n    bus: 127.0.0.1:%u\n    grpc: %s\n    data_dir: %s\n"
                    "    shard: %s\n    service: 127.0.0.1:%u\n",
                    host->name, host->bus_port, host->api, host->name, kind->shard, host->server_port);
        if (kind->directory_key)
            text_append(text, sizeof text, "    %s: %s.server\n", kind->directory_key, host->name);
    }
    return key_generate(cluster->password, error) &&
           file_create("password", 0600, cluster->password, error) && key_file_create("cluster.key", error) &&
           file_create("cluster.yaml", 0600, text, error);
}

bool cluster_start_server(struct cluster *cluster, struct host *host, struct error *error)
{
    if (!cluster->kind->start)
        return true;
    host->server = cluster->kind->start(host->name, host->server_port, cluster->password, error);
    return host->server != 0;
}

bool cluster_start(struct cluster *cluster, const char *daemon, struct error *error)
{
    if (!plan_hosts(cluster, error) || !write_files(cluster, error))
        return false;
    children_adopt_orphans();
    for (struct host *host = cluster->hosts; host < cluster->hosts + HOST_COUNT; host++) {
        if (!cluster_start_server(cluster, host, error))
            return false;
        const char *arguments[] = {daemon, "--config", "cluster.yaml", "--name", host->name, nullptr};
        host->sidecar = child_start(host->name, arguments, error);
        if (!host->sidecar)
            return false;
    }
    return true;
}

bool cluster_kill_server(struct cluster *cluster, struct host *host, struct error *error)
{
    if (host->server) {
        child_kill(&host->server);
        return true;
    }
    pid_t pid = cluster->kind->find(host->name);
    return (pid && kill(pid, SIGKILL) == 0) || error_set(error, "cannot find the server of %s", host->name);
}

bool cluster_is_running(struct cluster *cluster, struct error *error)
{
    for (struct host *host = cluster->hosts; host < cluster->hosts + HOST_COUNT; host++) {
        if (!child_is_running(&host->sidecar))
            return error_set(error, "the sidecar of %s has exited", host->name);
        if (host->server && !child_is_running(&host->server))
            return error_set(error, "the server of %s has exited", host->name);
    }
    return true;
}

void cluster_stop(struct cluster *cluster)
{
    /* The sidecars go first, or they would restart their servers. */
    for (struct host *host = cluster->hosts; host < cluster->hosts + HOST_COUNT; host++) {
        child_kill(&host->sidecar);
        hearsay_free(host->client);
    }
    children_end_all();
}
