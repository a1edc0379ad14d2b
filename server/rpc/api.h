/* The gRPC listener with Hearsay's own services, as the daemon sees it. */
#pragma once

#include "rpc/rpc.h"

struct api;
struct hub;

/* Listens on the member's `grpc` address. It keeps nothing that points into `settings`. */
struct api *api_new(struct event_base *loop, struct hub *hub, const struct settings *settings,
                    struct error *error);
/* Takes up new certificates, tokens and address, and ends the calls that have lost their right. On failure
 * nothing changes. */
bool api_reload(struct api *api, const struct settings *settings, struct error *error);
/* Stops listening, ends every stream as UNAVAILABLE, sends GOAWAY and lets the calls under way finish.
 * `done` runs once, within a second, and never from inside this call. */
void api_shut_down(struct api *api, void (*done)(void *context), void *context);
/* Runs `closed` for every call that is kept: so free it before the hub, and before whatever registered a
 * service on it. NULL is allowed. */
void api_free(struct api *api);

/* For further services. */
struct rpc_server *api_server(struct api *api);
/* For further listeners. The pointer stays the same across reloads. */
const struct access *api_access(const struct api *api);
