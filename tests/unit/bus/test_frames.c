#include "suite.h"

#include "bus/receiver.h"

#include <string.h>

/* A receiving member, and what it has been told. */
struct listener {
    struct codec codec;
    struct receiver *receiver;
    struct session ticket;
    size_t message_count;
    struct sender sender;
    size_t stranger_count;
    uint32_t silent_pipe;
};

static struct codec alice;
static struct listener bob, carol;

static struct identity identity_of(member_id id, const char *cluster, uint8_t key)
{
    struct identity self = {.address = "10.0.0.1:7400", .id = id, .generation = 7, .key_count = 1};
    text_copy(self.cluster, sizeof self.cluster, cluster);
    self.keys[0].bytes[0] = key;
    return self;
}

static void on_greeted(void *context, const struct opened_greeting *, const struct session *session)
{
    ((struct listener *)context)->ticket = *session;
}

static void on_stranger(void *context, uint32_t, const bus_envelope *envelope, enum frame_fault)
{
    ck_assert_ptr_nonnull(envelope);
    ((struct listener *)context)->stranger_count++;
}

static void on_message(void *context, const struct sender *from, const bus_message *message)
{
    struct listener *listener = context;
    ck_assert_int_eq(message->body_case, HEARSAY__BUS__V1__MESSAGE__BODY_GOSSIP);
    listener->message_count++;
    listener->sender = *from;
}

static void on_silent(void *context, uint32_t pipe)
{
    ((struct listener *)context)->silent_pipe = pipe;
}

static void listen_as(struct listener *listener, struct identity self)
{
    *listener = (struct listener){};
    codec_init(&listener->codec, &self);
    listener->receiver =
        receiver_new(&listener->codec,
                     &(struct receiver_handler){on_greeted, on_stranger, on_message, on_silent, listener});
}

static void stop(struct listener *listener)
{
    receiver_free(listener->receiver);
    codec_fini(&listener->codec);
}

static void restart_as(struct listener *listener, struct identity self)
{
    stop(listener);
    listen_as(listener, self);
}

static void set_up(void)
{
    struct identity self = identity_of(1, "shop", 1);
    codec_init(&alice, &self);
    listen_as(&bob, identity_of(2, "shop", 1));
    listen_as(&carol, identity_of(3, "shop", 1));
}

static void tear_down(void)
{
    codec_fini(&alice);
    stop(&bob);
    stop(&carol);
}

static struct bytes greeting(void)
{
    bus_envelope envelope = HEARSAY__BUS__V1__ENVELOPE__INIT;
    envelope.link = 99;
    return frame_greeting(&alice, &envelope, &(bus_greeting)HEARSAY__BUS__V1__GREETING__INIT);
}

static const bus_batch *one_message(void)
{
    static uint8_t empty_gossip[] = {0x0a, 0x00};
    static ProtobufCBinaryData message = {sizeof empty_gossip, empty_gossip};
    static bus_batch batch = HEARSAY__BUS__V1__BATCH__INIT;
    batch.n_messages = 1;
    batch.messages = &message;
    return &batch;
}

static enum frame_fault give(struct listener *listener, uint32_t pipe, struct bytes frame)
{
    enum frame_fault fault = receiver_take(listener->receiver, pipe, frame);
    arena_reset(&listener->codec.arena);
    return fault;
}

static struct session connect_to(struct listener *listener, uint32_t pipe)
{
    ck_assert_int_eq(give(listener, pipe, greeting()), FAULT_NONE);
    return listener->ticket;
}

START_TEST(a_message_arrives_with_its_sender_and_little_overhead)
{
    struct session session = connect_to(&bob, 1);
    struct bytes frame = frame_data(&alice, &session, one_message());
    ck_assert_int_eq(give(&bob, 1, frame), FAULT_NONE);
    ck_assert_uint_eq(bob.message_count, 1);
    ck_assert_uint_eq(bob.sender.id, 1);
    ck_assert_uint_eq(bob.sender.generation, 7);
    ck_assert_str_eq(bob.sender.address, "10.0.0.1:7400");
    ck_assert_uint_le(frame.size - one_message()->messages[0].len, 23);
}

