#include "mesh/mesh.h"

#include "core/base/memory.h"
#include "mesh/health.h"
#include "mesh/http/http.h"
#include "mesh/sentinel/sentinel.h"
#include "mesh/xds/xds.h"

#include "hub/net.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An optional listener. */
struct port {
    char address[ADDRESS_SIZE];
    int fd;      /* -1 if there is no address */
    bool is_new; /* not handed to its server yet */
};

struct ports {
    struct port http;
    struct port sentinel;
};

struct mesh {
    struct api *api;
    struct ports ports;
    struct routes *routes;
    struct xds *xds;
    struct health_service *health;
    struct http *http;
    struct sentinel *sentinel;
};

static bool move_port(struct port *port, const char *address, struct error *error)
{
    if (strcmp(port->address, address) == 0)
        return true;
    *port = (struct port){.fd = address[0] ? net_listen(address, error) : -1, .is_new = true};
    text_copy(port->address, sizeof port->address, address);
    return !address[0] || port->fd >= 0;
}

static bool is_guarded(const struct port *port, const struct settings *settings, struct error *error)
{
    if (port->fd < 0)
        return true;
    struct access *access = access_new(&settings->tls, &settings->api, error);
    bool guarded = access && access_allows_listener(access, port->fd, port->address, error);
    access_free(access);
    return guarded;
}

static bool open_ports(struct ports *ports, const struct settings *settings, struct error *error)
{
    if (!move_port(&ports->http, settings->self->http, error))
        return error_wrap(error, "http");
    if (!move_port(&ports->sentinel, settings->self->profile.sentinel, error) ||
        !is_guarded(&ports->sentinel, settings, error))
        return error_wrap(error, "sentinel");
    return true;
}

static void abandon_ports(const struct ports *ports)
{
    if (ports->http.is_new && ports->http.fd >= 0)
        close(ports->http.fd);
    if (ports->sentinel.is_new && ports->sentinel.fd >= 0)
        close(ports->sentinel.fd);
}

static void take_ports(struct mesh *mesh, const struct ports *ports, const struct settings *settings)
{
    if (ports->http.is_new)
        http_listen(mesh->http, ports->http.fd);
    if (ports->sentinel.is_new)
        sentinel_listen(mesh->sentinel, ports->sentinel.fd);
    mesh->ports = *ports;
    mesh->ports.http.is_new = false;
    mesh->ports.sentinel.is_new = false;
    http_publish_page(mesh->http, settings->api.public_status_page);
    sentinel_access_changed(mesh->sentinel);
}

struct mesh *mesh_new(struct event_base *loop, struct hub *hub, struct api *api,
                      const struct settings *settings, struct error *error)
{
    struct ports ports = {.http.fd = -1, .sentinel.fd = -1};
    if (!open_ports(&ports, settings, error)) {
        abandon_ports(&ports);
        return nullptr;
    }
    struct mesh *mesh = memory_new(1, sizeof *mesh);
    mesh->api = api;
    mesh->routes = routes_new(hub);
    mesh->xds = xds_new(loop, api_server(api), hub, mesh->routes);
    mesh->health = health_service_new(api_server(api), hub);
    mesh->http = http_new(loop, hub);
    mesh->sentinel = sentinel_new(loop, hub, mesh->routes, api_access(api));
    take_ports(mesh, &ports, settings);
    return mesh;
}

bool mesh_reload(struct mesh *mesh, const struct settings *settings, struct error *error)
{
    struct ports ports = mesh->ports;
    if (!open_ports(&ports, settings, error) || !api_reload(mesh->api, settings, error)) {
        abandon_ports(&ports);
        return false;
    }
    take_ports(mesh, &ports, settings);
    return true;
}

void mesh_free(struct mesh *mesh)
{
    sentinel_free(mesh->sentinel);
    http_free(mesh->http);
    health_service_free(mesh->health);
    xds_free(mesh->xds);
    routes_free(mesh->routes);
    free(mesh);
}
