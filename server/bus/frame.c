#include "bus/frame.h"

#include "hub/random.h"

#include <assert.h>
#include <string.h>

enum {
    SALT_SIZE = 16,
    GREETING_SIZE_MAX = 4096,
    HEAD_SIZE = 3, /* of a greeting or a survey */
    COUNT_SIZE = 4,
    SESSION_SIZE = 8,
    SLOT_SIZE = SESSION_SIZE + COUNT_SIZE + CIPHER_KEY_SIZE + CIPHER_TAG_SIZE,
    UNPACKED_SIZE_MAX = 8 * FRAME_SIZE_MAX,
};

static_assert(HEAD_SIZE + SURVEY_SLOTS_MAX * SLOT_SIZE + BATCH_SIZE_MAX + CIPHER_TAG_SIZE <= FRAME_SIZE_MAX,
              "the largest survey fits in a frame");

void codec_init(struct codec *codec, const struct identity *self)
{
    *codec = (struct codec){.self = *self, .cipher = cipher_new(self->cluster)};
}

void codec_fini(struct codec *codec)
{
    cipher_free(codec->cipher);
    arena_fini(&codec->arena);
}

static uint8_t *put_number(uint8_t *at, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(number >> 8 * (size - 1 - i));
    return at + size;
}

static uint64_t get_number(const uint8_t *at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[i];
    return number;
}

static struct bytes bytes_after(struct bytes bytes, size_t skipped)
{
    return (struct bytes){bytes.data + skipped, bytes.size - skipped};
}

/* Data and surveys share a session's key, so the kind keeps their nonces apart. */
static struct seal session_seal(const struct session *session, enum frame_kind kind, uint32_t count)
{
    return (struct seal){.key = &session->key, .nonce = (uint64_t)kind << 32 | count};
}

static uint32_t *count_of(struct session *session, enum frame_kind kind)
{
    return kind == FRAME_DATA ? &session->data_count : &session->survey_count;
}

/* Writes "count | sealed". */
static void seal_counted(struct codec *codec, struct session *session, enum frame_kind kind,
                         struct bytes plain, uint8_t *out)
{
    uint32_t count = ++*count_of(session, kind);
    assert(count != 0);
    struct seal seal = session_seal(session, kind, count);
    cipher_seal(codec->cipher, &seal, plain, put_number(out, count, COUNT_SIZE));
}

struct bytes frame_greeting(struct codec *codec, bus_envelope *envelope, bus_greeting *greeting)
{
    uint8_t *salt = arena_new(&codec->arena, SALT_SIZE, 1);
    random_fill(salt, SALT_SIZE);
    envelope->cluster = codec->self.cluster;
    envelope->address = codec->self.address;
    envelope->salt = (ProtobufCBinaryData){SALT_SIZE, salt};
    greeting->member = codec->self.id;
    greeting->generation = codec->self.generation;

    struct bytes clear = arena_pack(&codec->arena, &envelope->base);
    struct bytes plain = arena_pack(&codec->arena, &greeting->base);
    size_t size = HEAD_SIZE + clear.size + plain.size + CIPHER_TAG_SIZE;
    uint8_t *frame = arena_new(&codec->arena, size, 1);
    frame[0] = FRAME_GREETING;
    uint8_t *body = mempcpy(put_number(frame + 1, clear.size, 2), clear.data, clear.size);
    struct cipher_key key = cipher_derive(&codec->self.keys[0], (struct bytes){salt, SALT_SIZE});
    cipher_seal(codec->cipher, &(struct seal){.key = &key, .clear = clear}, plain, body);
    return (struct bytes){frame, size};
}

struct bytes frame_data(struct codec *codec, struct session *session, const bus_batch *batch)
{
    struct bytes plain = arena_pack(&codec->arena, &batch->base);
    size_t size = 1 + COUNT_SIZE + plain.size + CIPHER_TAG_SIZE;
    uint8_t *frame = arena_new(&codec->arena, size, 1);
    frame[0] = FRAME_DATA;
    seal_counted(codec, session, FRAME_DATA, plain, frame + 1);
    return (struct bytes){frame, size};
}

struct bytes frame_survey(struct codec *codec, struct session *const *sessions, size_t count,
                          const bus_batch *batch)
{
    struct cipher_key key;
    random_fill(&key, sizeof key);
    struct bytes plain = arena_pack(&codec->arena, &batch->base);
    size_t size = HEAD_SIZE + count * SLOT_SIZE + plain.size + CIPHER_TAG_SIZE;
    uint8_t *frame = arena_new(&codec->arena, size, 1);
    frame[0] = FRAME_SURVEY;
    uint8_t *at = put_number(frame + 1, count, 2);
    for (size_t i = 0; i < count; i++, at += SLOT_SIZE)
        seal_counted(codec, sessions[i], FRAME_SURVEY, (struct bytes){key.bytes, sizeof key.bytes},
                     put_number(at, sessions[i]->id, SESSION_SIZE));
    cipher_seal(codec->cipher, &(struct seal){.key = &key}, plain, at);
    return (struct bytes){frame, size};
}

static bool open_sealed(struct codec *codec, const struct seal *seal, struct bytes sealed,
                        struct bytes *plain)
{
    uint8_t *out = arena_new(&codec->arena, sealed.size, 1);
    *plain = (struct bytes){out, sealed.size - CIPHER_TAG_SIZE};
    return cipher_open(codec->cipher, seal, sealed, out);
}