START_TEST(the_same_text_never_looks_the_same_twice)
{
    static uint8_t secret[] = "the password is swordfish";
    bus_batch batch = *one_message();
    batch.messages = &(ProtobufCBinaryData){sizeof secret, secret};
    struct session session = connect_to(&bob, 1);
    struct session other = connect_to(&bob, 2);
    struct bytes first = frame_data(&alice, &session, &batch);
    struct bytes later[] = {frame_data(&alice, &session, &batch), frame_data(&alice, &other, &batch),
                            frame_survey(&alice, (struct session *[]){&session}, 1, &batch)};
    ck_assert_ptr_null(memmem(first.data, first.size, "swordfish", 9));
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        ck_assert_ptr_null(memmem(later[i].data, later[i].size, "swordfish", 9));
        ck_assert_ptr_null(memmem(later[i].data, later[i].size, first.data + 8, 8));
    }
}

START_TEST(a_frame_opens_once)
{
    struct session session = connect_to(&bob, 1);
    struct bytes first = frame_data(&alice, &session, one_message());
    struct bytes second = frame_data(&alice, &session, one_message());
    ck_assert_int_eq(give(&bob, 1, first), FAULT_NONE);
    ck_assert_int_eq(give(&bob, 1, second), FAULT_NONE);
    connect_to(&bob, 1);
    ck_assert_int_eq(give(&bob, 1, first), FAULT_REPLAYED);
    ck_assert_int_eq(give(&bob, 1, second), FAULT_REPLAYED);
    ck_assert_uint_eq(bob.message_count, 2);
}

static void assert_replay_fails(struct listener *listener, uint32_t pipe, const struct bytes recording[3])
{
    size_t before = listener->message_count;
    ck_assert_int_eq(give(listener, pipe, recording[0]), FAULT_NONE);
    ck_assert_int_eq(give(listener, pipe, recording[1]), FAULT_UNAUTHENTICATED);
    give(listener, pipe, recording[2]);
    ck_assert_uint_eq(listener->message_count, before);
}

START_TEST(a_whole_connection_cannot_be_replayed_anywhere)
{
    struct bytes recording[3] = {greeting()};
    give(&bob, 1, recording[0]);
    struct session session = bob.ticket;
    recording[1] = frame_data(&alice, &session, one_message());
    recording[2] = frame_survey(&alice, (struct session *[]){&session}, 1, one_message());
    give(&bob, 1, recording[1]);
    give(&bob, 2, recording[2]);
    ck_assert_uint_eq(bob.message_count, 2);

    assert_replay_fails(&bob, 3, recording);
    assert_replay_fails(&carol, 1, recording);
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &session, one_message())), FAULT_NONE);
    restart_as(&bob, bob.codec.self);
    assert_replay_fails(&bob, 1, recording);
}

START_TEST(a_survey_reaches_each_of_its_receivers_once)
{
    struct session sessions[] = {connect_to(&bob, 1), connect_to(&carol, 1)};
    struct bytes frame = frame_survey(&alice, (struct session *[]){sessions, sessions + 1}, 2, one_message());
    ck_assert_int_eq(give(&bob, 2, frame), FAULT_NONE);
    ck_assert_int_eq(give(&carol, 2, frame), FAULT_NONE);
    ck_assert_int_eq(give(&carol, 3, frame), FAULT_REPLAYED);
    ck_assert_uint_eq(bob.message_count, 1);
    ck_assert_uint_eq(carol.message_count, 1);
    ck_assert_uint_eq(carol.sender.id, 1);
}

