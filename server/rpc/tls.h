/* The server's side of TLS, for access.c. */
#pragma once

#include "config/settings.h"

#include <openssl/ssl.h>

/* With a `ca_file` it asks for a client certificate, but lets a client with none go on to show a token. */
SSL_CTX *tls_context_new(const struct tls_settings *settings, struct error *error);
/* `protocol` is a literal for ALPN, or NULL. */
SSL *tls_session_new(SSL_CTX *context, const char *protocol);
/* The client's certificate if `context` trusts it now, or NULL. It belongs to the session. */
X509 *tls_trusted_certificate(SSL_CTX *context, SSL *session);
/* As its common name, or a DNS or URI name. A wildcard in the certificate matches only itself. */
bool tls_certificate_has_name(X509 *certificate, const char *name);
