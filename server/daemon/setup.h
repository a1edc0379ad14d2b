/* What the file's settings mean to the core and the bus. */
#pragma once

#include "bus/frame.h"
#include "config/settings.h"
#include "core/node.h"

struct store;

struct node *setup_node(const struct settings *settings, const struct store *store, double load,
                        struct effect_sink sink);
struct identity setup_identity(const struct settings *settings, const struct store *store);

/* Whether the file differs from the committed configuration; `text` then says how, and what to run. */
bool setup_drift(const struct settings *settings, const struct node *node, char text[TEXT_SIZE]);
/* False if `fresh` changes what only a restart can. */
bool setup_can_reload(const struct settings *running, const struct settings *fresh, struct error *error);