static enum frame_fault open_counted(struct codec *codec, struct session *session, enum frame_kind kind,
                                     struct bytes counted, struct bytes *plain)
{
    if (counted.size < COUNT_SIZE + CIPHER_TAG_SIZE)
        return FAULT_MALFORMED;
    uint32_t count = (uint32_t)get_number(counted.data, COUNT_SIZE);
    struct seal seal = session_seal(session, kind, count);
    if (session->id == 0 || !open_sealed(codec, &seal, bytes_after(counted, COUNT_SIZE), plain))
        return FAULT_UNAUTHENTICATED;
    if (count <= *count_of(session, kind))
        return FAULT_REPLAYED;
    *count_of(session, kind) = count;
    return FAULT_NONE;
}

static void *unpack(struct codec *codec, const ProtobufCMessageDescriptor *type, struct bytes packed)
{
    return arena_unpack(&codec->arena, type, packed, UNPACKED_SIZE_MAX);
}

static enum frame_fault unpack_batch(struct codec *codec, struct bytes plain, const bus_batch **batch)
{
    *batch = unpack(codec, &hearsay__bus__v1__batch__descriptor, plain);
    return *batch ? FAULT_NONE : FAULT_MALFORMED;
}

/* What a stranger says goes into the log and the API. */
static bool is_printable(const char *text, size_t size)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length > 0 && length < size && text[length] == '\0';
}

static bool envelope_is_sound(const bus_envelope *envelope)
{
    return envelope && envelope->link != 0 && envelope->salt.len == SALT_SIZE &&
           is_printable(envelope->cluster, NAME_SIZE) && is_printable(envelope->address, ADDRESS_SIZE);
}

static bool greeting_is_sound(const bus_greeting *greeting)
{
    if (!greeting || greeting->member == NOBODY)
        return false;
    for (size_t i = 0; i < greeting->n_tickets; i++)
        if (greeting->tickets[i]->session == 0 || greeting->tickets[i]->key.len != CIPHER_KEY_SIZE)
            return false;
    return true;
}

enum frame_fault frame_open_greeting(struct codec *codec, struct bytes frame, struct opened_greeting *opened)
{
    *opened = (struct opened_greeting){};
    if (frame.size < HEAD_SIZE || frame.size > GREETING_SIZE_MAX)
        return FAULT_MALFORMED;
    struct bytes clear = {frame.data + HEAD_SIZE, get_number(frame.data + 1, 2)};
    if (frame.size < HEAD_SIZE + clear.size + CIPHER_TAG_SIZE)
        return FAULT_MALFORMED;
    const bus_envelope *envelope = unpack(codec, &hearsay__bus__v1__envelope__descriptor, clear);
    if (!envelope_is_sound(envelope))
        return FAULT_MALFORMED;
    opened->envelope = envelope;
    if (strcmp(envelope->cluster, codec->self.cluster) != 0)
        return FAULT_FOREIGN;

    for (size_t i = 0; i < codec->self.key_count; i++) {
        struct cipher_key key =
            cipher_derive(&codec->self.keys[i], (struct bytes){envelope->salt.data, SALT_SIZE});
        struct bytes plain;
        if (!open_sealed(codec, &(struct seal){.key = &key, .clear = clear},
                         bytes_after(frame, HEAD_SIZE + clear.size), &plain))
            continue;
        opened->key = &codec->self.keys[i];
        opened->body = unpack(codec, &hearsay__bus__v1__greeting__descriptor, plain);
        return greeting_is_sound(opened->body) ? FAULT_NONE : FAULT_MALFORMED;
    }
    return FAULT_UNAUTHENTICATED;
}

enum frame_fault frame_open_data(struct codec *codec, struct bytes frame, struct session *session,
                                 const bus_batch **batch)
{
    struct bytes plain;
    enum frame_fault fault = open_counted(codec, session, FRAME_DATA, bytes_after(frame, 1), &plain);
    return fault ? fault : unpack_batch(codec, plain, batch);
}

static enum frame_fault open_slot(struct codec *codec, struct session *session, const uint8_t *slot,
                                  struct bytes sealed, const bus_batch **batch)
{
    /* The slot is used up only by a whole survey. */
    struct session trial = *session;
    struct bytes plain;
    enum frame_fault fault = open_counted(codec, &trial, FRAME_SURVEY,
                                          bytes_after((struct bytes){slot, SLOT_SIZE}, SESSION_SIZE), &plain);
    if (fault)
        return fault;
    struct cipher_key key;
    memcpy(key.bytes, plain.data, sizeof key.bytes);
    if (!open_sealed(codec, &(struct seal){.key = &key}, sealed, &plain))
        return FAULT_UNAUTHENTICATED;
    *session = trial;
    return unpack_batch(codec, plain, batch);
}

enum frame_fault frame_open_survey(struct codec *codec, struct bytes frame,
                                   struct session *(*find)(void *context, uint64_t id), void *context,
                                   const bus_batch **batch)
{
    *batch = nullptr;
    if (frame.size < HEAD_SIZE)
        return FAULT_MALFORMED;
    size_t count = get_number(frame.data + 1, 2);
    size_t body_at = HEAD_SIZE + count * SLOT_SIZE;
    if (count == 0 || count > SURVEY_SLOTS_MAX || frame.size < body_at + CIPHER_TAG_SIZE)
        return FAULT_MALFORMED;
    for (size_t at = HEAD_SIZE; at < body_at; at += SLOT_SIZE) {
        struct session *session = find(context, get_number(frame.data + at, SESSION_SIZE));
        if (session)
            return open_slot(codec, session, frame.data + at, bytes_after(frame, body_at), batch);
    }
    return FAULT_NONE;
}
