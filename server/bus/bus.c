#include "bus/bus.h"

#include "bus/peer.h"
#include "bus/receiver.h"
#include "bus/strangers.h"
#include "core/base/memory.h"
#include "hub/task.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <utlist.h>

/* Silence is counted in sweeps, so that a member that was frozen does not close every link when it wakes. */
enum {
    SWEEP_MS = 5000,
    UNUSED_SWEEPS_MAX = 6,
    KEEP_ALIVE_SWEEPS = 12,
    SILENT_SWEEPS_MAX = 30,
};

struct bus {
    struct bus_handler handler;
    struct peer_host peers;
    struct peer *unflushed;
    struct codec inbound; /* apart from the links' own, so that a handler may send */
    struct receiver *receiver;
    size_t inbound_max;
    struct strangers strangers;
    struct outbox surveys;
    size_t audience_count;
    struct peer **audience;
    struct task *sweep;
    unsigned sweep_count;
};

static struct codec *codec_of(struct bus *bus)
{
    return &bus->peers.links.codec;
}

static void on_greeted(void *context, const struct opened_greeting *greeting, const struct session *session)
{
    struct bus *bus = context;
    strangers_clear(&bus->strangers, greeting->envelope->address);
    /* The link that earned a ticket may have been dialed under another of the member's addresses. */
    for (size_t i = 0; i < greeting->body->n_tickets; i++) {
        struct peer *peer = peer_trying(&bus->peers, greeting->body->tickets[i]->link);
        if (peer)
            peer_take_ticket(peer, greeting->body, greeting->body->tickets[i]);
    }
    peer_greeted(peer_at(&bus->peers, greeting->envelope->address), greeting, session);
}

static void on_stranger(void *context, uint32_t pipe, const bus_envelope *envelope, enum frame_fault fault)
{
    struct bus *bus = context;
    struct error cause;
    strangers_note(&bus->strangers, envelope, fault, &cause);
    struct peer *tried = peer_trying(&bus->peers, envelope->turned_away);
    if (tried)
        bus->handler.turned_away(bus->handler.context, tried->address, cause.text);
    char source[IP_TEXT_SIZE];
    char address[ADDRESS_SIZE];
    if (wire_pipe_source(pipe, source) && strangers_answer_at(&bus->strangers, envelope, source, address))
        peer_turn_away(peer_at(&bus->peers, address), envelope->link);
}

static void on_message(void *context, const struct sender *from, const bus_message *message)
{
    struct bus *bus = context;
    /* The link to a member that only talks stays open too: its break is how a crash is seen. */
    struct peer *peer = peer_at(&bus->peers, from->address);
    peer->unused_sweeps = 0;
    if (!peer->current)
        peer_flush(peer);
    bus->handler.message(bus->handler.context, from, message);
}

static void on_silent(void *, uint32_t pipe)
{
    wire_close_pipe(pipe);
}

static void on_frame(void *context, uint32_t pipe, struct bytes frame)
{
    struct bus *bus = context;
    struct traffic *traffic = &bus->peers.links.traffic;
    flow_count(&traffic->received, frame);
    enum frame_fault fault = receiver_take(bus->receiver, pipe, frame);
    if (fault)
        traffic->dropped_frames[fault]->count++;
    arena_reset(&bus->inbound.arena);
    arena_reset(&codec_of(bus)->arena);
}

static void on_opened(void *context, uint32_t pipe)
{
    struct bus *bus = context;
    receiver_opened(bus->receiver, pipe);
    if (receiver_open_count(bus->receiver) > bus->inbound_max)
        wire_close_pipe(pipe);
}

static void on_closed(void *context, uint32_t pipe)
{
    struct bus *bus = context;
    receiver_closed(bus->receiver, pipe);
}

static void enqueue(struct bus *bus, struct peer *peer, member_id to, struct bytes message)
{
    bus->peers.links.traffic.lost_messages->count += outbox_add(&peer->outbox, to, message);
    peer->unused_sweeps = 0;
    if (!peer->unflushed) {
        peer->unflushed = true;
        DL_APPEND(bus->unflushed, peer);
    }
}

void bus_send(struct bus *bus, const char *address, member_id to, const bus_message *message)
{
    enqueue(bus, peer_at(&bus->peers, address), to, arena_pack(&codec_of(bus)->arena, &message->base));
}

void bus_survey(struct bus *bus, const bus_message *message)
{
    struct bytes packed = arena_pack(&codec_of(bus)->arena, &message->base);
    bus->peers.links.traffic.lost_messages->count += outbox_add(&bus->surveys, NOBODY, packed);
}

static void send_by_pair(struct bus *bus, struct peer *peer, const bus_batch *batch)
{
    for (size_t i = 0; i < batch->n_messages; i++)
        enqueue(bus, peer, NOBODY, (struct bytes){batch->messages[i].data, batch->messages[i].len});
}

/* nng silently loses a survey to a member that it is not connected to yet, so those get it by pair. */
static void send_survey(struct bus *bus, const bus_batch *batch)
{
    struct session *sessions[SURVEY_SLOTS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < bus->audience_count; i++) {
        struct session *session = peer_survey_session(bus->audience[i]);
        if (session && count < SURVEY_SLOTS_MAX)
            sessions[count++] = session;
        else
            send_by_pair(bus, bus->audience[i], batch);
    }
    if (count == 0)
        return;
    struct link_host *links = &bus->peers.links;
    struct bytes frame = frame_survey(&links->codec, sessions, count, batch);
    if (!wire_survey(links->wire, frame))
        links->traffic.lost_messages->count += batch->n_messages * count;
    else
        while (count-- > 0)
            flow_count(&links->traffic.sent, frame);
}

