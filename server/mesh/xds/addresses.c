#include "mesh/xds/addresses.h"

#include "config/address.h"
#include "core/base/memory.h"
#include "hub/log.h"
#include "hub/task.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    REFRESH_MS = 5000
};

struct known_name {
    struct addresses *addresses;
    char address[ADDRESS_SIZE];
    char ip[IP_TEXT_SIZE];
    bool failing;
    bool in_use;
    struct lookup *lookup;
    UT_hash_handle hh;
};

struct addresses {
    struct event_base *loop;
    const struct hub *hub;
    struct task *refresh;
    struct known_name *names;
    uint64_t version;
    void (*changed)(void *context);
    void *context;
};

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct known_name *name = context;
    name->lookup = nullptr;
    if (resolved->count == 0 && !name->failing)
        log_warning("xDS has no fresh address for %s: %s", name->address, resolved->error.text);
    name->failing = resolved->count == 0;
    /* A resolver may rotate its answers, which is no change. */
    for (size_t i = 0; i < resolved->count; i++)
        if (strcmp(resolved->endpoints[i].ip, name->ip) == 0)
            return;
    if (name->failing)
        return;
    text_copy(name->ip, sizeof name->ip, resolved->endpoints[0].ip);
    name->addresses->version++;
    name->addresses->changed(name->addresses->context);
}

static void look_up(struct known_name *name)
{
    if (!name->lookup)
        name->lookup = net_resolve(name->addresses->loop, name->address, on_resolved, name);
    if (!task_is_set(name->addresses->refresh))
        task_after(name->addresses->refresh, REFRESH_MS);
}

/* Empties the table, and returns its entries. */
static struct known_name *take_all(struct addresses *addresses)
{
    struct known_name *first = addresses->names;
    HASH_CLEAR(hh, addresses->names);
    return first;
}

static void forget(struct known_name *name)
{
    net_cancel(name->lookup);
    free(name);
}

static void refresh(void *context)
{
    struct addresses *addresses = context;
    const struct node *node = hub_node(addresses->hub);
    for (size_t i = 0; i < view_member_count(node); i++) {
        struct known_name *name = nullptr;
        HASH_FIND_STR(addresses->names, view_member_at(node, i)->profile.service, name);
        if (name)
            name->in_use = true;
    }
    for (struct known_name *name = take_all(addresses), *next; name; name = next) {
        next = name->hh.next;
        if (!name->in_use) {
            forget(name);
            continue;
        }
        name->in_use = false;
        HASH_ADD_STR(addresses->names, address, name);
        look_up(name);
    }
}

struct addresses *addresses_new(struct event_base *loop, const struct hub *hub,
                                void (*changed)(void *context), void *context)
{
    struct addresses *addresses = memory_new(1, sizeof *addresses);
    *addresses = (struct addresses){loop, hub, task_new(loop, refresh, addresses), .changed = changed,
                                    .context = context};
    return addresses;
}

void addresses_free(struct addresses *addresses)
{
    for (struct known_name *name = take_all(addresses), *next; name; name = next) {
        next = name->hh.next;
        forget(name);
    }
    task_free(addresses->refresh);
    free(addresses);
}

bool addresses_find(struct addresses *addresses, const char *address, char ip[IP_TEXT_SIZE], uint16_t *port)
{
    struct host_port parts;
    struct error ignored;
    struct in_addr numeric;
    if (!address_parse(&parts, address, &ignored))
        return false;
    *port = parts.port;
    if (address[0] == '[' || inet_pton(AF_INET, parts.host, &numeric) == 1) {
        text_copy(ip, IP_TEXT_SIZE, parts.host);
        return true;
    }
    struct known_name *name = nullptr;
    HASH_FIND_STR(addresses->names, address, name);
    if (!name) {
        name = memory_new(1, sizeof *name);
        name->addresses = addresses;
        text_copy(name->address, sizeof name->address, address);
        HASH_ADD_STR(addresses->names, address, name);
        look_up(name);
    }
    text_copy(ip, IP_TEXT_SIZE, name->ip);
    return ip[0];
}

uint64_t addresses_version(const struct addresses *addresses)
{
    return addresses->version;
}
