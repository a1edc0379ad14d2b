/* The aggregated discovery service, in its state-of-the-world form. */
#pragma once

#include "mesh/routes.h"
#include "rpc/rpc.h"

struct xds *xds_new(struct event_base *loop, struct rpc_server *server, struct hub *hub,
                    struct routes *routes);
/* After the server, whose calls it keeps. */
void xds_free(struct xds *xds);