void bus_flush(struct bus *bus)
{
    struct arena *arena = &codec_of(bus)->arena;
    bus_batch batch;
    while (outbox_batch(&bus->surveys, NOBODY, arena, &batch))
        send_survey(bus, &batch);
    outbox_clear(&bus->surveys);
    while (bus->unflushed) {
        struct peer *peer = bus->unflushed;
        DL_DELETE(bus->unflushed, peer);
        peer->unflushed = false;
        peer_flush(peer);
        arena_reset(arena);
    }
    arena_reset(arena);
}

bool bus_has_backlog(const struct bus *bus)
{
    const struct peer *peer = bus->peers.table;
    while (peer && (peer->current || !peer->outbox.parcels || !peer->attempts[0]))
        peer = peer->hh.next;
    return peer != nullptr;
}

void bus_set_audience(struct bus *bus, const char *const *addresses, size_t count)
{
    struct peer **before = bus->audience;
    size_t before_count = bus->audience_count;
    for (size_t i = 0; i < before_count; i++)
        before[i]->in_audience = false;
    bus->audience = memory_new(count + 1, sizeof(struct peer *));
    bus->audience_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct peer *peer = peer_at(&bus->peers, addresses[i]);
        if (!peer->in_audience)
            bus->audience[bus->audience_count++] = peer;
        peer_set_in_audience(peer, true);
    }
    for (size_t i = 0; i < before_count; i++)
        if (!before[i]->in_audience)
            peer_set_in_audience(before[i], false);
    free(before);
}

void bus_redial(struct bus *bus, const char *address)
{
    struct peer *peer = peer_at(&bus->peers, address);
    peer->unused_sweeps = 0;
    peer_redial(peer, DIAL_HEARS_NOTHING);
}

void bus_drain(struct bus *bus)
{
    wire_drain(bus->peers.links.wire);
}

void bus_set_keys(struct bus *bus, const struct cipher_key *keys, size_t count)
{
    struct identity *self = &codec_of(bus)->self;
    if (count == self->key_count && memcmp(self->keys, keys, count * sizeof *keys) == 0)
        return;
    memset(self->keys, 0, sizeof self->keys);
    memcpy(self->keys, keys, count * sizeof *keys);
    self->key_count = count;
    bus->inbound.self = *self;
    receiver_rekey(bus->receiver);
    for (struct peer *peer = bus->peers.table; peer; peer = peer->hh.next)
        peer_renew(peer);
}

static void sweep_peer(struct peer *peer)
{
    if (peer->in_audience) {
        peer_set_in_audience(peer, true);
    } else if (++peer->unused_sweeps > UNUSED_SWEEPS_MAX && !peer->unflushed) {
        peer_free(peer);
        return;
    }
    if (++peer->mute_sweeps >= KEEP_ALIVE_SWEEPS)
        peer_keep_alive(peer);
}

static void on_sweep(void *context)
{
    struct bus *bus = context;
    for (struct peer *peer = bus->peers.table, *next; peer; peer = next) {
        next = peer->hh.next;
        sweep_peer(peer);
    }
    if (++bus->sweep_count % KEEP_ALIVE_SWEEPS == 0)
        send_survey(bus, &(bus_batch)HEARSAY__BUS__V1__BATCH__INIT);
    arena_reset(&codec_of(bus)->arena);
    receiver_sweep(bus->receiver, SILENT_SWEEPS_MAX);
    strangers_sweep(&bus->strangers);
    task_after(bus->sweep, SWEEP_MS);
}

/* Half of the descriptors, so that whoever floods the bus leaves enough for the service and the disk. */
static size_t inbound_limit(void)
{
    struct rlimit descriptors = {};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return descriptors.rlim_cur / 2;
}

struct bus *bus_new(struct event_base *loop, struct hub *hub, const struct identity *self, const char *bind,
                    const struct bus_handler *handler, struct error *error)
{
    struct bus *bus = memory_new(1, sizeof *bus);
    struct link_host *links = &bus->peers.links;
    links->wire = wire_new(loop, bind, &(struct wire_handler){on_frame, on_opened, on_closed, bus}, error);
    if (!links->wire) {
        free(bus);
        return nullptr;
    }
    links->loop = loop;
    codec_init(&links->codec, self);
    codec_init(&bus->inbound, self);
    traffic_init(&links->traffic, hub);
    bus->handler = *handler;
    bus->peers.refused = handler->refused;
    bus->peers.context = handler->context;
    bus->receiver = receiver_new(
        &bus->inbound, &(struct receiver_handler){on_greeted, on_stranger, on_message, on_silent, bus});
    bus->inbound_max = inbound_limit();
    bus->strangers = (struct strangers){.hub = hub, .cluster = links->codec.self.cluster};
    bus->sweep = task_new(loop, on_sweep, bus);
    task_after(bus->sweep, SWEEP_MS);
    return bus;
}
