#include "daemon/front.h"

#include "core/base/memory.h"
#include "mesh/mesh.h"
#include "rpc/api.h"
#include "rpc/workload.h"

#include <stdlib.h>

struct front {
    struct api *api;
    struct mesh *mesh;
};

struct front *front_new(struct event_base *loop, struct hub *hub, struct driver **driver,
                        const struct settings *settings, struct error *error)
{
    struct api *api = api_new(loop, hub, settings, error);
    struct mesh *mesh = api ? mesh_new(loop, hub, api, settings, error) : nullptr;
    if (!mesh) {
        api_free(api);
        return nullptr;
    }
    workload_register(api_server(api), driver);
    struct front *front = memory_new(1, sizeof *front);
    *front = (struct front){api, mesh};
    return front;
}

bool front_reload(struct front *front, const struct settings *fresh, struct error *error)
{
    return mesh_reload(front->mesh, fresh, error);
}

void front_shut_down(struct front *front, void (*done)(void *context), void *context)
{
    api_shut_down(front->api, done, context);
}

void front_free(struct front *front)
{
    api_free(front->api);
    mesh_free(front->mesh);
    free(front);
}
