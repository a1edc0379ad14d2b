#include "client/lib/exchange.h"

#include "client/lib/status.h"
#include "proto/framing/framing.h"

#include <ctype.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

void exchange_queue(struct exchange *exchange, const ProtobufCMessage *request, bool last)
{
    size_t size = protobuf_c_message_get_packed_size(request);
    uint8_t *frame = queue_extend(&exchange->requests, FRAMING_PREFIX_SIZE + size);
    framing_write_prefix(frame, (uint32_t)size);
    protobuf_c_message_pack(request, frame + FRAMING_PREFIX_SIZE);
    exchange->last_request_queued = last;
}

static void percent_decode(char *out, size_t size, const char *text)
{
    size_t used = 0;
    while (*text && used + 1 < size) {
        if (text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            out[used++] = (char)strtol((char[]){text[1], text[2], '\0'}, nullptr, 16);
            text += 3;
        } else {
            out[used++] = *text++;
        }
    }
    out[used] = '\0';
}

static enum hearsay_code code_of(const char *text)
{
    char *end;
    unsigned long code = strtoul(text, &end, 10);
    return end != text && !*end && code <= HEARSAY_UNAUTHENTICATED ? (enum hearsay_code)code
                                                                   : HEARSAY_UNKNOWN;
}

void exchange_header(struct exchange *exchange, const char *name, const char *value)
{
    if (strcmp(name, ":status") == 0) {
        exchange->http_status = strtol(value, nullptr, 10);
    } else if (strcmp(name, "grpc-status") == 0) {
        exchange->has_status = true;
        exchange->status.code = code_of(value);
    } else if (strcmp(name, "grpc-message") == 0) {
        percent_decode(exchange->status.message, sizeof exchange->status.message, value);
    }
}

/* What gRPC makes of an answer that has only an HTTP status, such as a proxy's. */
static enum hearsay_code code_of_http(long status)
{
    static const struct {
        long status;
        enum hearsay_code code;
    } rows[] = {{400, HEARSAY_INTERNAL},          {401, HEARSAY_UNAUTHENTICATED},
                {403, HEARSAY_PERMISSION_DENIED}, {404, HEARSAY_UNIMPLEMENTED},
                {429, HEARSAY_UNAVAILABLE},       {502, HEARSAY_UNAVAILABLE},
                {503, HEARSAY_UNAVAILABLE},       {504, HEARSAY_UNAVAILABLE}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].status == status)
            return rows[i].code;
    return HEARSAY_UNKNOWN;
}

void exchange_end(struct exchange *exchange, uint32_t http2_error)
{
    exchange->ended = true;
    if (exchange->has_status)
        return;
    exchange->unseen = http2_error == NGHTTP2_REFUSED_STREAM;
    if (http2_error)
        status_set(&exchange->status, HEARSAY_UNAVAILABLE, "it dropped the call (%s)",
                   nghttp2_http2_strerror(http2_error));
    else
        status_set(&exchange->status, code_of_http(exchange->http_status),
                   "the answer is HTTP %ld, with no gRPC status", exchange->http_status);
}

static ProtobufCMessage *refuse(struct exchange *exchange, enum hearsay_code code, const char *why)
{
    queue_fini(&exchange->replies);
    exchange->ended = true;
    status_set(&exchange->status, code, "the reply is %s", why);
    return nullptr;
}

static ProtobufCMessage *incomplete(struct exchange *exchange)
{
    bool begun = queue_peek(&exchange->replies).size > 0;
    if (begun && exchange->ended && exchange->status.code == HEARSAY_OK)
        return refuse(exchange, HEARSAY_INTERNAL, "cut short");
    return nullptr;
}

ProtobufCMessage *exchange_take(struct exchange *exchange, const ProtobufCMessageDescriptor *type)
{
    struct bytes arrived = queue_peek(&exchange->replies);
    if (arrived.size < FRAMING_PREFIX_SIZE)
        return incomplete(exchange);
    struct framing_prefix prefix = framing_read_prefix(arrived.data);
    if (prefix.compressed)
        return refuse(exchange, HEARSAY_INTERNAL, "not plain gRPC");
    if (prefix.size > MESSAGE_SIZE_MAX)
        return refuse(exchange, HEARSAY_RESOURCE_EXHAUSTED, "larger than 16 MiB");
    if (arrived.size - FRAMING_PREFIX_SIZE < prefix.size)
        return incomplete(exchange);
    queue_drop(&exchange->replies, FRAMING_PREFIX_SIZE + prefix.size);
    ProtobufCMessage *reply =
        protobuf_c_message_unpack(type, nullptr, prefix.size, arrived.data + FRAMING_PREFIX_SIZE);
    return reply ? reply : refuse(exchange, HEARSAY_INTERNAL, "malformed");
}

void exchange_fini(struct exchange *exchange)
{
    queue_fini(&exchange->requests);
    queue_fini(&exchange->replies);
    *exchange = (struct exchange){};
}
