#include "mesh/xds/xds.h"

#include "core/base/memory.h"
#include "envoy/discovery.pb-c.h"
#include "hub/log.h"
#include "mesh/xds/resources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MESH_NAME_SIZE = NAME_SIZE + sizeof REPLICAS_SUFFIX,
    NAMES_MAX = 4 * SHARDS_MAX,
    REJECTIONS_LOGGED_MAX = 8, /* for each stream */
};

typedef Envoy__Service__Discovery__V3__DiscoveryRequest discovery_request;
typedef Envoy__Service__Discovery__V3__DiscoveryResponse discovery_response;

struct wanted {
    char name[MESH_NAME_SIZE];
    uint64_t sent; /* the digest of what the client has; 0 if nothing */
};

/* What a stream asks of one kind of resource. */
struct interest {
    bool asked;
    bool named;    /* it has given a name, after which an empty list means none and not all */
    bool wildcard; /* `names` then follows the shards */
    bool owed;     /* a response is due even if nothing has changed */
    size_t count;
    struct wanted *names; /* in order */
};

struct stream {
    struct xds *xds;
    struct rpc_call *call;
    char node[NAME_SIZE];
    uint64_t roster; /* routes_roster() when it last caught up */
    bool behind;
    uint64_t responses;
    unsigned rejections;
    struct interest interests[RESOURCE_KIND_COUNT];
    struct stream *prev, *next;
};

struct xds {
    struct hub *hub;
    const struct routes *routes;
    struct routes_listener listener;
    struct addresses *addresses;
    struct stream *streams;
    struct arena arena;
    struct counter *responses;
    struct counter *rejections;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Takes over `names`. What the client already has of them is not sent again. */
static void replace_names(struct interest *interest, struct wanted *names, size_t count)
{
    qsort(names, count, sizeof *names, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && compare_names(&names[kept - 1], &names[i]) == 0)
            continue;
        const struct wanted *old =
            interest->count ? bsearch(&names[i], interest->names, interest->count, sizeof *old, compare_names)
                            : nullptr;
        interest->owed |= !old;
        names[kept++] = old ? *old : names[i];
    }
    interest->owed |= interest->wildcard && kept != interest->count;
    free(interest->names);
    interest->names = names;
    interest->count = kept;
}

static void want_everything(struct interest *interest, const struct routes *routes)
{
    size_t count = 2 * routes_count(routes);
    struct wanted *names = memory_new(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        text_format(names[i].name, MESH_NAME_SIZE, "%s%s", routes_at(routes, i / 2)->name,
                    i % 2 ? REPLICAS_SUFFIX : "");
    replace_names(interest, names, count);
}

/* 0 if there is no such resource. Only endpoints ever change, and those of a shard that is gone are emptied.
 */
static uint64_t digest_of(const struct xds *xds, enum resource_kind kind, const struct wanted *wanted)
{
    const struct mesh_name parts = mesh_name_of(wanted->name);
    const struct route *route = routes_find(xds->routes, parts.shard);
    if (kind != RESOURCE_ENDPOINTS)
        return route != nullptr;
    if (!route)
        return wanted->sent ? 2 : 0;
    return (parts.replicas ? route->replicas_digest : route->primary_digest) +
           2 * addresses_version(xds->addresses);
}

static void send_response(struct stream *stream, discovery_response response)
{
    char serial[24];
    text_format(serial, sizeof serial, "%" PRIu64, ++stream->responses);
    response.version_info = serial;
    response.nonce = serial;
    rpc_send(stream->call, &response.base);
    stream->xds->responses->count++;
}

static void add_resource(struct xds *xds, discovery_response *response, const struct resource_type *type,
                         char *name)
{
    struct bytes packed = type->build(&(struct resource_source){xds->hub, xds->addresses, &xds->arena}, name);
    Envoy__Any *any = arena_message(&xds->arena, &envoy__any__descriptor);
    any->type_url = response->type_url;
    any->value = (ProtobufCBinaryData){packed.size, (uint8_t *)packed.data};
    response->resources[response->n_resources++] = any;
}

static void send_changes(struct stream *stream, enum resource_kind kind)
{
    struct xds *xds = stream->xds;
    const struct resource_type *type = &resource_types[kind];
    struct interest *interest = &stream->interests[kind];
    for (size_t i = 0; !interest->owed && i < interest->count; i++)
        interest->owed = digest_of(xds, kind, &interest->names[i]) != interest->names[i].sent;
    if (!interest->owed)
        return;
    interest->owed = false;

    discovery_response response = ENVOY__SERVICE__DISCOVERY__V3__DISCOVERY_RESPONSE__INIT;
    response.type_url = (char *)type->url;
    response.resources = arena_new(&xds->arena, interest->count, sizeof(void *));
    for (struct wanted *wanted = interest->names; wanted < interest->names + interest->count; wanted++) {
        uint64_t digest = digest_of(xds, kind, wanted);
        if (digest && (type->complete || digest != wanted->sent))
            add_resource(xds, &response, type, wanted->name);
        wanted->sent = digest;
    }
    send_response(stream, response);
    arena_reset(&xds->arena);
}

/* A client that is behind is sent the latest state once it has caught up, and none between. The kinds are in
 * the order that lets it use each as it arrives. */
static void catch_up(void *state)
{
    struct stream *stream = state;
    if (rpc_backlog(stream->call) > 0) {
        stream->behind = true;
        return;
    }
    bool roster_is_new = stream->roster != routes_roster(stream->xds->routes);
    bool everything = roster_is_new || stream->behind;
    stream->roster = routes_roster(stream->xds->routes);
    stream->behind = false;
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct interest *interest = &stream->interests[kind];
        if (interest->wildcard && roster_is_new)
            want_everything(interest, stream->xds->routes);
        if (interest->asked && (everything || interest->owed || kind == RESOURCE_ENDPOINTS))
            send_changes(stream, kind);
    }
}

