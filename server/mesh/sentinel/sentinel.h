/* Redis Sentinel's protocol, so that its clients find the primary with no change. */
#pragma once

#include "mesh/routes.h"
#include "rpc/access.h"

struct sentinel *sentinel_new(struct event_base *loop, struct hub *hub, struct routes *routes,
                              const struct access *access);
void sentinel_free(struct sentinel *sentinel);

/* Takes over a listening socket, or with -1 stops listening. Either way the clients so far are dismissed. */
void sentinel_listen(struct sentinel *sentinel, int fd);
/* Takes over a connection, which need not be a socket. */
void sentinel_serve(struct sentinel *sentinel, struct bufferevent *connection);
/* Dismisses the clients that the new TLS settings and credentials no longer let in. */
void sentinel_access_changed(struct sentinel *sentinel);
