/* Prometheus's text format. */
#pragma once

#include "hub/hub.h"

struct evbuffer;

struct metrics *metrics_new(struct hub *hub);
void metrics_free(struct metrics *metrics);
void metrics_write(const struct metrics *metrics, struct evbuffer *out);