static void on_drained(void *state)
{
    if (((struct stream *)state)->behind)
        catch_up(state);
}

static void push_to_all(void *context)
{
    struct xds *xds = context;
    for (struct stream *stream = xds->streams; stream; stream = stream->next)
        catch_up(stream);
}

static void on_closed(void *state)
{
    struct stream *stream = state;
    DL_DELETE(stream->xds->streams, stream);
    for (size_t i = 0; i < RESOURCE_KIND_COUNT; i++)
        free(stream->interests[i].names);
    free(stream);
}

static struct stream *open_stream(struct xds *xds, struct rpc_call *call, const discovery_request *request)
{
    static const struct rpc_hooks hooks = {.closed = on_closed, .drained = on_drained};
    struct stream *stream = memory_new(1, sizeof *stream);
    *stream = (struct stream){.xds = xds, .call = call, .roster = routes_roster(xds->routes)};
    text_copy(stream->node, sizeof stream->node, request->node ? request->node->id : "");
    DL_APPEND(xds->streams, stream);
    rpc_keep(call, &hooks, stream);
    return stream;
}

/* Every request carries the whole list, so an ACK or a NACK that repeats it draws no response. */
static void take_names(struct stream *stream, enum resource_kind kind, const discovery_request *request)
{
    struct interest *interest = &stream->interests[kind];
    struct wanted *names = memory_new(request->n_resource_names, sizeof *names);
    size_t count = 0;
    interest->named |= request->n_resource_names > 0;
    bool wildcard = !interest->named;
    for (size_t i = 0; i < request->n_resource_names; i++) {
        if (strcmp(request->resource_names[i], "*") == 0)
            wildcard = true;
        else if (strlen(request->resource_names[i]) < MESH_NAME_SIZE)
            text_copy(names[count++].name, MESH_NAME_SIZE, request->resource_names[i]);
    }
    interest->owed |= !interest->asked;
    interest->asked = true;
    /* The listeners are for gRPC, which asks by name. Envoy, which asks for all, would reject them. */
    interest->wildcard = wildcard && kind == RESOURCE_CLUSTER;
    if (interest->wildcard) {
        free(names);
        want_everything(interest, stream->xds->routes);
    } else {
        replace_names(interest, names, count);
    }
}

static void receive(void *context, struct rpc_call *call, const void *message)
{
    const discovery_request *request = message;
    if (!request->type_url[0] || request->n_resource_names > NAMES_MAX) {
        rpc_fail(call, HEARSAY_INVALID_ARGUMENT, "a request needs a type_url, and takes at most %d names",
                 NAMES_MAX);
        return;
    }
    struct stream *stream = rpc_state(call) ? rpc_state(call) : open_stream(context, call, request);
    if (request->error_detail) {
        stream->xds->rejections->count++;
        if (stream->rejections++ < REJECTIONS_LOGGED_MAX)
            log_warning("the xDS client \"%s\" rejected %.100s: %.300s", stream->node, request->type_url,
                        request->error_detail->message);
    }
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        if (strcmp(request->type_url, resource_types[kind].url) == 0) {
            take_names(stream, kind, request);
            catch_up(stream);
            return;
        }
    }
    /* Told that there are none of a kind, a client does not wait for them. */
    discovery_response none = ENVOY__SERVICE__DISCOVERY__V3__DISCOVERY_RESPONSE__INIT;
    none.type_url = request->type_url;
    if (!request->response_nonce[0])
        send_response(stream, none);
}

struct xds *xds_new(struct event_base *loop, struct rpc_server *server, struct hub *hub,
                    struct routes *routes)
{
    static const struct rpc_method method = {"StreamAggregatedResources", RPC_BIDI_STREAM, RIGHT_READ,
                                             receive};
    struct xds *xds = memory_new(1, sizeof *xds);
    *xds = (struct xds){
        .hub = hub,
        .routes = routes,
        .listener = {.settled = push_to_all, .context = xds},
        .addresses = addresses_new(loop, hub, push_to_all, xds),
        .responses = hub_counter(hub, "hearsay_xds_responses_total", "xDS responses sent.", nullptr, nullptr),
        .rejections = hub_counter(hub, "hearsay_xds_rejections_total", "xDS responses that clients rejected.",
                                  nullptr, nullptr),
    };
    routes_listen(routes, &xds->listener);
    rpc_register(server, &envoy__service__discovery__v3__aggregated_discovery_service__descriptor, &method, 1,
                 xds);
    return xds;
}

void xds_free(struct xds *xds)
{
    addresses_free(xds->addresses);
    arena_fini(&xds->arena);
    free(xds);
}
