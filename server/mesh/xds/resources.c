#include "mesh/xds/resources.h"

#include "envoy/resources.pb-c.h"

#include <string.h>

#define URL(type) "type.googleapis.com/envoy." type
#define NEW(arena, type) arena_message(arena, &envoy__##type##__descriptor)

static Envoy__ConfigSource *this_stream(struct arena *arena)
{
    Envoy__ConfigSource *source = NEW(arena, config_source);
    source->ads = NEW(arena, config_source__aggregated_config_source);
    source->resource_api_version = ENVOY__CONFIG_SOURCE__API_VERSION__V3;
    return source;
}

static struct bytes build_cluster(const struct resource_source *source, char *name)
{
    struct arena *arena = source->arena;
    Envoy__Cluster *cluster = NEW(arena, cluster);
    cluster->name = name;
    cluster->type = ENVOY__CLUSTER__DISCOVERY_TYPE__EDS;
    cluster->eds_cluster_config = NEW(arena, eds_cluster_config);
    cluster->eds_cluster_config->eds_config = this_stream(arena);
    cluster->connect_timeout = NEW(arena, duration);
    cluster->connect_timeout->seconds = 1;
    /* At Envoy's default, it would use the unhealthy servers too once half are. */
    cluster->common_lb_config = NEW(arena, common_lb_config);
    cluster->common_lb_config->healthy_panic_threshold = NEW(arena, percent);
    return arena_pack(arena, &cluster->base);
}

static Envoy__LocalityLbEndpoints *locality_for(Envoy__ClusterLoadAssignment *assignment, const char *zone,
                                                struct arena *arena)
{
    for (size_t i = 0; i < assignment->n_endpoints; i++)
        if (strcmp(assignment->endpoints[i]->locality->zone, zone) == 0)
            return assignment->endpoints[i];
    Envoy__LocalityLbEndpoints *locality = NEW(arena, locality_lb_endpoints);
    locality->locality = NEW(arena, locality);
    locality->locality->zone = arena_text(arena, zone);
    locality->lb_endpoints = arena_new(arena, SHARD_MEMBERS_MAX, sizeof(void *));
    locality->load_balancing_weight = NEW(arena, uint32_value);
    return assignment->endpoints[assignment->n_endpoints++] = locality;
}

static bool is_listed(const Envoy__ClusterLoadAssignment *assignment, const char *ip, uint16_t port)
{
    for (size_t i = 0; i < assignment->n_endpoints; i++) {
        for (size_t j = 0; j < assignment->endpoints[i]->n_lb_endpoints; j++) {
            const Envoy__SocketAddress *other =
                assignment->endpoints[i]->lb_endpoints[j]->endpoint->address->socket_address;
            if (other->port_value == port && strcmp(other->address, ip) == 0)
                return true;
        }
    }
    return false;
}

static void add_endpoint(const struct resource_source *source, Envoy__ClusterLoadAssignment *assignment,
                         const struct member *member, bool healthy)
{
    struct arena *arena = source->arena;
    char ip[IP_TEXT_SIZE];
    uint16_t port;
    /* gRPC rejects the whole resource if an address is in it twice. */
    if (!addresses_find(source->addresses, member->profile.service, ip, &port) ||
        is_listed(assignment, ip, port))
        return;
    Envoy__LbEndpoint *entry = NEW(arena, lb_endpoint);
    entry->health_status =
        healthy ? ENVOY__LB_ENDPOINT__HEALTH_STATUS__HEALTHY : ENVOY__LB_ENDPOINT__HEALTH_STATUS__UNHEALTHY;
    entry->endpoint = NEW(arena, endpoint);
    entry->endpoint->address = NEW(arena, address);
    Envoy__SocketAddress *socket = entry->endpoint->address->socket_address = NEW(arena, socket_address);
    socket->address = arena_text(arena, ip);
    socket->port_value = port;

    Envoy__LocalityLbEndpoints *locality = locality_for(assignment, member->profile.zone, arena);
    locality->lb_endpoints[locality->n_lb_endpoints++] = entry;
    locality->load_balancing_weight->value += healthy;
}

