#include "client/lib/attempt.h"
#include "client/lib/socket.h"
#include "client/lib/status.h"
#include "config/address.h"
#include "core/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

static bool needs_tls(const char *address, const struct hearsay_options *options)
{
    bool asked =
        options->tls || options->ca_file || options->cert_file || options->key_file || options->server_name;
    /* No member serves plain text beyond loopback, and a token must not travel that way. */
    return !address_socket_path(address) && (asked || !address_is_local(address));
}

static bool add_route(struct hearsay *client, const char *address, const struct hearsay_options *options,
                      struct error *error)
{
    if (!socket_address_check(address, error))
        return error_wrap(error, "address \"%s\"", address);
    bool tls = needs_tls(address, options);
    if (tls && !client->tls)
        client->tls = transport_tls_new(options, error);
    client->routes = memory_resize(client->routes, client->route_count + 1, sizeof *client->routes);
    struct route *route = &client->routes[client->route_count++];
    *route = (struct route){.tls = tls ? client->tls : nullptr, .server_name = client->server_name};
    text_copy(route->address, sizeof route->address, address);
    return !tls || client->tls;
}

static bool add_routes(struct hearsay *client, const struct hearsay_options *options, struct error *error)
{
    char *list = memory_copy_text(options->addresses ? options->addresses : HEARSAY_DEFAULT_ADDRESS);
    char *rest = list;
    bool valid = true;
    while (valid && rest) {
        char *address = strsep(&rest, ",");
        address += strspn(address, separators);
        for (size_t end = strlen(address); end > 0 && strchr(separators, address[end - 1]);)
            address[--end] = '\0';
        valid = !*address || add_route(client, address, options, error);
    }
    free(list);
    return valid && (client->route_count > 0 || error_set(error, "the list of addresses is empty"));
}

static bool set_token(struct hearsay *client, const char *token, struct error *error)
{
    if (!token)
        return true;
    for (const char *next = token; *next; next++)
        if (iscntrl((unsigned char)*next))
            return error_set(error, "the token holds a line break or another control character");
    size_t size = sizeof "Bearer " + strlen(token);
    client->authorization = memory_new(size, 1);
    text_format(client->authorization, size, "Bearer %s", token);
    return true;
}

struct hearsay *hearsay_new(const struct hearsay_options *options, struct hearsay_status *status)
{
    struct hearsay *client = memory_new(1, sizeof *client);
    client->timeout_ms = options->timeout_ms;
    client->wait_for_ready = options->wait_for_ready;
    client->server_name = options->server_name ? memory_copy_text(options->server_name) : nullptr;
    struct error error;
    if (add_routes(client, options, &error) && set_token(client, options->token, &error)) {
        status_ok(status);
        return client;
    }
    hearsay_free(client);
    status_set(status, HEARSAY_INVALID_ARGUMENT, "%s", error.text);
    return nullptr;
}

void hearsay_free(struct hearsay *client)
{
    if (!client)
        return;
    connection_close(client->connection);
    if (client->tls)
        SSL_CTX_free(client->tls);
    if (client->authorization)
        explicit_bzero(client->authorization, strlen(client->authorization));
    free(client->authorization);
    free(client->server_name);
    free(client->routes);
    free(client);
}

void hearsay_release(void *reply)
{
    protobuf_c_message_free_unpacked(reply, nullptr);
}
