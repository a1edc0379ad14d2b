#include "config/describe.h"
#include "core/base/memory.h"
#include "rpc/services/proposal.h"
#include "rpc/services/reply_cache.h"
#include "rpc/services/watchers.h"

#include <stdlib.h>

struct config_calls {
    struct hub *hub;
    struct subscription *subscription;
    struct yaml_reader *reader;
    struct watchers *watchers;
    struct reply_cache reply;  /* to GetConfig */
    struct rpc_packet *notice; /* to watchers; NULL until one needs it */
    uint64_t notice_version;
};

struct config_watcher {
    struct watcher base;
    uint64_t version; /* that it has */
    bool wants_current;
};

static void get_config(void *context, struct rpc_call *call, const void *)
{
    struct config_calls *service = context;
    if (reply_cache_serve(&service->reply, call, 0))
        return;
    const struct cluster_config *config = view_config(hub_node(service->hub));
    Hearsay__V1__GetConfigResponse reply = HEARSAY__V1__GET_CONFIG_RESPONSE__INIT;
    reply.version = config_version_of(service->hub);
    reply.config = cluster_config_encode(config, rpc_arena(call));
    reply.yaml = config_to_yaml(config, hub_cluster_name(service->hub));
    reply_cache_fill(&service->reply, call, &reply.base, NEVER);
    free(reply.yaml);
}

static void validate_config(void *context, struct rpc_call *call, const void *message)
{
    struct config_calls *service = context;
    const Hearsay__V1__ValidateConfigRequest *request = message;
    struct proposal proposal = {.intent = PROPOSAL_VALIDATE};
    if (request->source_case == HEARSAY__V1__VALIDATE_CONFIG_REQUEST__SOURCE_YAML)
        proposal.yaml = request->yaml;
    if (request->source_case == HEARSAY__V1__VALIDATE_CONFIG_REQUEST__SOURCE_CONFIG)
        proposal.message = request->config;
    proposal_start(service->hub, service->reader, call, &proposal);
}

static void apply_config(void *context, struct rpc_call *call, const void *message)
{
    struct config_calls *service = context;
    const Hearsay__V1__ApplyConfigRequest *request = message;
    struct proposal proposal = {.intent = request->dry_run ? PROPOSAL_DRY_RUN : PROPOSAL_APPLY,
                                .base_version = request->base_version};
    if (request->source_case == HEARSAY__V1__APPLY_CONFIG_REQUEST__SOURCE_YAML)
        proposal.yaml = request->yaml;
    if (request->source_case == HEARSAY__V1__APPLY_CONFIG_REQUEST__SOURCE_CONFIG)
        proposal.message = request->config;
    proposal_start(service->hub, service->reader, call, &proposal);
}

static void catch_up(void *context, struct watcher *base)
{
    struct config_calls *service = context;
    struct config_watcher *watcher = (struct config_watcher *)base;
    if (!service->notice) {
        Hearsay__V1__WatchConfigResponse notice = HEARSAY__V1__WATCH_CONFIG_RESPONSE__INIT;
        notice.version = config_version_of(service->hub);
        notice.config = cluster_config_encode(view_config(hub_node(service->hub)), rpc_arena(base->call));
        service->notice = rpc_pack(&notice.base);
        service->notice_version = notice.version;
    }
    if (!watcher->wants_current && service->notice_version <= watcher->version)
        return;
    watcher->wants_current = false;
    watcher->version = service->notice_version;
    rpc_send_packet(base->call, service->notice);
}

static void watch_config(void *context, struct rpc_call *call, const void *message)
{
    struct config_calls *service = context;
    const Hearsay__V1__WatchConfigRequest *request = message;
    struct config_watcher *watcher = watchers_add(service->watchers, call, message, sizeof *watcher);
    if (!watcher)
        return;
    watcher->version = request->after_version;
    watcher->wants_current = request->after_version == 0;
}

static void drop_packets(struct config_calls *service)
{
    reply_cache_drop(&service->reply);
    rpc_packet_release(service->notice);
    service->notice = nullptr;
}

static void on_update(void *context, const struct update *update)
{
    struct config_calls *service = context;
    if (update->kind != UPDATE_CONFIG)
        return;
    drop_packets(service);
    watchers_wake(service->watchers);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method methods[] = {
        {"GetConfig", RPC_UNARY, RIGHT_READ, get_config},
        {"ValidateConfig", RPC_UNARY, RIGHT_READ, validate_config},
        {"ApplyConfig", RPC_UNARY, RIGHT_ADMIN, apply_config},
        {"WatchConfig", RPC_SERVER_STREAM, RIGHT_READ, watch_config},
    };
    struct config_calls *service = memory_new(1, sizeof *service);
    service->hub = host->hub;
    service->reader = yaml_reader_new(host->loop);
    service->watchers = watchers_new(host->loop, catch_up, service);
    service->subscription = hub_subscribe(host->hub, on_update, service);
    rpc_register(host->server, &hearsay__v1__config_service__descriptor, methods, COUNT_OF(methods), service);
    return service;
}

static void stop(void *state)
{
    struct config_calls *service = state;
    hub_unsubscribe(service->subscription);
    watchers_free(service->watchers);
    yaml_reader_free(service->reader);
    drop_packets(service);
    free(service);
}

const struct api_service config_service = {start, stop};