START_TEST(strangers_are_told_apart)
{
    restart_as(&bob, identity_of(2, "shop", 2));
    restart_as(&carol, identity_of(3, "bank", 1));
    ck_assert_int_eq(give(&bob, 1, greeting()), FAULT_UNAUTHENTICATED);
    ck_assert_int_eq(give(&carol, 1, greeting()), FAULT_FOREIGN);
    ck_assert_uint_eq(bob.stranger_count + carol.stranger_count, 2);
    ck_assert_uint_eq(bob.ticket.id | carol.ticket.id, 0);

    struct session never_given = {};
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &never_given, one_message())), FAULT_UNAUTHENTICATED);
}

START_TEST(a_name_that_could_forge_a_log_line_is_malformed)
{
    text_copy(alice.self.cluster, NAME_SIZE, "x\nerror");
    ck_assert_int_eq(give(&bob, 1, greeting()), FAULT_MALFORMED);
}

START_TEST(any_key_opens_and_a_removed_one_ends_its_sessions)
{
    struct identity *self = &bob.codec.self;
    self->keys[1] = self->keys[0];
    self->keys[0].bytes[0] = 2;
    self->key_count = 2;
    struct session session = connect_to(&bob, 1);
    receiver_rekey(bob.receiver);
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &session, one_message())), FAULT_NONE);
    self->key_count = 1;
    receiver_rekey(bob.receiver);
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &session, one_message())), FAULT_UNAUTHENTICATED);
}

START_TEST(no_damaged_frame_is_accepted)
{
    struct session session = connect_to(&bob, 1);
    bob.ticket.id = 0;
    struct bytes frames[] = {greeting(), frame_data(&alice, &session, one_message()),
                             frame_survey(&alice, (struct session *[]){&session}, 1, one_message())};
    struct bytes frame = frames[_i];
    uint8_t *bytes = (uint8_t *)frame.data;
    for (size_t bit = 0; bit < 8 * frame.size; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        give(&bob, 1, frame);
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    for (size_t size = 0; size < frame.size; size++)
        give(&bob, 1, (struct bytes){bytes, size});
    ck_assert(bob.message_count == 0 && bob.ticket.id == 0);
    ck_assert_int_eq(give(&bob, 1, frame), FAULT_NONE);
    ck_assert(bob.message_count == 1 || bob.ticket.id != 0);
}

START_TEST(silent_and_closed_connections_are_forgotten)
{
    struct session session = connect_to(&bob, 1);
    receiver_opened(bob.receiver, 2);
    receiver_closed(bob.receiver, 1);
    receiver_sweep(bob.receiver, 2);
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &session, one_message())), FAULT_NONE);
    receiver_sweep(bob.receiver, 2);
    ck_assert_uint_eq(bob.silent_pipe, 0);
    receiver_sweep(bob.receiver, 2);
    ck_assert_uint_eq(bob.silent_pipe, 2);
    ck_assert_uint_eq(receiver_open_count(bob.receiver), 0);
    ck_assert_int_eq(give(&bob, 1, frame_data(&alice, &session, one_message())), FAULT_UNAUTHENTICATED);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("frames");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_message_arrives_with_its_sender_and_little_overhead);
    tcase_add_test(tests, the_same_text_never_looks_the_same_twice);
    tcase_add_test(tests, a_frame_opens_once);
    tcase_add_test(tests, a_whole_connection_cannot_be_replayed_anywhere);
    tcase_add_test(tests, a_survey_reaches_each_of_its_receivers_once);
    tcase_add_test(tests, strangers_are_told_apart);
    tcase_add_test(tests, a_name_that_could_forge_a_log_line_is_malformed);
    tcase_add_test(tests, any_key_opens_and_a_removed_one_ends_its_sessions);
    tcase_add_loop_test(tests, no_damaged_frame_is_accepted, 0, 3);
    tcase_add_test(tests, silent_and_closed_connections_are_forgotten);
    Suite *suite = suite_create("bus");
    suite_add_tcase(suite, tests);
    return suite;
}
