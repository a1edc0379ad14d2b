#include "mesh/health.h"

#include "core/base/memory.h"
#include "grpc/health/v1/health.pb-c.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

typedef Grpc__Health__V1__HealthCheckResponse__ServingStatus serving_status;

struct watch {
    struct health_service *service;
    struct rpc_call *call;
    char name[2 * NAME_SIZE]; /* one that is cut short is too long to be known */
    serving_status sent;
    struct watch *prev, *next;
};

struct health_service {
    struct hub *hub;
    struct subscription *subscription;
    struct watch *watches;
};

static serving_status serving_if(bool serving)
{
    return serving ? STATUS(SERVING) : STATUS(NOT_SERVING);
}

static serving_status status_of(const struct health_service *service, const char *name)
{
    if (!name[0])
        return STATUS(SERVING);
    if (strcmp(name, "/primary") == 0)
        return serving_if(self_is_primary(service->hub));
    if (strcmp(name, "/replica") == 0)
        return serving_if(self_is_replica(service->hub));
    struct shard_view view;
    const struct mesh_name parts = mesh_name_of(name);
    if (!shard_now(service->hub, parts.shard, &view))
        return STATUS(SERVICE_UNKNOWN);
    bool readable = false;
    for (size_t i = 0; i < view.member_count; i++)
        readable |= view.members[i].readable;
    return serving_if(parts.replicas ? readable : view.primary != nullptr);
}

static void check(void *context, struct rpc_call *call, const void *request)
{
    const char *name = ((const Grpc__Health__V1__HealthCheckRequest *)request)->service;
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = status_of(context, name);
    if (reply.status == STATUS(SERVICE_UNKNOWN))
        rpc_fail(call, HEARSAY_NOT_FOUND,
                 "no such service: ask for SHARD, SHARD.replicas, /primary or /replica");
    else
        rpc_reply(call, &reply.base);
}

static void catch_up(void *state)
{
    struct watch *watch = state;
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = status_of(watch->service, watch->name);
    if (reply.status == watch->sent)
        return;
    watch->sent = reply.status;
    rpc_send(watch->call, &reply.base);
}

static void on_closed(void *state)
{
    struct watch *watch = state;
    DL_DELETE(watch->service->watches, watch);
    free(watch);
}

static void start_watch(void *context, struct rpc_call *call, const void *request)
{
    static const struct rpc_hooks hooks = {.closed = on_closed};
    struct watch *watch = memory_new(1, sizeof *watch);
    *watch = (struct watch){.service = context, .call = call, .sent = STATUS(UNKNOWN)};
    text_copy(watch->name, sizeof watch->name,
              ((const Grpc__Health__V1__HealthCheckRequest *)request)->service);
    DL_APPEND(watch->service->watches, watch);
    rpc_keep(call, &hooks, watch);
    catch_up(watch);
}

/* A member's own role can change while no route does, so this follows the hub. */
static void on_update(void *context, const struct update *update)
{
    struct health_service *service = context;
    const struct member *member =
        update->kind == UPDATE_MEMBER ? view_member_named(hub_node(service->hub), update->name) : nullptr;
    const char *shard = update->kind == UPDATE_SHARD ? update->name : member ? member->profile.shard : "";
    if (!shard[0] && update->kind != UPDATE_CONFIG)
        return;
    for (struct watch *watch = service->watches; watch; watch = watch->next)
        if (watch->name[0] == '/' || strncmp(watch->name, shard, strlen(shard)) == 0)
            catch_up(watch);
}

struct health_service *health_service_new(struct rpc_server *server, struct hub *hub)
{
    /* Probes, such as the kubelet's, cannot show a credential. */
    static const struct rpc_method methods[] = {
        {"Check", RPC_UNARY, RIGHT_NONE, check},
        {"Watch", RPC_SERVER_STREAM, RIGHT_READ, start_watch},
    };
    struct health_service *service = memory_new(1, sizeof *service);
    *service = (struct health_service){hub, hub_subscribe(hub, on_update, service), nullptr};
    rpc_register(server, &grpc__health__v1__health__descriptor, methods, COUNT_OF(methods), service);
    return service;
}

void health_service_free(struct health_service *service)
{
    hub_unsubscribe(service->subscription);
    free(service);
}
