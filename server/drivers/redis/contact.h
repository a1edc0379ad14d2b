/* Keeps one logged-in link to our server, and tells an exit from a silence. */
#pragma once

#include "drivers/redis/link.h"

struct settings;

/* None is called from inside a call to this module. */
struct contact_handlers {
    /* Whatever was sent before will not be answered. */
    void (*begun)(void *context, uint64_t run_id);
    void (*answered)(void *context, const struct batch *batch);
    /* There is no link. It is also called for each attempt that fails. */
    void (*lost)(void *context, enum loss loss, const char *cause);
};

struct contact *contact_new(struct event_base *loop, const struct contact_handlers *handlers, void *context);
void contact_free(struct contact *contact);

/* For the next link; the present one stays. A failure changes nothing. */
bool contact_configure(struct contact *contact, const struct settings *settings, struct error *error);
const char *contact_address(const struct contact *contact);
const char *contact_password(const struct contact *contact);
bool contact_uses_tls(const struct contact *contact);

/* Between `begun` and `lost`. Takes the batch. */
void contact_send(struct contact *contact, struct batch *batch);
/* An answer is overdue. The link stays, since a frozen server runs what is queued on it when it wakes, but a
 * second one is tried: the first may be black-holed, or held open by a dead server's child. An attempt older
 * than `patience_ms` is begun again. */
void contact_doubt(struct contact *contact, duration_ms patience_ms);
/* Gives up the link without calling `lost`, and logs in again shortly. */
void contact_drop(struct contact *contact);
