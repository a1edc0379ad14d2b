/* libpq is loaded when the first driver is made. It brings GnuTLS, Kerberos and LDAP with it, which would
 * cost every daemon that manages no PostgreSQL much of its memory and start-up time. */
#pragma once

#include "core/base/error.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X) \
    X(PQbackendPID) X(PQclear) X(PQconnectPoll) X(PQconnectStart) X(PQconsumeInput) X(PQerrorMessage) \
    X(PQfinish) X(PQflush) X(PQfnumber) X(PQgetResult) X(PQgetvalue) X(PQisBusy) X(PQnfields) \
    X(PQntuples) X(PQparameterStatus) X(PQresultErrorField) X(PQresultStatus) X(PQsendQuery) \
    X(PQsendQueryParams) X(PQserverVersion) X(PQsetErrorVerbosity) X(PQsetNoticeProcessor) \
    X(PQsetnonblocking) X(PQsocket) X(PQstatus) X(PQuser)
/* clang-format on */

#define LIBPQ_FIELD(name) typeof(name) *(name);
extern struct libpq {
    LIBPQ_FUNCTIONS(LIBPQ_FIELD)
} libpq;

/* Fills in `libpq`. */
bool libpq_load(struct error *error);
