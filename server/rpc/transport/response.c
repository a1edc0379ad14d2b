/* From a call's queue of packets to HTTP/2 headers, data and trailers. */
#include "core/base/memory.h"
#include "rpc/transport/transport.h"

#include <stdlib.h>
#include <utlist.h>

struct queued_packet {
    struct queued_packet *prev, *next;
    struct rpc_packet *packet;
};

/* Both strings outlast the frame. */
static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

static size_t add_opening(nghttp2_nv *headers)
{
    headers[0] = header(":status", "200");
    headers[1] = header("content-type", "application/grpc");
    return 2;
}

static size_t add_status(nghttp2_nv *headers, const struct rpc_call *call)
{
    static const char *const numbers[] = {"0", "1",  "2",  "3",  "4",  "5",  "6",  "7", "8",
                                          "9", "10", "11", "12", "13", "14", "15", "16"};
    headers[0] = header("grpc-status", numbers[call->code]);
    if (!call->message)
        return 1;
    headers[1] = header("grpc-message", call->message);
    /* The call may be freed before the frame is sent. */
    headers[1].flags = NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_INDEX;
    return 2;
}

static void enqueue(struct rpc_call *call, struct rpc_packet *packet)
{
    struct queued_packet *queued = memory_resize(nullptr, 1, sizeof *queued);
    queued->packet = packet;
    DL_APPEND(call->output.queue, queued);
    packet->holders++;
    call->output.backlog += packet->size;
    call->connection->held += sizeof *queued + packet->size;
    call->connection->server->held += sizeof *queued + (packet->senders++ == 0 ? packet->size : 0);
}

static void dequeue(struct rpc_call *call)
{
    struct queued_packet *queued = call->output.queue;
    struct rpc_packet *packet = queued->packet;
    call->output.backlog -= packet->size - call->output.sent;
    call->output.sent = 0;
    call->connection->held -= sizeof *queued + packet->size;
    call->connection->server->held -= sizeof *queued + (--packet->senders == 0 ? packet->size : 0);
    DL_DELETE(call->output.queue, queued);
    rpc_packet_release(packet);
    free(queued);
}

static size_t copy_out(struct rpc_call *call, uint8_t *out, size_t room)
{
    struct call_output *output = &call->output;
    size_t used = 0;
    while (output->queue && used < room) {
        const struct rpc_packet *packet = output->queue->packet;
        size_t left = packet->size - output->sent;
        size_t size = left < room - used ? left : room - used;
        memcpy(out + used, packet->bytes + output->sent, size);
        used += size;
        output->sent += size;
        output->backlog -= size;
        call->stalled_sweeps = 0;
        if (size == left)
            dequeue(call);
    }
    return used;
}

static ssize_t provide_data(nghttp2_session *session, int32_t stream_id, uint8_t *out, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *)
{
    struct rpc_call *call = source->ptr;
    size_t size = copy_out(call, out, room);
    if (call->output.queue)
        return (ssize_t)size;
    if (call->ended && !call->output.reset) {
        nghttp2_nv trailers[2];
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        int status = nghttp2_submit_trailer(session, stream_id, trailers, add_status(trailers, call));
        return status == 0 ? (ssize_t)size : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (size == 0)
        return NGHTTP2_ERR_DEFERRED;
    rpc_wake(call);
    return (ssize_t)size;
}

static void submit(struct rpc_call *call, const nghttp2_nv *headers, size_t count,
                   const nghttp2_data_provider *body)
{
    call->output.begun = true;
    if (nghttp2_submit_response(call->connection->session, call->stream_id, headers, count, body) != 0)
        connection_doom(call->connection);
    connection_wake(call->connection);
}

static void push(struct rpc_call *call)
{
    if (call->output.begun) {
        nghttp2_session_resume_data(call->connection->session, call->stream_id);
        connection_wake(call->connection);
        return;
    }
    nghttp2_nv headers[2];
    submit(call, headers, add_opening(headers),
           &(nghttp2_data_provider){.source.ptr = call, .read_callback = provide_data});
}

void response_end(struct rpc_call *call)
{
    if (call->output.begun) {
        push(call);
        return;
    }
    nghttp2_nv headers[5];
    size_t count = add_opening(headers);
    headers[count++] = header("grpc-accept-encoding", "identity");
    submit(call, headers, count + add_status(headers + count, call), nullptr);
}

void response_refuse(struct rpc_call *call, const char *http_status)
{
    nghttp2_nv status = header(":status", http_status);
    submit(call, &status, 1, nullptr);
}

void response_drop(struct rpc_call *call)
{
    while (call->output.queue)
        dequeue(call);
}

void rpc_send_packet(struct rpc_call *call, struct rpc_packet *packet)
{
    if (call->ended)
        return;
    struct rpc_server *server = call->connection->server;
    if (call->output.backlog > server->limits.backlog_size) {
        call_cut_off(call, "the client reads too slowly");
        return;
    }
    enqueue(call, packet);
    call->output.drained = false;
    push(call);
    upkeep_relieve(server);
}

void rpc_send(struct rpc_call *call, const ProtobufCMessage *message)
{
    struct rpc_packet *packet = rpc_pack(message);
    rpc_send_packet(call, packet);
    rpc_packet_release(packet);
}

void rpc_reply(struct rpc_call *call, const ProtobufCMessage *message)
{
    rpc_send(call, message);
    rpc_finish(call);
}

size_t rpc_backlog(const struct rpc_call *call)
{
    return call->output.backlog;
}

void rpc_wake(struct rpc_call *call)
{
    if (call->output.queue || !call->hooks || !call->hooks->drained)
        return;
    call->output.drained = true;
    call_make_ready(call);
}
