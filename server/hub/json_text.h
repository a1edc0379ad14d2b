/* JSON is UTF-8, and what a server or a hook says may not be. */
#pragma once

#include <jansson.h>

/* A new string. In text that is not UTF-8, whatever is not printable ASCII becomes '?'. */
json_t *json_text(const char *text);
