#include "bus/wire.h"

#include "bus/frame.h"
#include "bus/sockets.h"
#include "core/base/memory.h"
#include "hub/mailbox.h"
#include "hub/task.h"
#include "hub/thread.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    /* nng can abort when a dialer is closed just as it connects, so one that is hung up waits between one and
     * two of these. Counting ticks, and not time, keeps that true across a freeze. */
    CLOSE_TICK_MS = 150,
    /* Frames that the loop has not read yet, for each listener. Beyond it, TCP pushes back. */
    UNREAD_FRAMES_MAX = 64,
};

enum note_kind {
    NOTE_FRAME,
    NOTE_OPENED,
    NOTE_CLOSED,
    NOTE_DIALED,
    NOTE_BROKEN
};

struct note {
    struct letter letter;
    enum note_kind kind;
    int id; /* of a pipe or a dialer */
    int status;
    struct listener *listener;
    nng_msg *message;
};

struct listener {
    struct wire *wire;
    nng_socket socket;
    nng_aio *receiving;
    atomic_int unread;
};

struct dial {
    struct wire *wire;
    int id;
    enum dial_kind kind;
    nng_socket socket;
    nng_dialer dialer;
    void (*news)(void *context, enum dial_news);
    void *context;
    struct dial *next_to_close;
    UT_hash_handle hh;
};

struct wire {
    struct wire_handler handler;
    struct mailbox *mailbox;
    struct listener listeners[2]; /* by enum dial_kind */
    nng_socket surveyor;
    struct dial *dials;
    struct dial *just_hung_up;
    struct dial *ready_to_close;
    struct task *close_tick;
};

static void post(struct wire *wire, struct note note)
{
    mailbox_post(wire->mailbox, memory_copy(&note, sizeof note));
}

static void on_received(void *context)
{
    struct listener *listener = context;
    if (nng_aio_result(listener->receiving) != 0)
        return;
    nng_msg *message = nng_aio_get_msg(listener->receiving);
    bool room = ++listener->unread < UNREAD_FRAMES_MAX;
    post(listener->wire, (struct note){.kind = NOTE_FRAME, .listener = listener, .message = message});
    if (room)
        nng_recv_aio(listener->socket, listener->receiving);
}

static void on_inbound_pipe(nng_pipe pipe, nng_pipe_ev event, void *wire)
{
    enum note_kind kind = event == NNG_PIPE_EV_ADD_POST ? NOTE_OPENED : NOTE_CLOSED;
    post(wire, (struct note){.kind = kind, .id = nng_pipe_id(pipe)});
}

static void on_outbound_pipe(nng_pipe pipe, nng_pipe_ev, void *wire)
{
    post(wire, (struct note){.kind = NOTE_BROKEN, .id = nng_dialer_id(nng_pipe_dialer(pipe))});
}

static void take_frame(struct wire *wire, struct listener *listener, nng_msg *message)
{
    if (listener->unread-- == UNREAD_FRAMES_MAX)
        nng_recv_aio(listener->socket, listener->receiving);
    wire->handler.frame(wire->handler.context, nng_msg_get_pipe(message).id,
                        (struct bytes){nng_msg_body(message), nng_msg_len(message)});
    nng_msg_free(message);
}

static void tell_dial(struct wire *wire, int id, enum dial_news news)
{
    struct dial *dial = nullptr;
    HASH_FIND_INT(wire->dials, &id, dial);
    if (dial)
        dial->news(dial->context, news);
}

static enum dial_news news_of(int status)
{
    if (status == 0)
        return DIAL_CONNECTED;
    return status == NNG_ECONNREFUSED ? DIAL_REFUSED : DIAL_FAILED;
}

static void take_note(void *context, struct letter *letter)
{
    struct wire *wire = context;
    struct note *note = (struct note *)letter;
    switch (note->kind) {
    case NOTE_FRAME:
        take_frame(wire, note->listener, note->message);
        break;
    case NOTE_OPENED:
        wire->handler.opened(wire->handler.context, (uint32_t)note->id);
        break;
    case NOTE_CLOSED:
        wire->handler.closed(wire->handler.context, (uint32_t)note->id);
        break;
    case NOTE_DIALED:
        tell_dial(wire, note->id, news_of(note->status));
        break;
    case NOTE_BROKEN:
        tell_dial(wire, note->id, DIAL_BROKEN);
        break;
    }
    free(note);
}

/* Closing waits for nng's own threads, so the loop does not do it. */
static void *close_dials(void *first)
{
    for (struct dial *dial = first, *next; dial; dial = next) {
        next = dial->next_to_close;
        if (dial->kind == DIAL_PAIR)
            nng_close(dial->socket);
        else
            nng_dialer_close(dial->dialer);
        free(dial);
    }
    return nullptr;
}

