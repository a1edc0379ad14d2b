/* How each of the wire's nng sockets is set up. */
#pragma once

#include "bus/wire.h"

#include <nng/nng.h>

/* Before any other use of nng. */
void sockets_start_threads(void);

/* `watch` hears of each pipe that is added or removed. */
bool sockets_listen(nng_socket *socket, enum dial_kind kind, const struct endpoint *bus, nng_pipe_cb watch,
                    void *context, struct error *error);
/* `watch` hears of each pipe that is removed. */
bool sockets_open_sender(nng_socket *socket, enum dial_kind kind, nng_pipe_cb watch, void *context);
bool sockets_make_dialer(nng_dialer *dialer, nng_socket socket, enum dial_kind kind,
                         const struct endpoint *bus);
/* Never blocks. */
bool sockets_send(nng_socket socket, enum dial_kind kind, struct bytes frame);
