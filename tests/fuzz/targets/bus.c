/* Bus frames, through to node_step(). An input is records: kind and route, pause, size:2, then the bytes.
 * A mutated frame never passes its seal, so most kinds seal the bytes as a member with the key would. */
#include "bus/receiver.h"
#include "support/target.h"
#include "support/trio.h"

#include <stdlib.h>
#include <string.h>

enum kind {
    KIND_RAW,
    KIND_DATA,
    KIND_SURVEY,
    KIND_COUNT
};

enum {
    HEADER_SIZE = 4,
    RECORDS_MAX = 16,
    PAUSE_UNIT_MS = 8,
    PIPE = 1
};

struct rig {
    struct codec sending, receiving;
    struct receiver *receiver;
    struct session ticket;
    struct world *world; /* made for the first message that gets through */
    size_t from, to;
};

static void on_greeted(void *context, const struct opened_greeting *, const struct session *session)
{
    ((struct rig *)context)->ticket = *session;
}

static void on_stranger(void *, uint32_t, const bus_envelope *, enum frame_fault)
{
}

static void on_message(void *context, const struct sender *sender, const bus_message *message)
{
    struct rig *rig = context;
    if (!rig->world)
        rig->world = trio_new(nullptr);
    bool known = rig->from < TRIO_SIZE && rig->from != rig->to;
    struct sender from =
        known ? (struct sender){world_id(rig->world, rig->from), 1, TRIO_ADDRESSES[rig->from]} : *sender;
    world_feed(rig->world, rig->to, &(struct node_event){EVENT_MESSAGE, .message = {from, message}});
}

static struct bytes greeting(struct codec *codec)
{
    bus_envelope envelope = HEARSAY__BUS__V1__ENVELOPE__INIT;
    envelope.link = 1;
    return frame_greeting(codec, &envelope, &(bus_greeting)HEARSAY__BUS__V1__GREETING__INIT);
}

static void rig_init(struct rig *rig)
{
    *rig = (struct rig){};
    codec_init(&rig->sending, &(struct identity){"test", "10.0.0.4:7400", 4, 1, .key_count = 1});
    codec_init(&rig->receiving, &(struct identity){"test", "10.0.0.1:7400", 1, 1, .key_count = 1});
    rig->receiver = receiver_new(
        &rig->receiving, &(struct receiver_handler){on_greeted, on_stranger, on_message, nullptr, rig});
    receiver_take(rig->receiver, PIPE, greeting(&rig->sending));
}

static void rig_fini(struct rig *rig)
{
    if (rig->world)
        world_free(rig->world);
    receiver_free(rig->receiver);
    codec_fini(&rig->sending);
    codec_fini(&rig->receiving);
}

static struct bytes frame_of(struct rig *rig, enum kind kind, struct bytes body)
{
    bus_batch batch = HEARSAY__BUS__V1__BATCH__INIT;
    batch.n_messages = 1;
    batch.messages = &(ProtobufCBinaryData){body.size, (uint8_t *)body.data};
    if (kind == KIND_DATA)
        return frame_data(&rig->sending, &rig->ticket, &batch);
    return kind == KIND_SURVEY ? frame_survey(&rig->sending, &(struct session *){&rig->ticket}, 1, &batch)
                               : body;
}

bool target_take(struct bytes input)
{
    struct rig rig;
    rig_init(&rig);
    bool sound = true;
    for (int i = 0; i < RECORDS_MAX && input.size >= HEADER_SIZE; i++) {
        const uint8_t *header = bytes_take(&input, HEADER_SIZE).data;
        struct bytes body = bytes_take(&input, (size_t)header[2] << 8 | header[3]);
        rig.from = header[0] >> 2 & 3;
        rig.to = (header[0] & 3) % TRIO_SIZE;
        struct bytes frame = frame_of(&rig, (enum kind)((header[0] >> 4) % KIND_COUNT), body);
        sound = receiver_take(rig.receiver, PIPE, frame) == FAULT_NONE && sound;
        arena_reset(&rig.receiving.arena);
        if (rig.world)
            world_run_for(rig.world, (1 + header[1] * PAUSE_UNIT_MS) * WORLD_MS);
    }
    rig_fini(&rig);
    return sound;
}

/* Seeds are made while a trio runs, and handed over once it is gone. */
static struct {
    struct arena arena;
    size_t count;
    struct bytes items[256];
} seeds;

static void keep(enum kind kind, size_t from, size_t to, struct bytes body)
{
    for (size_t i = 0; i < seeds.count; i++)
        if (seeds.items[i].size == HEADER_SIZE + body.size)
            return; /* One of each size is variety enough. */
    if (seeds.count == COUNT_OF(seeds.items))
        return;
    uint8_t *record = arena_new(&seeds.arena, HEADER_SIZE + body.size, 1);
    record[0] = (uint8_t)((size_t)kind << 4 | from << 2 | to);
    record[2] = (uint8_t)(body.size >> 8);
    record[3] = (uint8_t)body.size;
    memcpy(record + HEADER_SIZE, body.data, body.size);
    seeds.items[seeds.count++] = (struct bytes){record, HEADER_SIZE + body.size};
}

static void overhear(size_t from, size_t to, const bus_message *message)
{
    keep(seeds.count % 4 ? KIND_DATA : KIND_SURVEY, from, to, arena_pack(&seeds.arena, &message->base));
}

/* What is said while a trio forms, is given each kind of command, and loses each member in turn. */
void target_seeds(void (*add)(struct bytes seed))
{
    static const enum command_kind COMMANDS[] = {COMMAND_SWITCHOVER, COMMAND_CHECK_WRITE,
                                                 COMMAND_SET_TAGS,   COMMAND_PAUSE,
                                                 COMMAND_RESUME,     COMMAND_FORCE_FAILOVER};
    struct rig rig;
    rig_init(&rig);
    keep(KIND_RAW, 0, 0, greeting(&rig.sending));
    rig.world = trio_new(overhear);
    for (size_t i = 0; i < COUNT_OF(COMMANDS) * TRIO_SIZE; i++) {
        struct command command = {COMMANDS[i / TRIO_SIZE], i + 1, .shard = "jobs", .member = "b"};
        world_feed(rig.world, i % TRIO_SIZE, &(struct node_event){EVENT_COMMAND, .command = &command});
        world_run_for(rig.world, WORLD_SECOND);
    }
    for (size_t host = 0; host < TRIO_SIZE; host++) {
        world_pause(rig.world, host);
        world_run_for(rig.world, 3 * WORLD_SECOND);
        world_resume(rig.world, host);
    }
    rig_fini(&rig);
    for (size_t i = 0; i < seeds.count; i++)
        add(seeds.items[i]);
    arena_fini(&seeds.arena);
}
