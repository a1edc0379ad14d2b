#include "client/cli/remote.h"

#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/lib/fields.h"
#include "client/lib/queue.h"
#include "config/settings.h"

#include <stdlib.h>
#include <string.h>

static bool find_token(struct invocation *invocation, const char **token, struct error *error)
{
    const char *file = option_text(invocation, "token-file");
    const char *variable = getenv("HEARSAY_TOKEN");
    struct text_list tokens;
    if (file && !tokens_read(&tokens, file, &invocation->arena, error))
        return false;
    *token = file ? tokens.items[0] : variable && *variable ? variable : nullptr;
    return true;
}

static int make_client(struct invocation *invocation)
{
    if (invocation->client)
        return EXIT_DONE;
    struct hearsay_options options = {
        .addresses = option_text(invocation, "addr"),
        .wait_for_ready = option_text(invocation, "wait") != nullptr,
        .ca_file = option_text(invocation, "ca-file"),
        .cert_file = option_text(invocation, "cert-file"),
        .key_file = option_text(invocation, "key-file"),
        .server_name = option_text(invocation, "server-name"),
    };
    if (!option_span(invocation, "timeout", &options.timeout_ms))
        return EXIT_USAGE;
    struct error error;
    if (!find_token(invocation, &options.token, &error))
        return fail("%s", error.text);
    struct hearsay_status status;
    invocation->client = hearsay_new(&options, &status);
    if (invocation->client)
        return EXIT_DONE;
    fail("%s", status.message);
    return EXIT_USAGE;
}

static int report(const struct invocation *invocation, const struct hearsay_status *status)
{
    const char *text = *status->message ? status->message : hearsay_code_name(status->code);
    /* A wrong configuration comes with a line for each fault. */
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        fail("%.*s", (int)length, line);
        line += length;
    }
    if (status->code == HEARSAY_UNAUTHENTICATED)
        print_note("Give a token with --token-file or HEARSAY_TOKEN, or a certificate with --cert-file.");
    if (status->code == HEARSAY_UNAVAILABLE && !option_text(invocation, "addr"))
        print_note("To ask another member than " HEARSAY_DEFAULT_ADDRESS ", use --addr or HEARSAY_ADDR.");
    return EXIT_FAILED;
}

/* Adds a page, less its token, to `pages`, and has `request` ask for the next. False after the last. */
static bool add_page(struct queue *pages, ProtobufCMessage *page, ProtobufCMessage *request)
{
    char *const *token = message_field(page, "next_page_token");
    bool more = token && **token;
    if (more) {
        message_set_text(request, "page_token", *token);
        message_set_text(page, "next_page_token", "");
    }
    protobuf_c_message_pack(page, queue_extend(pages, protobuf_c_message_get_packed_size(page)));
    return more;
}

int remote_call(struct invocation *invocation, const ProtobufCMessage *request, void **reply)
{
    int made = make_client(invocation);
    if (made != EXIT_DONE)
        return made;
    ProtobufCMessage *next = message_copy(request);
    struct queue pages = {};
    struct hearsay_status status;
    *reply = nullptr;
    for (ProtobufCMessage *page; !*reply && (page = hearsay_call(invocation->client, next, &status));) {
        /* Messages laid end to end unpack as one, with their lists joined. */
        if (!add_page(&pages, page, next))
            *reply = arena_unpack(&invocation->arena, page->descriptor, queue_peek(&pages), SIZE_MAX);
        hearsay_release(page);
    }
    queue_fini(&pages);
    hearsay_release(next);
    return *reply ? EXIT_DONE : report(invocation, &status);
}

void remote_print(struct invocation *invocation, const void *reply, show_reply *show)
{
    if (invocation->json)
        print_json(json_of_message(reply));
    else
        show(invocation, reply);
}

int remote_show(struct invocation *invocation, const ProtobufCMessage *request, show_reply *show)
{
    void *reply;
    int status = remote_call(invocation, request, &reply);
    if (status == EXIT_DONE)
        remote_print(invocation, reply, show);
    return status;
}

int remote_follow(struct invocation *invocation, const ProtobufCMessage *request, show_reply *show)
{
    int made = make_client(invocation);
    if (made != EXIT_DONE)
        return made;
    struct hearsay_status status;
    struct hearsay_stream *stream = hearsay_open(invocation->client, request, &status);
    for (void *reply;
         stream && !ferror(stdout) && (reply = hearsay_receive(stream, HEARSAY_FOREVER, &status));) {
        remote_print(invocation, reply, show);
        fflush(stdout);
        hearsay_release(reply);
    }
    hearsay_close(stream);
    return status.code == HEARSAY_OK ? EXIT_DONE : report(invocation, &status);
}

int remote_require_one_address(const struct invocation *invocation)
{
    if (!strchr(option_field(invocation, "addr"), ','))
        return EXIT_DONE;
    return usage_error(invocation, "%s acts on the member that answers, so give --addr just one address",
                       invocation->command->name);
}

void show_message(struct invocation *, const void *reply)
{
    print_line("%s", *(char *const *)message_field(reply, "message"));
}
