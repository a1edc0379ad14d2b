/* grpc.health.v1. */
#pragma once

#include "mesh/routes.h"
#include "rpc/rpc.h"

struct health_service *health_service_new(struct rpc_server *server, struct hub *hub);
/* After the server, whose calls it keeps. */
void health_service_free(struct health_service *service);
