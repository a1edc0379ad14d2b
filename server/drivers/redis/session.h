/* Keeps one logged-in link to our server, and tells an exit from a silence. */
#pragma once

#include "drivers/redis/batch.h"

struct event_base;
struct settings;

enum loss {
    LOSS_BROKEN,   /* it proves nothing */
    LOSS_REJECTED, /* the server runs, and will not work with us */
    LOSS_EXITED    /* nothing listens */
};

/* None is called from inside a call to the session. */
struct session_handlers {
    /* Whatever was sent before will not be answered. */
    void (*begun)(void *context, uint64_t run_id);
    void (*answered)(void *context, const struct batch *batch);
    /* There is no link. It is also called for each attempt that fails. */
    void (*lost)(void *context, enum loss loss, const char *cause);
};

struct session *session_new(struct event_base *loop, const struct session_handlers *handlers, void *context);
void session_free(struct session *session);

/* For the next link; the present one stays. A failure changes nothing. */
bool session_configure(struct session *session, const struct settings *settings, struct error *error);
const char *session_address(const struct session *session);
const char *session_password(const struct session *session);
bool session_uses_tls(const struct session *session);

/* Between `begun` and `lost`. Takes the batch. */
void session_send(struct session *session, struct batch *batch);
/* An answer is overdue. The link stays, since a frozen server runs what is queued on it when it wakes, but a
 * second one is tried: the first may be black-holed, or held open by a dead server's child. An attempt older
 * than `patience_ms` is begun again. */
void session_doubt(struct session *session, duration_ms patience_ms);
/* Gives up the link without calling `lost`, and logs in again shortly. */
void session_drop(struct session *session);
