#include "daemon/front.h"

#include "core/base/memory.h"
#include "rpc/api.h"
#include "rpc/workload.h"

#include <stdlib.h>

struct front {
    struct api *api;
};

struct front *front_new(struct event_base *loop, struct hub *hub, struct driver **driver,
                        const struct settings *settings, struct error *error)
{
    struct api *api = api_new(loop, hub, settings, error);
    if (!api)
        return NULL;
    workload_register(api_server(api), driver);
    struct front *front = memory_new(1, sizeof *front);
    front->api = api;
    return front;
}

bool front_reload(struct front *front, const struct settings *running, const struct settings *fresh,
                  struct error *error)
{
    (void)running;
    return api_reload(front->api, fresh, error);
}

void front_shut_down(struct front *front, void (*done)(void *context), void *context)
{
    api_shut_down(front->api, done, context);
}

void front_free(struct front *front)
{
    api_free(front->api);
    free(front);
}