static struct bytes build_endpoints(const struct resource_source *source, char *name)
{
    const struct mesh_name parts = mesh_name_of(name);
    Envoy__ClusterLoadAssignment *assignment = NEW(source->arena, cluster_load_assignment);
    assignment->cluster_name = name;
    assignment->endpoints = arena_new(source->arena, SHARD_MEMBERS_MAX, sizeof(void *));
    struct shard_view view;
    bool known = shard_now(source->hub, parts.shard, &view);
    if (known && view.primary && !parts.replicas)
        add_endpoint(source, assignment, view.primary, true);
    for (size_t i = 0; known && i < view.member_count; i++) {
        const struct shard_member_view *each = &view.members[i];
        char ip[IP_TEXT_SIZE];
        uint16_t port;
        if (!parts.replicas) /* so that a failover waits for no resolver */
            addresses_find(source->addresses, each->member->profile.service, ip, &port);
        else if (each->member != view.primary)
            add_endpoint(source, assignment, each->member, each->readable);
    }
    /* Envoy refuses a weight of 0, and with none gRPC skips the zone, which is right. */
    for (size_t i = 0; i < assignment->n_endpoints; i++)
        if (assignment->endpoints[i]->load_balancing_weight->value == 0)
            assignment->endpoints[i]->load_balancing_weight = nullptr;
    return arena_pack(source->arena, &assignment->base);
}

static struct bytes build_listener(const struct resource_source *source, char *name)
{
    struct arena *arena = source->arena;
    Envoy__HttpFilter *router = NEW(arena, http_filter);
    router->name = "router";
    router->typed_config = NEW(arena, any);
    router->typed_config->type_url = URL("extensions.filters.http.router.v3.Router");

    Envoy__HttpConnectionManager *manager = NEW(arena, http_connection_manager);
    manager->stat_prefix = name;
    manager->rds = NEW(arena, rds);
    manager->rds->config_source = this_stream(arena);
    manager->rds->route_config_name = name;
    manager->n_http_filters = 1;
    manager->http_filters = &router;
    struct bytes packed = arena_pack(arena, &manager->base);

    Envoy__Listener *listener = NEW(arena, listener);
    listener->name = name;
    listener->api_listener = NEW(arena, api_listener);
    Envoy__Any *any = listener->api_listener->api_listener = NEW(arena, any);
    any->type_url = URL("extensions.filters.network.http_connection_manager.v3.HttpConnectionManager");
    any->value = (ProtobufCBinaryData){packed.size, (uint8_t *)packed.data};
    return arena_pack(arena, &listener->base);
}

static struct bytes build_route(const struct resource_source *source, char *name)
{
    struct arena *arena = source->arena;
    Envoy__Route *route = NEW(arena, route);
    route->match = NEW(arena, route_match);
    route->match->prefix = "/";
    route->route = NEW(arena, route_action);
    route->route->cluster = name;

    Envoy__VirtualHost *host = NEW(arena, virtual_host);
    host->name = name;
    host->n_domains = 1;
    host->domains = (char *[]){"*"};
    host->n_routes = 1;
    host->routes = &route;

    Envoy__RouteConfiguration *configuration = NEW(arena, route_configuration);
    configuration->name = name;
    configuration->n_virtual_hosts = 1;
    configuration->virtual_hosts = &host;
    return arena_pack(arena, &configuration->base);
}

const struct resource_type resource_types[RESOURCE_KIND_COUNT] = {
    [RESOURCE_CLUSTER] = {URL("config.cluster.v3.Cluster"), true, build_cluster},
    [RESOURCE_ENDPOINTS] = {URL("config.endpoint.v3.ClusterLoadAssignment"), false, build_endpoints},
    [RESOURCE_LISTENER] = {URL("config.listener.v3.Listener"), true, build_listener},
    [RESOURCE_ROUTE] = {URL("config.route.v3.RouteConfiguration"), false, build_route},
};
