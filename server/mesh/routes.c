#include "mesh/routes.h"

#include "core/base/memory.h"
#include "hub/clock.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct routes {
    struct hub *hub;
    struct subscription *subscription;
    struct routes_listener *listeners;
    uint64_t roster;
    size_t count;
    struct route *items;
};

bool shard_now(const struct hub *hub, const char *shard, struct shard_view *view)
{
    return view_shard(hub_node(hub), shard, clock_now(), view);
}

static const struct shard_member_view *find_self(const struct hub *hub, struct shard_view *view)
{
    const struct member *self = view_self(hub_node(hub));
    if (!shard_now(hub, self->profile.shard, view))
        return nullptr;
    for (size_t i = 0; i < view->member_count; i++)
        if (view->members[i].member == self)
            return &view->members[i];
    return nullptr;
}

bool self_is_primary(const struct hub *hub)
{
    struct shard_view view;
    const struct shard_member_view *self = find_self(hub, &view);
    return self && view.primary == self->member && self->service == SERVICE_UP && self->role == ROLE_PRIMARY;
}

bool self_is_replica(const struct hub *hub)
{
    struct shard_view view;
    const struct shard_member_view *self = find_self(hub, &view);
    return self && self->readable;
}

static uint64_t digest_member(uint64_t digest, const struct member *member, bool serving)
{
    const struct profile *profile = &member->profile;
    digest = XXH3_64bits_withSeed(profile->service, strlen(profile->service), digest + serving);
    return XXH3_64bits_withSeed(profile->zone, strlen(profile->zone), digest + member->id) | 1;
}

static void fill(struct route *route, const struct shard_view *view)
{
    text_copy(route->primary, sizeof route->primary, view->primary ? view->primary->profile.service : "");
    if (route->primary[0])
        text_copy(route->last_primary, sizeof route->last_primary, route->primary);
    route->primary_digest = view->primary ? digest_member(1, view->primary, true) : 1;
    route->replicas_digest = 1;
    route->replica_count = 0;
    route->replicas = memory_new(view->member_count, sizeof *route->replicas);
    for (const struct shard_member_view *each = view->members; each < view->members + view->member_count;
         each++) {
        if (each->member == view->primary)
            continue;
        struct route_replica *replica = &route->replicas[route->replica_count++];
        text_copy(replica->address, sizeof replica->address, each->member->profile.service);
        replica->readable = each->readable;
        route->replicas_digest = digest_member(route->replicas_digest, each->member, each->readable);
    }
}

/* Whether it has changed. */
static bool refresh(struct routes *routes, struct route *route)
{
    struct shard_view view;
    if (!route || !shard_now(routes->hub, route->name, &view))
        return false;
    const struct route before = *route;
    fill(route, &view);
    if (before.primary[0] && !route->primary[0])
        route->vacant_since = clock_now();
    bool moved =
        route->primary_digest != before.primary_digest || route->replicas_digest != before.replicas_digest;
    for (struct routes_listener *each = routes->listeners; moved && each; each = each->next)
        if (each->moved)
            each->moved(each->context, &before, route);
    free(before.replicas);
    return moved;
}

static int compare_to_route(const void *name, const void *route)
{
    return strcmp(name, ((const struct route *)route)->name);
}

static struct route *find(const struct routes *routes, const char *shard)
{
    return routes->count
               ? bsearch(shard, routes->items, routes->count, sizeof *routes->items, compare_to_route)
               : nullptr;
}

static void drop_all(struct routes *routes)
{
    for (size_t i = 0; i < routes->count; i++)
        free(routes->items[i].replicas);
    free(routes->items);
}

static void follow_config(struct routes *routes)
{
    const struct cluster_config *config = view_config(hub_node(routes->hub));
    struct route *items = memory_new(config->shard_count, sizeof *items);
    for (size_t i = 0; i < config->shard_count; i++) {
        struct route *kept = find(routes, config->shards[i].name);
        if (kept) {
            items[i] = *kept;
            kept->replicas = nullptr;
        }
        text_copy(items[i].name, sizeof items[i].name, config->shards[i].name);
    }
    drop_all(routes);
    routes->items = items;
    routes->roster++;
    routes->count = config->shard_count;
    for (size_t i = 0; i < routes->count; i++)
        refresh(routes, &routes->items[i]);
}

static void on_update(void *context, const struct update *update)
{
    struct routes *routes = context;
    bool changed = update->kind == UPDATE_CONFIG;
    if (update->kind == UPDATE_CONFIG) {
        follow_config(routes);
    } else if (update->kind == UPDATE_SHARD) {
        changed = refresh(routes, find(routes, update->name));
    } else if (update->kind == UPDATE_MEMBER) {
        const struct member *member = view_member_named(hub_node(routes->hub), update->name);
        changed = member && refresh(routes, find(routes, member->profile.shard));
        /* Nothing tells the shard of one that is gone. */
        for (size_t i = 0; !member && i < routes->count; i++)
            changed |= refresh(routes, &routes->items[i]);
    }
    for (struct routes_listener *each = routes->listeners; changed && each; each = each->next)
        each->settled(each->context);
}

struct routes *routes_new(struct hub *hub)
{
    struct routes *routes = memory_new(1, sizeof *routes);
    routes->hub = hub;
    routes->subscription = hub_subscribe(hub, on_update, routes);
    follow_config(routes);
    return routes;
}

void routes_free(struct routes *routes)
{
    hub_unsubscribe(routes->subscription);
    drop_all(routes);
    free(routes);
}

void routes_listen(struct routes *routes, struct routes_listener *listener)
{
    listener->next = routes->listeners;
    routes->listeners = listener;
}

uint64_t routes_roster(const struct routes *routes)
{
    return routes->roster;
}

size_t routes_count(const struct routes *routes)
{
    return routes->count;
}

const struct route *routes_at(const struct routes *routes, size_t index)
{
    return &routes->items[index];
}

const struct route *routes_find(const struct routes *routes, const char *shard)
{
    return find(routes, shard);
}

struct mesh_name mesh_name_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    struct mesh_name parts = {.replicas = dot && strcmp(dot, REPLICAS_SUFFIX) == 0};
    size_t length = parts.replicas ? (size_t)(dot - name) : strlen(name);
    if (length < NAME_SIZE)
        memcpy(parts.shard, name, length);
    return parts;
}
