/* A connection through libpq's asynchronous calls. Each wait is bounded, and a new order ends it. */
#pragma once

#include "drivers/postgres/mailbox.h"

#include "drivers/postgres/libpq.h"

enum contact {
    CONTACT_MADE,
    CONTACT_NO_LISTENER,
    CONTACT_NOT_READY, /* it is starting, recovering or shutting down */
    CONTACT_DENIED,
    CONTACT_SILENT
};

struct session {
    struct waiter *waiter;
    duration_ms timeout_ms; /* for each call */
    duration_ms grace_ms;   /* see waiter_await() */
    PGconn *connection;     /* NULL when closed, as after any failure but the server's own error */
    struct error error;     /* of the last call that failed */
    char sqlstate[6];
};

enum contact session_open(struct session *session, const struct options *options, const struct target *target,
                          enum purpose purpose);
void session_close(struct session *session);
/* The last statement's result, for PQclear(); or NULL. `parameter` is $1, or NULL. */
PGresult *session_ask(struct session *session, const char *sql, const char *parameter);
/* For a statement whose rows do not matter. */
bool session_run(struct session *session, const char *sql, const char *parameter);
/* One column of the first row: "" if there is none. */
bool session_value(struct session *session, const char *sql, int column, char *out, size_t size);
/* "" if there is no such value. */
const char *first_row(const PGresult *result, int column);
