/* Keeps what clients cost within the limits: dead peers, stalled calls, connections and memory. */
#include "rpc/transport/transport.h"

#include <malloc.h>

static void sweep_call(struct rpc_call *call, const struct rpc_limits *limits)
{
    /* A call that is kept has a timer of its own. */
    if (!call->hooks && call->admitted && call->deadline != NEVER)
        call_check_deadline(call);
    bool owed = request_is_incomplete(call);
    if (!owed && !call->output.queue && !call->ended)
        call->stalled_sweeps = 0;
    else if (++call->stalled_sweeps > limits->stall_sweeps)
        call_cut_off(call, owed ? "the request was left unfinished" : "the client reads too slowly");
}

static void sweep_connection(struct connection *connection, const struct rpc_limits *limits)
{
    connection->quiet_sweeps++;
    if (connection->quiet_sweeps > (connection->greeted ? limits->silence_sweeps : limits->greeting_sweeps)) {
        connection_doom(connection);
    } else if (connection->greeted && connection->quiet_sweeps == limits->ping_sweeps) {
        nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, nullptr);
        connection_wake(connection);
    }
    for (struct rpc_call *call = connection->calls; call; call = call->next)
        sweep_call(call, limits);
}

/* Roughly what clients cost now. */
static size_t footprint(const struct rpc_server *server)
{
    return server->held + server->connection_count * CONNECTION_SIZE + server->call_count * CALL_SIZE;
}

static void note_footprint(struct rpc_server *server)
{
    if (footprint(server) > server->peak_footprint)
        server->peak_footprint = footprint(server);
}

/* malloc keeps what a burst took, since a few small blocks outlive it. */
static void return_memory(struct rpc_server *server)
{
    enum {
        WORTH_RETURNING_SIZE = 4 * 1024 * 1024
    };
    if (footprint(server) + WORTH_RETURNING_SIZE > server->peak_footprint)
        return;
    malloc_trim(0);
    server->peak_footprint = footprint(server);
}

void upkeep_sweep(struct rpc_server *server)
{
    for (struct connection *connection = server->connections; connection; connection = connection->next)
        sweep_connection(connection, &server->limits);
    return_memory(server);
}

/* One that has shown no credential goes first, so that strangers cannot push out clients. */
static bool is_idler(const struct connection *one, const struct connection *other)
{
    if (one->served != other->served)
        return other->served;
    return one->quiet_sweeps > other->quiet_sweeps;
}

bool upkeep_make_room(struct rpc_server *server)
{
    note_footprint(server);
    if (server->connection_count < server->limits.connections)
        return true;
    struct connection *idlest = nullptr;
    for (struct connection *connection = server->connections; connection; connection = connection->next) {
        bool in_use = connection->calls && connection->served;
        if (!connection->doomed && !in_use && (!idlest || is_idler(connection, idlest)))
            idlest = connection;
    }
    if (!idlest)
        return false;
    connection_dismiss(idlest);
    connection_doom(idlest);
    return true;
}

static struct connection *greediest(const struct rpc_server *server)
{
    struct connection *most = server->connections;
    for (struct connection *connection = server->connections; connection; connection = connection->next)
        if (connection->held > most->held)
            most = connection;
    return most;
}

void upkeep_relieve(struct rpc_server *server)
{
    note_footprint(server);
    while (server->held > server->limits.held_size) {
        struct connection *connection = greediest(server);
        if (connection->residue >= connection->held / 2)
            connection_doom(connection);
        for (struct rpc_call *call = connection->calls; call; call = call->next)
            if (call->output.queue || call->input.capacity > 0)
                call_cut_off(call, "this member holds too much for its clients, and most for this one");
    }
}
