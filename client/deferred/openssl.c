/* Stands in for OpenSSL in the command, and loads it at the first call. Loading it takes about as long as all
 * the rest of a command, and few commands need it. A function that is missing here is linked as usual, which
 * costs only that time. */
#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBSSL "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

/* libssl brings libcrypto with it. The command has one thread. */
static void *find(const char *name)
{
    static void *library;
    if (!library)
        library = dlopen(LIBSSL, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : nullptr;
    if (!function) {
        fprintf(stderr, "hearsay: this needs OpenSSL: %s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return function;
}

#define REAL(name) ((typeof(name) *)find(#name))
#define FORWARD(type, name, parameters, ...) \
    type name parameters                     \
    {                                        \
        return REAL(name)(__VA_ARGS__);      \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
FORWARD(long, BIO_ctrl, (BIO *bio, int what, long number, void *data), bio, what, number, data)
FORWARD(BIO *, BIO_new, (const BIO_METHOD *method), method)
FORWARD(const BIO_METHOD *, BIO_s_mem, (void))
FORWARD(int, BIO_write, (BIO *bio, const void *data, int size), bio, data, size)
FORWARD(void, ERR_clear_error, (void))
FORWARD(unsigned long, ERR_peek_error, (void))
FORWARD(const char *, ERR_reason_error_string, (unsigned long code), code)
FORWARD(int, EVP_DecodeBlock, (unsigned char *out, const unsigned char *in, int size), out, in, size)
FORWARD(int, EVP_EncodeBlock, (unsigned char *out, const unsigned char *in, int size), out, in, size)
FORWARD(int, RAND_priv_bytes, (unsigned char *out, int size), out, size)
FORWARD(int, SSL_CTX_check_private_key, (const SSL_CTX *tls), tls)
FORWARD(long, SSL_CTX_ctrl, (SSL_CTX *tls, int what, long number, void *data), tls, what, number, data)
FORWARD(void, SSL_CTX_free, (SSL_CTX *tls), tls)
FORWARD(int, SSL_CTX_load_verify_file, (SSL_CTX *tls, const char *file), tls, file)
FORWARD(SSL_CTX *, SSL_CTX_new, (const SSL_METHOD *method), method)
FORWARD(int, SSL_CTX_set_alpn_protos, (SSL_CTX *tls, const unsigned char *list, unsigned size), tls, list, size)
FORWARD(int, SSL_CTX_set_default_verify_paths, (SSL_CTX *tls), tls)
FORWARD(void, SSL_CTX_set_verify, (SSL_CTX *tls, int mode, SSL_verify_cb check), tls, mode, check)
FORWARD(int, SSL_CTX_use_PrivateKey_file, (SSL_CTX *tls, const char *file, int type), tls, file, type)
FORWARD(int, SSL_CTX_use_certificate_chain_file, (SSL_CTX *tls, const char *file), tls, file)
FORWARD(int, SSL_connect, (SSL *tls), tls)
FORWARD(long, SSL_ctrl, (SSL *tls, int what, long number, void *data), tls, what, number, data)
FORWARD(void, SSL_free, (SSL *tls), tls)
FORWARD(X509_VERIFY_PARAM *, SSL_get0_param, (SSL *tls), tls)
FORWARD(int, SSL_get_error, (const SSL *tls, int result), tls, result)
FORWARD(BIO *, SSL_get_rbio, (const SSL *tls), tls)
FORWARD(long, SSL_get_verify_result, (const SSL *tls), tls)
FORWARD(BIO *, SSL_get_wbio, (const SSL *tls), tls)
FORWARD(SSL *, SSL_new, (SSL_CTX *tls), tls)
FORWARD(int, SSL_read, (SSL *tls, void *out, int size), tls, out, size)
FORWARD(int, SSL_set1_host, (SSL *tls, const char *host), tls, host)
FORWARD(void, SSL_set_bio, (SSL *tls, BIO *in, BIO *out), tls, in, out)
FORWARD(int, SSL_write_ex, (SSL *tls, const void *data, size_t size, size_t *sent), tls, data, size, sent)
FORWARD(const SSL_METHOD *, TLS_client_method, (void))
FORWARD(int, X509_VERIFY_PARAM_set1_ip_asc, (X509_VERIFY_PARAM *checks, const char *ip), checks, ip)
FORWARD(const char *, X509_verify_cert_error_string, (long code), code)
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
