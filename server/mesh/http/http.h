/* Health checks, metrics and the status page. Nothing here changes anything. */
#pragma once

#include "hub/hub.h"

struct event_base;

struct http *http_new(struct event_base *loop, struct hub *hub);
void http_free(struct http *http);
/* Takes over a listening socket, or with -1 stops listening. */
void http_listen(struct http *http, int fd);
/* Whether other hosts may see the status page. */
void http_publish_page(struct http *http, bool public);
