#include "rpc/access.h"

#include "core/base/memory.h"
#include "rpc/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

/* The credentials that give one right. */
struct grant {
    enum right right;
    size_t token_count;
    struct token_digest *tokens;
    size_t name_count;
    char **names;
};

struct access {
    SSL_CTX *tls;           /* or NULL */
    struct grant grants[2]; /* the higher right last */
    struct arena arena;
};

struct token_digest access_digest(struct bytes token)
{
    struct token_digest digest;
    SHA256(token.data, token.size, digest.bytes);
    return digest;
}

static struct grant grant_of(enum right right, const struct credentials *credentials, struct arena *arena)
{
    struct grant grant = {
        .right = right,
        .token_count = credentials->tokens.count,
        .tokens = arena_new(arena, credentials->tokens.count, sizeof(struct token_digest)),
        .name_count = credentials->certificates.count,
        .names = arena_new(arena, credentials->certificates.count, sizeof(char *)),
    };
    for (size_t i = 0; i < grant.token_count; i++) {
        const char *token = credentials->tokens.items[i];
        grant.tokens[i] = access_digest((struct bytes){(const uint8_t *)token, strlen(token)});
    }
    for (size_t i = 0; i < grant.name_count; i++)
        grant.names[i] = arena_text(arena, credentials->certificates.items[i]);
    return grant;
}

struct access *access_new(const struct tls_settings *tls, const struct api_settings *api, struct error *error)
{
    SSL_CTX *context = tls->enabled ? tls_context_new(tls, error) : nullptr;
    if (tls->enabled && !context)
        return nullptr;
    struct access *access = memory_new(1, sizeof *access);
    access->tls = context;
    access->grants[0] = grant_of(RIGHT_READ, &api->read_only, &access->arena);
    access->grants[1] = grant_of(RIGHT_ADMIN, &api->admin, &access->arena);
    return access;
}

void access_replace(struct access *access, struct access *fresh)
{
    struct access old = *access;
    *access = *fresh;
    *fresh = old;
    access_free(fresh);
}

void access_free(struct access *access)
{
    if (!access)
        return;
    SSL_CTX_free(access->tls);
    arena_fini(&access->arena);
    free(access);
}

bool access_has_tls(const struct access *access)
{
    return access->tls != nullptr;
}

bool access_has_credentials(const struct access *access)
{
    for (size_t i = 0; i < COUNT_OF(access->grants); i++)
        if (access->grants[i].token_count > 0 || access->grants[i].name_count > 0)
            return true;
    return false;
}

static bool is_bound_locally(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {};
    if (getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) != 0)
        return false;
    if (bound.any.sa_family == AF_INET)
        return ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (bound.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
    return bound.any.sa_family == AF_UNIX;
}

bool access_allows_listener(const struct access *access, int fd, const char *address, struct error *error)
{
    if (is_bound_locally(fd) || (access_has_tls(access) && access_has_credentials(access)))
        return true;
    return error_set(error,
                     "%s can be reached from other machines, so it needs TLS and a credential: set tls: and "
                     "api:, or listen on 127.0.0.1",
                     address);
}

struct bufferevent *access_accept(const struct access *access, struct event_base *loop, int fd,
                                  const char *protocol)
{
    if (!access->tls)
        return bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    struct bufferevent *connection = bufferevent_openssl_socket_new(
        loop, fd, tls_session_new(access->tls, protocol), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_openssl_set_allow_dirty_shutdown(connection, true);
    return connection;
}

static bool names_certificate(const struct grant *grant, X509 *certificate)
{
    for (size_t i = 0; i < grant->name_count; i++)
        if (strcmp(grant->names[i], "*") == 0 || tls_certificate_has_name(certificate, grant->names[i]))
            return true;
    return false;
}

enum right access_right_of_peer(const struct access *access, struct bufferevent *connection)
{
    if (!access_has_credentials(access))
        return RIGHT_ADMIN;
    SSL *session = bufferevent_openssl_get_ssl(connection);
    X509 *certificate = session && access->tls ? tls_trusted_certificate(access->tls, session) : nullptr;
    enum right right = RIGHT_NONE;
    for (size_t i = 0; certificate && i < COUNT_OF(access->grants); i++)
        if (names_certificate(&access->grants[i], certificate))
            right = access->grants[i].right;
    return right;
}

enum right access_right_of_token(const struct access *access, const struct token_digest *token)
{
    enum right right = access_has_credentials(access) ? RIGHT_NONE : RIGHT_ADMIN;
    for (size_t i = 0; i < COUNT_OF(access->grants); i++) {
        const struct grant *grant = &access->grants[i];
        for (size_t j = 0; j < grant->token_count; j++)
            if (CRYPTO_memcmp(&grant->tokens[j], token, sizeof *token) == 0)
                right = grant->right;
    }
    return right;
}
