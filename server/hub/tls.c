#include "hub/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

const char *tls_reason(unsigned long code, const char *otherwise)
{
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : otherwise;
}

const char *tls_take_reason(const char *otherwise)
{
    const char *reason = tls_reason(ERR_peek_error(), otherwise);
    ERR_clear_error();
    return reason;
}

static bool unusable(struct error *error, const char *what)
{
    return error_set(error, "%s: %s", what, tls_take_reason("unusable"));
}

static bool given(const char *path)
{
    return path && *path;
}

static bool load_authorities(SSL_CTX *context, const char *file, struct error *error)
{
    if (!given(file))
        return SSL_CTX_set_default_verify_paths(context) || unusable(error, "the system's certificates");
    return SSL_CTX_load_verify_file(context, file) || unusable(error, file);
}

static bool load_identity(SSL_CTX *context, const struct tls_files *files, struct error *error)
{
    if (!given(files->cert))
        return !given(files->key) || error_set(error, "the key %s needs its certificate", files->key);
    if (!SSL_CTX_use_certificate_chain_file(context, files->cert))
        return unusable(error, files->cert);
    const char *key = given(files->key) ? files->key : files->cert;
    return (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) &&
            SSL_CTX_check_private_key(context)) ||
           unusable(error, key);
}

SSL_CTX *tls_client_new(const struct tls_files *files, struct error *error)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        unusable(error, "TLS");
        return nullptr;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    if (load_authorities(context, files->ca, error) && load_identity(context, files, error))
        return context;
    SSL_CTX_free(context);
    return nullptr;
}

bool tls_expect_name(SSL *session, const char *name)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name))
        return true;
    return SSL_set1_host(session, name) && SSL_set_tlsext_host_name(session, name);
}
