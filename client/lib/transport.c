/* OpenSSL works on memory here, because its own socket code can raise SIGPIPE in the caller's process. */
#include "client/lib/transport.h"

#include "client/lib/socket.h"
#include "config/address.h"
#include "hub/tls.h"

#include <openssl/err.h>
#include <unistd.h>

enum {
    RECORD_SIZE = 17 * 1024
};

static bool tls_failed(struct error *error)
{
    return error_set(error, "TLS: %s", tls_take_reason("it closed the connection"));
}

SSL_CTX *transport_tls_new(const struct hearsay_options *options, struct error *error)
{
    static const unsigned char protocols[] = {2, 'h', '2'};
    struct tls_files files = {options->ca_file, options->cert_file, options->key_file};
    SSL_CTX *tls = tls_client_new(&files, error);
    if (tls)
        SSL_CTX_set_alpn_protos(tls, protocols, sizeof protocols);
    return tls;
}

static bool send_records(struct transport *transport, instant_ms deadline, struct error *error)
{
    BIO *pending = SSL_get_wbio(transport->tls);
    uint8_t *data;
    size_t size = (size_t)BIO_get_mem_data(pending, &data);
    bool sent = socket_write(transport->fd, (struct bytes){data, size}, deadline, error);
    (void)BIO_reset(pending);
    return sent;
}

static ssize_t receive_records(struct transport *transport, instant_ms deadline, struct error *error)
{
    uint8_t data[RECORD_SIZE];
    ssize_t size = socket_read(transport->fd, data, sizeof data, deadline, error);
    return size > 0 ? BIO_write(SSL_get_rbio(transport->tls), data, (int)size) : size;
}

static bool handshake_failed(SSL *tls, struct error *error)
{
    long verdict = SSL_get_verify_result(tls);
    tls_failed(error);
    if (verdict != X509_V_OK)
        error_set(error, "its certificate is not trusted: %s", X509_verify_cert_error_string(verdict));
    return false;
}

static bool shake_hands(struct transport *transport, instant_ms deadline, struct error *error)
{
    for (;;) {
        ERR_clear_error();
        int result = SSL_connect(transport->tls);
        if (result == 1)
            return send_records(transport, deadline, error);
        if (SSL_get_error(transport->tls, result) != SSL_ERROR_WANT_READ)
            return handshake_failed(transport->tls, error);
        if (!send_records(transport, deadline, error))
            return false;
        ssize_t received = receive_records(transport, deadline, error);
        if (received <= 0)
            return received == 0 ? error_set(error, "it does not answer") : error_wrap(error, "TLS");
    }
}

bool transport_open(struct transport *transport, const struct route *route, instant_ms deadline,
                    struct error *error)
{
    *transport = (struct transport){.fd = socket_connect(route->address, deadline, error)};
    if (transport->fd < 0 || !route->tls)
        return transport->fd >= 0;

    struct host_port parts;
    if (!address_parse(&parts, route->address, error))
        return false;
    transport->tls = SSL_new(route->tls);
    if (!transport->tls ||
        !tls_expect_name(transport->tls, route->server_name ? route->server_name : parts.host))
        return tls_failed(error);
    SSL_set_bio(transport->tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    return shake_hands(transport, deadline, error);
}

bool transport_write(struct transport *transport, struct bytes data, instant_ms deadline, struct error *error)
{
    if (!transport->tls)
        return socket_write(transport->fd, data, deadline, error);
    size_t written;
    ERR_clear_error();
    if (!SSL_write_ex(transport->tls, data.data, data.size, &written))
        return tls_failed(error);
    return send_records(transport, deadline, error);
}

ssize_t transport_read(struct transport *transport, uint8_t *out, size_t size, instant_ms deadline,
                       struct error *error)
{
    if (!transport->tls)
        return socket_read(transport->fd, out, size, deadline, error);
    for (;;) {
        ERR_clear_error();
        int result = SSL_read(transport->tls, out, (int)size);
        if (result > 0)
            return result;
        if (SSL_get_error(transport->tls, result) != SSL_ERROR_WANT_READ) {
            tls_failed(error);
            return -1;
        }
        ssize_t received = receive_records(transport, deadline, error);
        if (received <= 0)
            return received;
    }
}

void transport_close(struct transport *transport)
{
    if (transport->tls) /* Plain text makes no call to OpenSSL, so the command need not load it. */
        SSL_free(transport->tls);
    if (transport->fd >= 0)
        close(transport->fd);
}