static void on_close_tick(void *context)
{
    struct wire *wire = context;
    if (!wire->ready_to_close || thread_start(nullptr, "bus-close", close_dials, wire->ready_to_close)) {
        wire->ready_to_close = wire->just_hung_up;
        wire->just_hung_up = nullptr;
    }
    if (wire->ready_to_close)
        task_after(wire->close_tick, CLOSE_TICK_MS);
}

static bool start_listener(struct wire *wire, enum dial_kind kind, const struct endpoint *endpoint,
                           struct error *error)
{
    struct listener *listener = &wire->listeners[kind];
    listener->wire = wire;
    if (!sockets_listen(&listener->socket, kind, endpoint, on_inbound_pipe, wire, error))
        return false;
    if (nng_aio_alloc(&listener->receiving, on_received, listener) != 0)
        abort();
    nng_recv_aio(listener->socket, listener->receiving);
    return true;
}

struct wire *wire_new(struct event_base *loop, const char *address, const struct wire_handler *handler,
                      struct error *error)
{
    struct resolved resolved;
    if (!net_resolve_now(address, &resolved)) {
        *error = resolved.error;
        return nullptr;
    }
    sockets_start_threads();
    struct wire *wire = memory_new(1, sizeof *wire);
    wire->handler = *handler;
    wire->mailbox = mailbox_new(loop, take_note, wire);
    wire->close_tick = task_new(loop, on_close_tick, wire);
    if (!sockets_open_sender(&wire->surveyor, DIAL_SURVEY, on_outbound_pipe, wire))
        abort();
    bool listening = start_listener(wire, DIAL_PAIR, &resolved.endpoints[0], error) &&
                     start_listener(wire, DIAL_SURVEY, &resolved.endpoints[0], error);
    return listening ? wire : nullptr;
}

void wire_drain(struct wire *wire)
{
    mailbox_drain(wire->mailbox);
}

void wire_close_pipe(uint32_t pipe)
{
    nng_pipe_close((nng_pipe){pipe});
}

bool wire_pipe_source(uint32_t pipe, char ip[IP_TEXT_SIZE])
{
    nng_sockaddr source;
    if (nng_pipe_get_addr((nng_pipe){pipe}, NNG_OPT_REMADDR, &source) != 0)
        return false;
    if (source.s_family == NNG_AF_INET)
        return inet_ntop(AF_INET, &source.s_in.sa_addr, ip, IP_TEXT_SIZE) != nullptr;
    return inet_ntop(AF_INET6, source.s_in6.sa_addr, ip, IP_TEXT_SIZE) != nullptr;
}

struct dial_job {
    struct wire *wire;
    nng_dialer dialer;
};

/* Only a blocking dial returns its error. Any other leaves it in a statistic, and reading one statistic
 * copies those of every socket. */
static void *run_dial(void *context)
{
    struct dial_job *job = context;
    int status = nng_dialer_start(job->dialer, 0);
    post(job->wire, (struct note){.kind = NOTE_DIALED, .id = nng_dialer_id(job->dialer), .status = status});
    free(job);
    return nullptr;
}

static bool start_dial(struct dial *dial)
{
    struct dial_job *job = memory_copy(&(struct dial_job){dial->wire, dial->dialer}, sizeof *job);
    if (thread_start(nullptr, "bus-dial", run_dial, job))
        return true;
    free(job);
    return false;
}

struct dial *wire_dial(struct wire *wire, enum dial_kind kind, const struct endpoint *endpoint,
                       void (*news)(void *context, enum dial_news), void *context)
{
    nng_socket socket = wire->surveyor;
    if (kind == DIAL_PAIR && !sockets_open_sender(&socket, kind, on_outbound_pipe, wire))
        return nullptr;
    struct dial *dial = memory_new(1, sizeof *dial);
    *dial = (struct dial){.wire = wire, .kind = kind, .socket = socket, .news = news, .context = context};
    bool made = sockets_make_dialer(&dial->dialer, socket, kind, endpoint);
    dial->id = nng_dialer_id(dial->dialer);
    HASH_ADD_INT(wire->dials, id, dial);
    if (made && start_dial(dial))
        return dial;
    wire_hang_up(dial);
    return nullptr;
}

void wire_hang_up(struct dial *dial)
{
    if (!dial)
        return;
    struct wire *wire = dial->wire;
    HASH_DEL(wire->dials, dial);
    dial->next_to_close = wire->just_hung_up;
    wire->just_hung_up = dial;
    if (!task_is_set(wire->close_tick))
        task_after(wire->close_tick, CLOSE_TICK_MS);
}

bool wire_send(struct dial *dial, struct bytes frame)
{
    return sockets_send(dial->socket, DIAL_PAIR, frame);
}

bool wire_survey(struct wire *wire, struct bytes frame)
{
    return sockets_send(wire->surveyor, DIAL_SURVEY, frame);
}
