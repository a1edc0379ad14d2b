#include "rpc/tls.h"

#include "hub/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

static bool file_failed(struct error *error, const char *key, const char *path, const char *expected)
{
    return error_set(error, "cannot use tls.%s %s: %s. It must hold %s", key, path,
                     tls_take_reason("unreadable"), expected);
}

static bool load_files(SSL_CTX *context, const struct tls_settings *settings, struct error *error)
{
    /* With an empty passphrase an encrypted key fails, where OpenSSL would wait at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_certificate_chain_file(context, settings->cert_file) != 1)
        return file_failed(error, "cert_file", settings->cert_file, "a certificate and its chain, as PEM");
    if (SSL_CTX_use_PrivateKey_file(context, settings->key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return file_failed(error, "key_file", settings->key_file,
                           "the private key of cert_file, as PEM with no passphrase");
    if (settings->ca_file[0] == '\0')
        return true;
    if (SSL_CTX_load_verify_file(context, settings->ca_file) != 1)
        return file_failed(error, "ca_file", settings->ca_file, "one or more certificates, as PEM");
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(settings->ca_file));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    return true;
}

static int choose_protocol(SSL *session, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offers, unsigned int size, void *)
{
    const char *wanted = SSL_get_app_data(session);
    /* OpenSSL has checked that the offers are well formed. */
    for (unsigned int at = 0; wanted && at < size; at += 1U + offers[at]) {
        if (offers[at] == strlen(wanted) && memcmp(offers + at + 1, wanted, offers[at]) == 0) {
            *chosen = offers + at + 1;
            *chosen_size = offers[at];
            return SSL_TLSEXT_ERR_OK;
        }
    }
    return SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *tls_context_new(const struct tls_settings *settings, struct error *error)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        error_set(error, "cannot set up TLS: OpenSSL's configuration is broken");
        return nullptr;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    /* No resumption: every connection shows its whole chain, which a reload can then judge again. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
    if (load_files(context, settings, error))
        return context;
    SSL_CTX_free(context);
    return nullptr;
}

SSL *tls_session_new(SSL_CTX *context, const char *protocol)
{
    SSL *session = SSL_new(context);
    if (!session)
        abort();
    SSL_set_app_data(session, (char *)protocol);
    return session;
}

X509 *tls_trusted_certificate(SSL_CTX *context, SSL *session)
{
    X509 *certificate = SSL_get0_peer_certificate(session);
    if (!certificate || !SSL_is_init_finished(session))
        return nullptr;
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    bool trusted = check &&
                   X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(context), certificate,
                                       SSL_get_peer_cert_chain(session)) == 1 &&
                   X509_STORE_CTX_set_default(check, "ssl_client") == 1 && X509_verify_cert(check) == 1;
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return trusted ? certificate : nullptr;
}

static bool spells(const ASN1_STRING *text, const char *name)
{
    unsigned char *utf8 = nullptr;
    int size = ASN1_STRING_to_UTF8(&utf8, text);
    bool same = size >= 0 && (size_t)size == strlen(name) && memcmp(utf8, name, (size_t)size) == 0;
    OPENSSL_free(utf8);
    return same;
}

static bool has_common_name(X509 *certificate, const char *name)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    return at >= 0 && spells(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)), name);
}

bool tls_certificate_has_name(X509 *certificate, const char *name)
{
    bool found = has_common_name(certificate, name);
    GENERAL_NAMES *others = X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr);
    for (int i = 0; !found && i < sk_GENERAL_NAME_num(others); i++) {
        const GENERAL_NAME *other = sk_GENERAL_NAME_value(others, i);
        found = (other->type == GEN_DNS || other->type == GEN_URI) && spells(other->d.ia5, name);
    }
    GENERAL_NAMES_free(others);
    return found;
}
