#include "bus/sockets.h"

#include "bus/frame.h"

#include <errno.h>
#include <nng/protocol/pair1/pair.h>
#include <nng/protocol/survey0/respond.h>
#include <nng/protocol/survey0/survey.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    SEND_QUEUE_FRAMES = 64,
    NNG_HEADER_SIZE = 4,
    /* nng's own redial would wait out a black hole, and could not be told from a first dial. */
    NEVER_REDIAL_MS = 1 << 30,
    URL_SIZE = ADDRESS_SIZE + 8,
};

/* The top bit ends a raw survey's route. Nobody answers on the survey socket, so one ID serves for all. */
static constexpr uint32_t SURVEY_ID = 0x80000001U;

static const char scheme[] = "tcp://";

/* nng's threads inherit a policy under which one that wakes lets its waker finish. Otherwise each takes the
 * processor only to wait for its waker's lock, and at every dial the poller spins on the unconnected socket,
 * for a whole time slice, ahead of the thread that would connect it. */
void sockets_start_threads(void)
{
#if NNG_MAJOR_VERSION > 1 || NNG_MINOR_VERSION >= 8
    nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_NUM_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
#endif
    const struct sched_param no_priority = {};
    bool batch =
        sched_getscheduler(0) == SCHED_OTHER && sched_setscheduler(0, SCHED_BATCH, &no_priority) == 0;
    /* They start with the first socket. */
    nng_socket first;
    if (nng_pair1_open(&first) != 0)
        abort();
    nng_close(first);
    if (batch)
        sched_setscheduler(0, SCHED_OTHER, &no_priority);
}

static void format_url(char url[URL_SIZE], enum dial_kind kind, const struct endpoint *bus)
{
    text_copy(url, URL_SIZE, scheme);
    net_join(url + strlen(scheme), bus->ip, (uint16_t)(bus->port + (kind == DIAL_SURVEY)));
}

static int errno_of(int status)
{
    if (status & NNG_ESYSERR)
        return status & ~NNG_ESYSERR;
    if (status == NNG_EADDRINUSE)
        return EADDRINUSE;
    if (status == NNG_EADDRINVAL)
        return EADDRNOTAVAIL;
    return status == NNG_EPERM ? EACCES : EIO;
}

bool sockets_listen(nng_socket *socket, enum dial_kind kind, const struct endpoint *bus, nng_pipe_cb watch,
                    void *context, struct error *error)
{
    /* A cooked respondent can crash in older versions of nng. */
    if ((kind == DIAL_PAIR ? nng_pair1_open_poly(socket) : nng_respondent0_open_raw(socket)) != 0 ||
        nng_socket_set_size(*socket, NNG_OPT_RECVMAXSZ, NNG_HEADER_SIZE + FRAME_SIZE_MAX) != 0)
        abort();
    nng_pipe_notify(*socket, NNG_PIPE_EV_ADD_POST, watch, context);
    nng_pipe_notify(*socket, NNG_PIPE_EV_REM_POST, watch, context);
    char url[URL_SIZE];
    format_url(url, kind, bus);
    int status = nng_listen(*socket, url, nullptr, 0);
    if (status == 0)
        return true;
    net_listen_failed(error, url + strlen(scheme), errno_of(status));
    return error_wrap(error, kind == DIAL_PAIR ? "bus" : "bus (which also takes the port after its own)");
}

bool sockets_open_sender(nng_socket *socket, enum dial_kind kind, nng_pipe_cb watch, void *context)
{
    if ((kind == DIAL_PAIR ? nng_pair1_open(socket) : nng_surveyor0_open_raw(socket)) != 0)
        return false;
    nng_socket_set_int(*socket, NNG_OPT_SENDBUF, SEND_QUEUE_FRAMES);
    nng_socket_set_size(*socket, NNG_OPT_RECVMAXSZ, 1);
    nng_socket_set_ms(*socket, NNG_OPT_RECONNMINT, NEVER_REDIAL_MS);
    nng_socket_set_ms(*socket, NNG_OPT_RECONNMAXT, 0);
    nng_pipe_notify(*socket, NNG_PIPE_EV_REM_POST, watch, context);
    return true;
}

bool sockets_make_dialer(nng_dialer *dialer, nng_socket socket, enum dial_kind kind,
                         const struct endpoint *bus)
{
    char url[URL_SIZE];
    format_url(url, kind, bus);
    return nng_dialer_create(dialer, socket, url) == 0;
}

bool sockets_send(nng_socket socket, enum dial_kind kind, struct bytes frame)
{
    nng_msg *message = nullptr;
    if (nng_msg_alloc(&message, frame.size) != 0)
        abort();
    memcpy(nng_msg_body(message), frame.data, frame.size);
    if (kind == DIAL_SURVEY)
        nng_msg_header_append_u32(message, SURVEY_ID);
    if (nng_sendmsg(socket, message, NNG_FLAG_NONBLOCK) == 0)
        return true;
    nng_msg_free(message);
    return false;
}
