/* The three kinds of frame, as bytes. Numbers are big-endian, and the named parts are in frame.proto.
 *
 *   greeting  1 | size:2 | Envelope | sealed Greeting
 *   data      2 | count:4 | sealed Batch
 *   survey    3 | slots:2 | (session:8 | count:4 | sealed key) for each receiver | sealed Batch
 *
 * A connection starts with a greeting, sealed with a key that is derived from the cluster key and a random
 * salt. The receiver makes up a key for that connection alone, and sends it back as a ticket in a greeting on
 * its own link. Data is sealed with the ticket's key and a count that must grow. So a frame opens only at one
 * run of one receiver, once, and no clock is involved; a replayed greeting earns a ticket that nobody uses.
 *
 * A survey is sealed once, with a key of its own, and that key is sealed for each receiver as data is. */
#pragma once

#include "bus/cipher.h"
#include "core/base/arena.h"
#include "hearsay/bus/v1/frame.pb-c.h"

typedef Hearsay__Bus__V1__Envelope bus_envelope;
typedef Hearsay__Bus__V1__Greeting bus_greeting;
typedef Hearsay__Bus__V1__Ticket bus_ticket;
typedef Hearsay__Bus__V1__Batch bus_batch;

enum {
    FRAME_SIZE_MAX = 256 * 1024,
    SURVEY_SLOTS_MAX = 256,
    BATCH_SIZE_MAX = FRAME_SIZE_MAX - 16 * 1024, /* leaves room for a survey's slots */
    KEYS_MAX = 8,
};

enum frame_kind {
    FRAME_GREETING = 1,
    FRAME_DATA,
    FRAME_SURVEY
};

enum frame_fault {
    FAULT_NONE,
    FAULT_MALFORMED,
    FAULT_UNAUTHENTICATED,
    FAULT_FOREIGN,
    FAULT_REPLAYED,
    FAULT_COUNT,
};

/* Who this member is on the bus. */
struct identity {
    char cluster[NAME_SIZE];
    char address[ADDRESS_SIZE];
    member_id id;
    uint64_t generation;
    size_t key_count;
    struct cipher_key keys[KEYS_MAX]; /* the first seals */
};

/* One direction of one connection. Both ends keep the last counts. */
struct session {
    uint64_t id; /* 0: there is none */
    struct cipher_key key;
    uint32_t data_count;
    uint32_t survey_count;
};

/* Whatever is built or parsed lasts until the arena is reset. */
struct codec {
    struct identity self;
    struct cipher *cipher;
    struct arena arena;
};

void codec_init(struct codec *codec, const struct identity *self);
void codec_fini(struct codec *codec);

/* The caller sets what is not in the identity. */
struct bytes frame_greeting(struct codec *codec, bus_envelope *envelope, bus_greeting *greeting);
struct bytes frame_data(struct codec *codec, struct session *session, const bus_batch *batch);
struct bytes frame_survey(struct codec *codec, struct session *const *sessions, size_t count,
                          const bus_batch *batch);

struct opened_greeting {
    const bus_envelope *envelope; /* also set when it is foreign or unauthenticated */
    const bus_greeting *body;
    const struct cipher_key *key; /* the cluster key that opened it */
};

enum frame_fault frame_open_greeting(struct codec *codec, struct bytes frame, struct opened_greeting *opened);
enum frame_fault frame_open_data(struct codec *codec, struct bytes frame, struct session *session,
                                 const bus_batch **batch);
/* `find` is asked for the session of each slot, until it has one. A survey that has no slot for this member
 * is no fault, and gives a NULL batch. */
enum frame_fault frame_open_survey(struct codec *codec, struct bytes frame,
                                   struct session *(*find)(void *context, uint64_t id), void *context,
                                   const bus_batch **batch);
