/* WorkloadService: the app driver's stream. */
#pragma once

struct driver;
struct rpc_server;

/* `*driver` is the member's driver, or NULL, whenever a call arrives. The variable must outlast the server.
 */
void workload_register(struct rpc_server *server, struct driver **driver);
