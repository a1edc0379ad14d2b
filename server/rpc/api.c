#include "rpc/api.h"

#include "core/base/memory.h"
#include "hub/net.h"
#include "rpc/services/services.h"
#include "rpc/transport/server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct api_service *const services[] = {
    &membership_service, &shards_service, &shard_commands_service, &events_service,
    &config_service,     &status_service, &reflection_service,
};

struct api {
    struct access *access;
    struct rpc_server *server;
    char *address;
    int fd; /* the server's; -1 once it is shutting down */
    void *states[COUNT_OF(services)];
};

static int listen_safely(const struct access *access, const char *address, struct error *error)
{
    int fd = net_listen(address, error);
    if (fd < 0 || access_allows_listener(access, fd, address, error))
        return fd;
    close(fd);
    return -1;
}

static void take_listener(struct api *api, int fd, const char *address)
{
    free(api->address);
    api->address = memory_copy_text(address);
    api->fd = fd;
    rpc_server_listen(api->server, fd);
}

struct api *api_new(struct event_base *loop, struct hub *hub, const struct settings *settings,
                    struct error *error)
{
    const char *address = settings->self->profile.grpc;
    struct access *access = access_new(&settings->tls, &settings->api, error);
    int fd = access ? listen_safely(access, address, error) : -1;
    if (fd < 0) {
        access_free(access);
        return nullptr;
    }
    struct api *api = memory_new(1, sizeof *api);
    struct rpc_limits limits = rpc_default_limits();
    api->access = access;
    api->server = rpc_server_new(loop, hub, access, &limits);
    for (size_t i = 0; i < COUNT_OF(services); i++)
        api->states[i] = services[i]->start(&(struct service_host){api->server, loop, hub});
    take_listener(api, fd, address);
    return api;
}

static bool follow_address(struct api *api, const struct access *access, const char *address,
                           struct error *error)
{
    if (strcmp(address, api->address) == 0)
        return access_allows_listener(access, api->fd, address, error);
    int fd = listen_safely(access, address, error);
    if (fd < 0)
        return false;
    take_listener(api, fd, address);
    /* The new rules may be looser than the old address allows, so its clients must go. */
    rpc_server_dismiss_all(api->server, "this member's API has moved to another address");
    return true;
}

bool api_reload(struct api *api, const struct settings *settings, struct error *error)
{
    if (api->fd < 0)
        return error_set(error, "this member is shutting down");
    struct access *fresh = access_new(&settings->tls, &settings->api, error);
    if (!fresh || !follow_address(api, fresh, settings->self->profile.grpc, error)) {
        access_free(fresh);
        return false;
    }
    if (access_has_tls(fresh) && !access_has_tls(api->access))
        rpc_server_dismiss_all(api->server, "this member now needs TLS");
    access_replace(api->access, fresh);
    rpc_server_access_changed(api->server);
    return true;
}

void api_shut_down(struct api *api, void (*done)(void *context), void *context)
{
    api->fd = -1;
    rpc_server_shut_down(api->server, done, context);
}

void api_free(struct api *api)
{
    if (!api)
        return;
    rpc_server_free(api->server);
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (services[i]->stop)
            services[i]->stop(api->states[i]);
    access_free(api->access);
    free(api->address);
    free(api);
}

struct rpc_server *api_server(struct api *api)
{
    return api->server;
}

const struct access *api_access(const struct api *api)
{
    return api->access;
}
