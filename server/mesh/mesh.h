/* What proxies and existing clients talk to: xDS and health on the API's port, HTTP, and Sentinel. */
#pragma once

#include "rpc/api.h"

/* Listens where `settings` says, and keeps nothing that points into it. On failure it has added nothing to
 * the API. */
struct mesh *mesh_new(struct event_base *loop, struct hub *hub, struct api *api,
                      const struct settings *settings, struct error *error);
/* Reloads the API and the mesh, which share their credentials. On failure neither changes. */
bool mesh_reload(struct mesh *mesh, const struct settings *settings, struct error *error);
/* After the API, and before the hub. */
void mesh_free(struct mesh *mesh);
