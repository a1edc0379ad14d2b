/* The IP addresses of services. xDS carries no host name, so those are looked up, off the loop and again
 * every few seconds. */
#pragma once

#include "hub/hub.h"
#include "hub/net.h"

/* `changed` runs when a name has got a new address. */
struct addresses *addresses_new(struct event_base *loop, const struct hub *hub,
                                void (*changed)(void *context), void *context);
void addresses_free(struct addresses *addresses);
/* False while it is not known. */
bool addresses_find(struct addresses *addresses, const char *address, char ip[IP_TEXT_SIZE], uint16_t *port);
/* Grows with each change. */
uint64_t addresses_version(const struct addresses *addresses);
