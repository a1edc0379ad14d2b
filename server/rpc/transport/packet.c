#include "core/base/memory.h"
#include "proto/framing/framing.h"
#include "rpc/transport/transport.h"
#include "rpc/transport/wire.h"

#include <stdlib.h>

static struct rpc_packet *packet_new(size_t body_size)
{
    struct rpc_packet *packet = memory_resize(nullptr, 1, sizeof *packet + FRAMING_PREFIX_SIZE + body_size);
    *packet = (struct rpc_packet){.holders = 1, .size = FRAMING_PREFIX_SIZE + body_size};
    framing_write_prefix(packet->bytes, (uint32_t)body_size);
    return packet;
}

struct rpc_packet *rpc_pack(const ProtobufCMessage *message)
{
    struct rpc_packet *packet = packet_new(protobuf_c_message_get_packed_size(message));
    uint8_t *body = packet->bytes + FRAMING_PREFIX_SIZE;
    /* A server's error text may be in any encoding, and one bad string fails a client's whole call. */
    wire_mend_strings(message->descriptor, body, protobuf_c_message_pack(message, body), &(const char *){});
    return packet;
}

struct rpc_packet *rpc_packet_join(const struct bytes *bodies, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += bodies[i].size;
    struct rpc_packet *packet = packet_new(size);
    uint8_t *out = packet->bytes + FRAMING_PREFIX_SIZE;
    for (size_t i = 0; i < count; i++)
        out = mempcpy(out, bodies[i].data, bodies[i].size);
    return packet;
}

struct bytes rpc_packet_body(const struct rpc_packet *packet)
{
    return (struct bytes){packet->bytes + FRAMING_PREFIX_SIZE, packet->size - FRAMING_PREFIX_SIZE};
}

void rpc_packet_release(struct rpc_packet *packet)
{
    if (packet && --packet->holders == 0)
        free(packet);
}
