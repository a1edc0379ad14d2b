#include "core/base/memory.h"
#include "grpc/reflection/v1alpha/reflection.pb-c.h"
#include "hearsay/reflection/v1/outline.pb-c.h"
#include "rpc/services/services.h"
#include "rpc/transport/server.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

typedef Grpc__Reflection__V1__ServerReflectionRequest reflection_request;
typedef Grpc__Reflection__V1__ServerReflectionResponse reflection_reply;
typedef Hearsay__Reflection__V1__File file_outline;

#define ASKS(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##what
#define ANSWERS(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##what##_RESPONSE

struct reflection {
    const struct rpc_server *server;
    /* Read at the first request, which most daemons never get. */
    size_t file_count;
    ProtobufCBinaryData *files;
    file_outline **outlines;
    struct arena arena;
};

/* A google.protobuf.FileDescriptorSet, made by the build. Each file comes after those that it imports. */
static const uint8_t descriptor_set[] = {
#embed "descriptor_set.pb"
};

static void read_files(struct reflection *service)
{
    const Hearsay__Reflection__V1__FileSet *set =
        arena_unpack(&service->arena, &hearsay__reflection__v1__file_set__descriptor,
                     (struct bytes){descriptor_set, sizeof descriptor_set}, SIZE_MAX);
    assert(set);
    service->file_count = set->n_files;
    service->files = set->files;
    service->outlines = arena_new(&service->arena, set->n_files, sizeof(void *));
    for (size_t i = 0; i < set->n_files; i++)
        service->outlines[i] = arena_unpack(&service->arena, &hearsay__reflection__v1__file__descriptor,
                                            (struct bytes){set->files[i].data, set->files[i].len}, SIZE_MAX);
}

/* What follows `part` in a dotted name that begins with it, or NULL. */
static const char *past(const char *name, const char *part)
{
    size_t length = strlen(part);
    if (strncmp(name, part, length) != 0 || (name[length] != '.' && name[length] != '\0'))
        return nullptr;
    return name + length + (name[length] == '.');
}

static bool lies_in_any(const char *name, Hearsay__Reflection__V1__Definition *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (past(name, list[i]->name))
            return true;
    return false;
}

static bool defines(const file_outline *file, const char *symbol)
{
    const char *name = past(symbol + (symbol[0] == '.'), file->package);
    return name && (lies_in_any(name, file->messages, file->n_messages) ||
                    lies_in_any(name, file->enums, file->n_enums) ||
                    lies_in_any(name, file->services, file->n_services));
}

static bool is_named(const file_outline *file, const char *name)
{
    return strcmp(file->name, name) == 0;
}

/* `file_count` if there is none. */
static size_t find_file(const struct reflection *service, bool (*matches)(const file_outline *, const char *),
                        const char *name)
{
    size_t index = 0;
    while (index < service->file_count && !matches(service->outlines[index], name))
        index++;
    return index;
}

static void answer_error(reflection_reply *reply, enum hearsay_code code, const char *text,
                         struct arena *arena)
{
    reply->message_response_case = ANSWERS(ERROR);
    reply->error_response = arena_message(arena, &grpc__reflection__v1__error_response__descriptor);
    reply->error_response->error_code = (int32_t)code;
    reply->error_response->error_message = (char *)text;
}

static void answer_file(reflection_reply *reply, const struct reflection *service, size_t index,
                        struct arena *arena)
{
    if (index == service->file_count) {
        answer_error(reply, HEARSAY_NOT_FOUND, "there is no such file or symbol", arena);
        return;
    }
    Grpc__Reflection__V1__FileDescriptorResponse *files =
        arena_message(arena, &grpc__reflection__v1__file_descriptor_response__descriptor);
    files->file_descriptor_proto = arena_new(arena, index + 1, sizeof(ProtobufCBinaryData));
    bool *needed = arena_new(arena, service->file_count + 1, sizeof *needed);
    needed[index] = true;
    /* A file's imports come before it, so one pass backwards finds them all. */
    for (size_t i = index + 1; i-- > 0;) {
        if (!needed[i])
            continue;
        files->file_descriptor_proto[files->n_file_descriptor_proto++] = service->files[i];
        for (size_t j = 0; j < service->outlines[i]->n_imports; j++)
            needed[find_file(service, is_named, service->outlines[i]->imports[j])] = true;
    }
    reply->message_response_case = ANSWERS(FILE_DESCRIPTOR);
    reply->file_descriptor_response = files;
}

static void answer_services(reflection_reply *reply, const struct rpc_server *server, struct arena *arena)
{
    Grpc__Reflection__V1__ListServiceResponse *list =
        arena_message(arena, &grpc__reflection__v1__list_service_response__descriptor);
    while (rpc_server_service_at(server, list->n_service))
        list->n_service++;
    list->service = arena_new(arena, list->n_service, sizeof(void *));
    for (size_t i = 0; i < list->n_service; i++) {
        list->service[i] = arena_message(arena, &grpc__reflection__v1__service_response__descriptor);
        list->service[i]->name = (char *)rpc_server_service_at(server, i)->name;
    }
    reply->message_response_case = ANSWERS(LIST_SERVICES);
    reply->list_services_response = list;
}

/* proto3 has no extensions, so the list is empty. */
static void answer_extensions(reflection_reply *reply, const struct reflection *service, char *type,
                              struct arena *arena)
{
    if (find_file(service, defines, type) == service->file_count) {
        answer_error(reply, HEARSAY_NOT_FOUND, "there is no such type", arena);
        return;
    }
    reply->message_response_case = ANSWERS(ALL_EXTENSION_NUMBERS);
    reply->all_extension_numbers_response =
        arena_message(arena, &grpc__reflection__v1__extension_number_response__descriptor);
    reply->all_extension_numbers_response->base_type_name = type;
}

static void reflect(void *context, struct rpc_call *call, const void *message)
{
    struct reflection *service = context;
    const reflection_request *request = message;
    struct arena *arena = rpc_arena(call);
    if (!service->files)
        read_files(service);
    reflection_reply *reply = arena_message(arena, rpc_reply_type(call));
    reply->valid_host = request->host;
    reply->original_request = (reflection_request *)request;
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        answer_file(reply, service, find_file(service, is_named, request->file_by_filename), arena);
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        answer_file(reply, service, find_file(service, defines, request->file_containing_symbol), arena);
        break;
    case ASKS(FILE_CONTAINING_EXTENSION):
        answer_error(reply, HEARSAY_NOT_FOUND, "there are no extensions", arena);
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        answer_extensions(reply, service, request->all_extension_numbers_of_type, arena);
        break;
    case ASKS(LIST_SERVICES):
        answer_services(reply, service->server, arena);
        break;
    default:
        answer_error(reply, HEARSAY_INVALID_ARGUMENT, "the request asks for nothing", arena);
    }
    rpc_send(call, &reply->base);
}

static void *start(const struct service_host *host)
{
    static const struct rpc_method method = {"ServerReflectionInfo", RPC_BIDI_STREAM, RIGHT_READ, reflect};
    struct reflection *service = memory_new(1, sizeof *service);
    service->server = host->server;
    rpc_register(host->server, &grpc__reflection__v1__server_reflection__descriptor, &method, 1, service);
    rpc_register(host->server, &grpc__reflection__v1alpha__server_reflection__descriptor, &method, 1,
                 service);
    return service;
}

static void stop(void *state)
{
    struct reflection *service = state;
    arena_fini(&service->arena);
    free(service);
}

const struct api_service reflection_service = {start, stop};
