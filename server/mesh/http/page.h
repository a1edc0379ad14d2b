/* The status page: three files that never change, and the JSON that its script asks for. */
#pragma once

#include "hub/hub.h"

struct evbuffer;

extern const uint8_t page_html[], page_css[], page_js[];

void page_write_status(const struct hub *hub, struct evbuffer *out);
