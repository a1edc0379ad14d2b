/* libhearsay: a blocking client for Hearsay's gRPC API.
 *
 * Requests and replies are the protobuf-c messages of hearsay/v1, and a request's type chooses the method.
 * A client and its streams belong to one thread at a time. The library starts no thread and raises no
 * signal. */
#pragma once

#include <hearsay/code.h>
#include <hearsay/v1/config.pb-c.h>
#include <hearsay/v1/election.pb-c.h>
#include <hearsay/v1/membership.pb-c.h>
#include <hearsay/v1/status.pb-c.h>
#include <hearsay/v1/workload.pb-c.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEARSAY_DEFAULT_ADDRESS "127.0.0.1:7410"
#define HEARSAY_FOREVER (-1)

struct hearsay;
struct hearsay_stream;

/* Each function that takes one fills it in. */
struct hearsay_status {
    enum hearsay_code code;
    char message[1024];
};

/* Zero and NULL are the defaults. The client copies what it keeps. */
struct hearsay_options {
    /* host:port, [IPv6]:port or unix:PATH, separated by commas. Any member answers any call. */
    const char *addresses;
    /* The deadline of each call, retries included, but not the resolving of a host name. Without one, a
     * member is still given up after five seconds of silence. */
    uint32_t timeout_ms;
    /* Goes round the addresses until the deadline, instead of failing once each has been tried. */
    bool wait_for_ready;
    /* TLS is always used beyond loopback, and never on a unix socket. On loopback it is used if this or
     * any of the next four is set. */
    bool tls;
    const char *ca_file;     /* verifies the member; by default the system's authorities do */
    const char *cert_file;   /* our certificate, with its chain */
    const char *key_file;    /* its key, unless cert_file holds it */
    const char *server_name; /* the name in the member's certificate, if not the address's host */
    const char *token;
};

/* Connects to nothing yet. NULL if an option is wrong. */
struct hearsay *hearsay_new(const struct hearsay_options *options, struct hearsay_status *status);
/* Close its streams first. NULL is allowed. */
void hearsay_free(struct hearsay *client);

/* Returns the reply, or NULL. It moves on to the next address when one fails, but a request that is not
 * safe to repeat, such as a switchover, is never sent again once a member may have seen it. */
void *hearsay_call(struct hearsay *client, const ProtobufCMessage *request, struct hearsay_status *status);
/* Frees a reply. NULL is allowed. */
void hearsay_release(void *reply);

/* Starts a stream on a connection of its own. A watch that breaks resumes where it was, on any address. */
struct hearsay_stream *hearsay_open(struct hearsay *client, const ProtobufCMessage *request,
                                    struct hearsay_status *status);
/* The next message, or NULL with HEARSAY_OK at the end, with HEARSAY_DEADLINE_EXCEEDED if none came within
 * `wait_ms`, or with what failed. Reconnecting can take longer than `wait_ms`. */
void *hearsay_receive(struct hearsay_stream *stream, int wait_ms, struct hearsay_status *status);
/* Sends a further request on a stream that takes several. */
bool hearsay_send(struct hearsay_stream *stream, const ProtobufCMessage *request,
                  struct hearsay_status *status);
/* Cancels the stream and frees it. NULL is allowed. */
void hearsay_close(struct hearsay_stream *stream);

#ifdef __cplusplus
}
#endif
