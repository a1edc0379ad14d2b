/* Who may do what: TLS and credentials, for every listener that serves users. With no credential
 * configured everyone is an admin, which access_allows_listener() permits on this machine alone. */
#pragma once

#include "config/settings.h"

struct access;
struct bufferevent;
struct event_base;

/* Each includes those before it. */
enum right {
    RIGHT_NONE,
    RIGHT_READ,
    RIGHT_ADMIN
};

/* Reads the certificates, and keeps nothing that points into its arguments. */
struct access *access_new(const struct tls_settings *tls, const struct api_settings *api,
                          struct error *error);
/* Puts `fresh`, which it frees, in the place of `access`. Open connections keep their TLS session. */
void access_replace(struct access *access, struct access *fresh);
void access_free(struct access *access);

bool access_has_tls(const struct access *access);
bool access_has_credentials(const struct access *access);
/* Whether the listening socket is one that only this machine can reach, or else has TLS and credentials.
 * It judges the address that is bound, whatever name led to it. */
bool access_allows_listener(const struct access *access, int fd, const char *address, struct error *error);

/* Wraps an accepted socket, in TLS if that is configured. The result closes it when freed. `fd` may be -1,
 * to be set later. `protocol` is a literal to offer by ALPN ("h2", "http/1.1"), or NULL. */
struct bufferevent *access_accept(const struct access *access, struct event_base *loop, int fd,
                                  const char *protocol);

/* What a connection may do before it shows a token. Ask after its first bytes have arrived, and again after
 * a reload: it verifies the client's certificate against the authority that is in force now. */
enum right access_right_of_peer(const struct access *access, struct bufferevent *connection);

/* Stands for a token, so that it can be judged again after a reload without being kept. */
struct token_digest {
    uint8_t bytes[32];
};

struct token_digest access_digest(struct bytes token);
/* The time that it takes tells nothing about the tokens. */
enum right access_right_of_token(const struct access *access, const struct token_digest *token);
