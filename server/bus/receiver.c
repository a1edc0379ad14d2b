#include "bus/receiver.h"

#include "core/base/memory.h"
#include "hub/random.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum {
    MESSAGE_MEMORY_MAX = 4 * 1024 * 1024,
    CLOSED_SWEEPS_MAX = 1
};

struct inbound {
    uint32_t pipe;
    bool closed;
    unsigned silent_sweeps;
    uint64_t link; /* of its first greeting; 0 before that */
    struct sender sender;
    struct cipher_key cluster_key;
    struct session session;
    UT_hash_handle hh;
    UT_hash_handle by_session;
};

struct receiver {
    struct codec *codec;
    struct receiver_handler handler;
    struct inbound *pipes;
    struct inbound *sessions;
    size_t open_count;
    struct inbound *surveyor; /* whose slot was last found */
    struct arena scratch;
};

struct receiver *receiver_new(struct codec *codec, const struct receiver_handler *handler)
{
    struct receiver *receiver = memory_new(1, sizeof *receiver);
    receiver->codec = codec;
    receiver->handler = *handler;
    return receiver;
}

static struct inbound *inbound_on(struct receiver *receiver, uint32_t pipe)
{
    struct inbound *inbound = nullptr;
    HASH_FIND(hh, receiver->pipes, &pipe, sizeof pipe, inbound);
    if (!inbound) {
        inbound = memory_new(1, sizeof *inbound);
        inbound->pipe = pipe;
        HASH_ADD(hh, receiver->pipes, pipe, sizeof pipe, inbound);
        receiver->open_count++;
    }
    return inbound;
}

static void end_session(struct receiver *receiver, struct inbound *inbound)
{
    if (inbound->session.id != 0 && receiver->sessions)
        HASH_DELETE(by_session, receiver->sessions, inbound);
    inbound->session = (struct session){};
    free((char *)inbound->sender.address);
    inbound->sender = (struct sender){};
    inbound->link = 0;
}

static void forget(struct receiver *receiver, struct inbound *inbound)
{
    end_session(receiver, inbound);
    receiver->open_count -= !inbound->closed;
    HASH_DEL(receiver->pipes, inbound);
    free(inbound);
}

void receiver_free(struct receiver *receiver)
{
    while (receiver->pipes)
        forget(receiver, receiver->pipes);
    arena_fini(&receiver->scratch);
    free(receiver);
}

static void begin_session(struct receiver *receiver, struct inbound *inbound,
                          const struct opened_greeting *greeting)
{
    inbound->link = greeting->envelope->link;
    inbound->sender = (struct sender){greeting->body->member, greeting->body->generation,
                                      memory_copy_text(greeting->envelope->address)};
    inbound->cluster_key = *greeting->key;
    inbound->session.id = random_id();
    random_fill(&inbound->session.key, sizeof inbound->session.key);
    HASH_ADD(by_session, receiver->sessions, session.id, sizeof inbound->session.id, inbound);
}

static enum frame_fault take_greeting(struct receiver *receiver, struct inbound *inbound, struct bytes frame)
{
    struct opened_greeting greeting;
    enum frame_fault fault = frame_open_greeting(receiver->codec, frame, &greeting);
    if (fault == FAULT_FOREIGN || fault == FAULT_UNAUTHENTICATED)
        receiver->handler.stranger(receiver->handler.context, inbound->pipe, greeting.envelope, fault);
    if (fault)
        return fault;
    if (inbound->link == 0)
        begin_session(receiver, inbound, &greeting);
    if (inbound->link != greeting.envelope->link)
        return FAULT_REPLAYED;
    receiver->handler.greeted(receiver->handler.context, &greeting, &inbound->session);
    return FAULT_NONE;
}

static enum frame_fault deliver(struct receiver *receiver, const struct inbound *from, const bus_batch *batch)
{
    enum frame_fault fault = FAULT_NONE;
    for (size_t i = 0; i < batch->n_messages; i++) {
        struct bytes packed = {batch->messages[i].data, batch->messages[i].len};
        const bus_message *message = arena_unpack(&receiver->scratch, &hearsay__bus__v1__message__descriptor,
                                                  packed, MESSAGE_MEMORY_MAX);
        if (message)
            receiver->handler.message(receiver->handler.context, &from->sender, message);
        else
            fault = FAULT_MALFORMED;
        arena_reset(&receiver->scratch);
    }
    return fault;
}

static enum frame_fault take_data(struct receiver *receiver, struct inbound *inbound, struct bytes frame)
{
    const bus_batch *batch = nullptr;
    enum frame_fault fault = frame_open_data(receiver->codec, frame, &inbound->session, &batch);
    return fault ? fault : deliver(receiver, inbound, batch);
}

static struct session *find_session(void *context, uint64_t id)
{
    struct receiver *receiver = context;
    HASH_FIND(by_session, receiver->sessions, &id, sizeof id, receiver->surveyor);
    return receiver->surveyor ? &receiver->surveyor->session : nullptr;
}

static enum frame_fault take_survey(struct receiver *receiver, struct bytes frame)
{
    const bus_batch *batch = nullptr;
    enum frame_fault fault = frame_open_survey(receiver->codec, frame, find_session, receiver, &batch);
    return fault || !batch ? fault : deliver(receiver, receiver->surveyor, batch);
}

enum frame_fault receiver_take(struct receiver *receiver, uint32_t pipe, struct bytes frame)
{
    struct inbound *inbound = inbound_on(receiver, pipe);
    inbound->silent_sweeps = 0;
    switch (frame.size > 0 && frame.size <= FRAME_SIZE_MAX ? frame.data[0] : 0) {
    case FRAME_GREETING:
        return take_greeting(receiver, inbound, frame);
    case FRAME_DATA:
        return take_data(receiver, inbound, frame);
    case FRAME_SURVEY:
        return take_survey(receiver, frame);
    default:
        return FAULT_MALFORMED;
    }
}

void receiver_opened(struct receiver *receiver, uint32_t pipe)
{
    inbound_on(receiver, pipe);
}

void receiver_closed(struct receiver *receiver, uint32_t pipe)
{
    struct inbound *inbound = inbound_on(receiver, pipe);
    receiver->open_count -= !inbound->closed;
    inbound->closed = true;
    inbound->silent_sweeps = 0;
}

size_t receiver_open_count(const struct receiver *receiver)
{
    return receiver->open_count;
}

void receiver_sweep(struct receiver *receiver, unsigned silent_sweeps_max)
{
    for (struct inbound *inbound = receiver->pipes, *next; inbound; inbound = next) {
        next = inbound->hh.next;
        if (++inbound->silent_sweeps <= (inbound->closed ? CLOSED_SWEEPS_MAX : silent_sweeps_max))
            continue;
        if (!inbound->closed)
            receiver->handler.silent(receiver->handler.context, inbound->pipe);
        forget(receiver, inbound);
    }
}

void receiver_rekey(struct receiver *receiver)
{
    const struct identity *self = &receiver->codec->self;
    for (struct inbound *inbound = receiver->pipes; inbound; inbound = inbound->hh.next) {
        bool kept = false;
        for (size_t i = 0; i < self->key_count; i++)
            kept |= memcmp(&self->keys[i], &inbound->cluster_key, sizeof inbound->cluster_key) == 0;
        if (!kept)
            end_session(receiver, inbound);
    }
}
