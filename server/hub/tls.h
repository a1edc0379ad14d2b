/* The client's side of TLS, and OpenSSL's failures in words. */
#pragma once

#include "core/base/error.h"

#include <openssl/types.h>

/* Each is a path, or NULL or "" for none. */
struct tls_files {
    const char *ca;   /* none: the system's authorities */
    const char *cert; /* none: the client shows no certificate */
    const char *key;  /* none: it is in `cert` */
};

/* Its sessions verify the server. NULL on failure, which names the file. */
SSL_CTX *tls_client_new(const struct tls_files *files, struct error *error);
/* The server's certificate must hold this host name or IP address. */
bool tls_expect_name(SSL *session, const char *name);

/* `otherwise` serves for a code that OpenSSL has no words for, such as 0. */
const char *tls_reason(unsigned long code, const char *otherwise);
/* The reason for this thread's first failure. Forgets them all. */
const char *tls_take_reason(const char *otherwise);
