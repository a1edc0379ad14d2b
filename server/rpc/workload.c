#include "rpc/workload.h"

#include "core/base/memory.h"
#include "drivers/app/app.h"
#include "hearsay/v1/workload.pb-c.h"
#include "rpc/rpc.h"

#include <stdlib.h>

struct attachment {
    struct app_stream stream;
    struct rpc_call *call;
    struct app *app; /* NULL once it has dismissed us */
};

static Hearsay__V1__WorkloadPeer *describe_peer(struct arena *arena, const struct service_peer *peer)
{
    Hearsay__V1__WorkloadPeer *message = arena_message(arena, &hearsay__v1__workload_peer__descriptor);
    message->name = arena_text(arena, peer->name);
    message->address = arena_text(arena, peer->address);
    return message;
}

static void describe_order(struct arena *arena, const struct order *order,
                           Hearsay__V1__AttachResponse *response)
{
    response->epoch = order->epoch;
    response->acks = order->guard.acks;
    if (order->role == ROLE_REPLICA)
        response->primary = describe_peer(arena, &order->upstream);
    response->n_replicas = order->guard.count;
    response->replicas = arena_new(arena, order->guard.count, sizeof(void *));
    for (size_t i = 0; i < order->guard.count; i++)
        response->replicas[i] = describe_peer(arena, &order->guard.replicas[i]);
}

static void assign(struct app_stream *stream, const struct assignment *assignment)
{
    struct attachment *attachment = (struct attachment *)stream;
    struct arena arena = {};
    Hearsay__V1__AttachResponse response = HEARSAY__V1__ATTACH_RESPONSE__INIT;
    response.serial = assignment->serial;
    response.role = (Hearsay__V1__ServiceRole)assignment->role;
    response.lease_end_ms = assignment->own_lease_end_ms;
    response.report_interval_ms = (uint32_t)assignment->report_interval_ms;
    if (assignment->role != ROLE_UNTOUCHED)
        describe_order(&arena, assignment->order, &response);
    rpc_send(attachment->call, &response.base);
    arena_fini(&arena);
}

// NOLINTBEGIN(readability-redundant-casting): GCC would warn of comparing two enums
static_assert((int)ROLE_DETACHED == HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_DETACHED &&
                  (int)ROLE_PRIMARY == HEARSAY__V1__SERVICE_ROLE__SERVICE_ROLE_PRIMARY,
              "roles are sent as they are");
// NOLINTEND(readability-redundant-casting)

static void dismiss(struct app_stream *stream)
{
    struct attachment *attachment = (struct attachment *)stream;
    attachment->app = nullptr;
    rpc_finish(attachment->call);
}

static void on_closed(void *state)
{
    struct attachment *attachment = state;
    if (attachment->app)
        app_stream_closed(attachment->app, &attachment->stream);
    free(attachment);
}

static struct app_report read_report(const Hearsay__V1__AttachRequest *request)
{
    static const enum service_state states[] = {SERVICE_UP, SERVICE_UP, SERVICE_BUSY, SERVICE_UNREACHABLE,
                                                SERVICE_DOWN};
    size_t state = (size_t)request->state;
    struct app_report report = {
        .service = {.state = state < COUNT_OF(states) ? states[state] : SERVICE_UNREACHABLE,
                    .run_id = request->run_id,
                    .home = request->home,
                    .problem = request->problem,
                    .linked = request->linked},
        .own_now_ms = request->clock_ms,
        .own_lease_end_ms = request->lease_end_ms,
        .obeyed = request->obeyed};
    const Hearsay__V1__WorkloadPosition *position = request->position;
    if (position) {
        report.service.has_position = true;
        report.service.history = position->history;
        report.service.offset = position->offset;
        report.service.parent = position->parent;
        report.service.fork = position->fork;
        report.service.blank = position->blank;
    }
    return report;
}

static void attach(void *context, struct rpc_call *call, const void *request)
{
    static const struct rpc_hooks hooks = {.closed = on_closed};
    struct attachment *attachment = rpc_state(call);
    if (!attachment) {
        attachment = memory_new(1, sizeof *attachment);
        *attachment = (struct attachment){{assign, dismiss}, call, app_of(*(struct driver **)context)};
        rpc_keep(call, &hooks, attachment);
    }
    if (!attachment->app) {
        rpc_fail(call, HEARSAY_FAILED_PRECONDITION, "this member is in no shard with \"driver: app\"");
        return;
    }
    struct app_report report = read_report(request);
    struct error error;
    enum app_verdict verdict = app_report(attachment->app, &attachment->stream, &report, &error);
    if (verdict == APP_ACCEPTED)
        return;
    app_stream_closed(attachment->app, &attachment->stream);
    attachment->app = nullptr;
    rpc_fail(call, verdict == APP_OCCUPIED ? HEARSAY_ALREADY_EXISTS : HEARSAY_INVALID_ARGUMENT, "%s",
             error.text);
}

void workload_register(struct rpc_server *server, struct driver **driver)
{
    static const struct rpc_method methods[] = {{"Attach", RPC_BIDI_STREAM, RIGHT_ADMIN, attach}};
    rpc_register(server, &hearsay__v1__workload_service__descriptor, methods, COUNT_OF(methods), driver);
}
