/* One client's connection to the API and the mesh's gRPC services, after the HTTP/2 preface. */
#include "config/settings.h"
#include "hub/hub_host.h"
#include "hub/log.h"
#include "hub/task.h"
#include "hub/thread.h"
#include "mesh/mesh.h"
#include "proto/framing/framing.h"
#include "rpc/transport/server.h"
#include "support/target.h"
#include "support/trio.h"

#include <assert.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <nghttp2/nghttp2.h>
#include <string.h>
#include <unistd.h>

enum {
    TURNS = 4
};

static struct {
    struct event_base *loop;
    struct world *world;
    struct hub *hub;
    struct api *api;
    struct mesh *mesh;
} parts;

/* In place of the library's, so that YAML is parsed on the loop. A thread could outlive its input, and the
 * leak checker has taken what such a thread was still using for lost. */
bool thread_start(pthread_t *, const char *, void *(*)(void *), void *)
{
    return false;
}

/* The node never changes, so that each input meets the same one. */
static void refuse(void *, const struct command *command)
{
    hub_answer(parts.hub, &(struct outcome){command->id, OUTCOME_REFUSED, .text = "not now"});
}

static struct rpc_server *server(void)
{
    if (parts.api)
        return api_server(parts.api);
    char address[NAME_SIZE];
    text_format(address, sizeof address, "unix:/tmp/hearsay-fuzz-%d", getpid());
    struct member_settings self = {.profile = {"a", "", address, "", "jobs", "", "", "", "", .priority = 1},
                                   .http = ""};
    struct settings settings = {.cluster = "test", .self = &self};
    struct error error;
    log_configure(SEVERITY_ERROR, false);
    struct event_base *loop = parts.loop = task_loop_new();
    parts.world = trio_new(nullptr);
    parts.hub = hub_new(&(struct hub_host){loop, world_node(parts.world, 0), "test", refuse, nullptr});
    parts.api = api_new(loop, parts.hub, &settings, &error);
    assert(parts.api);
    unlink(strchr(address, '/'));
    parts.mesh = mesh_new(loop, parts.hub, parts.api, &settings, &error);
    assert(parts.mesh);
    return api_server(parts.api);
}

static void run_loop(void)
{
    for (int turn = 0; turn < TURNS; turn++)
        event_base_loop(parts.loop, EVLOOP_NONBLOCK);
}

static void put_frame(struct evbuffer *out, uint8_t type, uint8_t flags, uint8_t stream, struct bytes payload)
{
    uint8_t header[] = {0, (uint8_t)(payload.size >> 8), (uint8_t)payload.size, type, flags, 0, 0, 0, stream};
    evbuffer_add(out, header, sizeof header);
    evbuffer_add(out, payload.data, payload.size);
}

/* Some calls are answered late or never, so a lack of complaint is all that can be asked. */
static bool has_complaint(struct evbuffer *answer)
{
    uint8_t header[9];
    while (evbuffer_remove(answer, header, sizeof header) == sizeof header) {
        if (header[3] == NGHTTP2_GOAWAY)
            return true;
        evbuffer_drain(answer, (size_t)header[0] << 16 | (size_t)header[1] << 8 | header[2]);
    }
    return false;
}

bool target_take(struct bytes input)
{
    struct rpc_server *rpc = server();
    struct bufferevent *ends[2];
    bufferevent_pair_new(parts.loop, 0, ends);
    rpc_server_serve(rpc, ends[1], true);
    bufferevent_enable(ends[0], EV_READ | EV_WRITE);
    struct evbuffer *out = bufferevent_get_output(ends[0]);
    evbuffer_add(out, NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN);
    put_frame(out, NGHTTP2_SETTINGS, 0, 0, bytes_of(""));
    evbuffer_add(out, input.data, input.size);
    run_loop();
    struct evbuffer *answer = bufferevent_get_input(ends[0]);
    bool sound = evbuffer_get_length(answer) > 0 && !has_complaint(answer);
    bufferevent_flush(ends[0], EV_WRITE, BEV_FINISHED);
    run_loop();
    bufferevent_free(ends[0]);
    run_loop();
    return sound;
}

/* As literals, which survive mutation better than indexed or Huffman-coded headers. */
static void put_headers(struct evbuffer *out, const char *path)
{
    const char *const headers[][2] = {{":method", "POST"},    {":scheme", "http"},
                                      {":path", path},        {":authority", "a"},
                                      {"grpc-timeout", "5S"}, {"content-type", "application/grpc"},
                                      {"te", "trailers"},     {"authorization", "Bearer x"}};
    struct evbuffer *block = evbuffer_new();
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        evbuffer_add_printf(block, "%c%c%s%c%s", 0, (int)strlen(headers[i][0]), headers[i][0],
                            (int)strlen(headers[i][1]), headers[i][1]);
    put_frame(out, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1,
              (struct bytes){evbuffer_pullup(block, -1), evbuffer_get_length(block)});
    evbuffer_free(block);
}

static void add_call(void (*add)(struct bytes), const char *path, const char *request)
{
    uint8_t message[NAME_SIZE];
    struct bytes body = bytes_of(request);
    framing_write_prefix(message, (uint32_t)body.size);
    memcpy(message + FRAMING_PREFIX_SIZE, body.data, body.size);
    struct evbuffer *out = evbuffer_new();
    put_headers(out, path);
    put_frame(out, NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, 1,
              (struct bytes){message, FRAMING_PREFIX_SIZE + body.size});
    add((struct bytes){evbuffer_pullup(out, -1), evbuffer_get_length(out)});
    evbuffer_free(out);
}

/* Every method, with an empty request and with the shard's name in its first field. */
void target_seeds(void (*add)(struct bytes seed))
{
    const ProtobufCServiceDescriptor *service = nullptr;
    for (size_t i = 0; (service = rpc_server_service_at(server(), i)); i++) {
        for (unsigned method = 0; method < service->n_methods; method++) {
            char path[ADDRESS_SIZE];
            text_format(path, sizeof path, "/%s/%s", service->name, service->methods[method].name);
            add_call(add, path, "");
            add_call(add, path, "\n\4jobs");
        }
    }
}
