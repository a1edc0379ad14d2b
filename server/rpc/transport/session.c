/* nghttp2's callbacks: HTTP/2 frames become what happens to calls. */
#include "rpc/transport/transport.h"

#include <stdlib.h>

enum {
    HEADERS_SIZE_MAX = 16 * 1024,
    /* Wide enough that a large request does not wait for round trips. */
    WINDOW_SIZE = 1024 * 1024,
};

static struct rpc_call *call_of(nghttp2_session *session, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

static bool opens_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int on_headers_begin(nghttp2_session *session, const nghttp2_frame *frame, void *connection)
{
    if (opens_request(frame))
        nghttp2_session_set_stream_user_data(session, frame->hd.stream_id,
                                             call_new(connection, frame->hd.stream_id));
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t, void *)
{
    struct rpc_call *call = opens_request(frame) ? call_of(session, frame->hd.stream_id) : nullptr;
    if (!call)
        return 0;
    /* Header compression lets one byte stand for a long value, over and over. */
    call->head.size += name_size + value_size;
    if (call->head.size > HEADERS_SIZE_MAX)
        call->head.too_large = true;
    else
        admission_read_header(call, (struct bytes){name, name_size}, (struct bytes){value, value_size});
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t, int32_t stream_id, const uint8_t *data, size_t size,
                   void *)
{
    struct rpc_call *call = call_of(session, stream_id);
    if (call && call->admitted)
        request_take(call, (struct bytes){data, size});
    return 0;
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    connection->greeted = true;
    struct rpc_call *call = call_of(session, frame->hd.stream_id);
    if (call && opens_request(frame))
        admission_decide(call);
    if (call && call->admitted && ends_stream(frame))
        request_end(call);
    return 0;
}

/* A call that ends before its client has finished would otherwise keep its stream for ever. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *)
{
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t stream_id, uint32_t, void *)
{
    struct rpc_call *call = call_of(session, stream_id);
    if (call)
        call_free(call);
    return 0;
}

static void set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_headers_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
}

nghttp2_session *http2_session_new(struct connection *connection)
{
    nghttp2_session_callbacks *callbacks = nullptr;
    nghttp2_option *options = nullptr;
    nghttp2_session *session = nullptr;
    /* These fail only when memory runs out. */
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        abort();
    set_callbacks(callbacks);
    nghttp2_option_set_no_closed_streams(options, true);
    if (nghttp2_session_server_new2(&session, callbacks, connection, options) != 0)
        abort();
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);

    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, connection->server->limits.calls_per_connection},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HEADERS_SIZE_MAX},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE},
    };
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE);
    return session;
}
