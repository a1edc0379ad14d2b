/* Operators' commands. One that needs another member's answer is an errand: it is sent again and again
 * until this member's census shows its result, or its time is up. */
#include "core/gossip/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    ERRANDS_MAX = 256,
    /* In timeouts: how long to wait for a named peer. */
    PATIENCE = 3,
    WITNESSES_MAX = 3,
};

struct errand {
    uint64_t id;
    enum command_kind kind;
    struct stamp subject;
    char target[ADDRESS_SIZE]; /* the address to join through, or the subject's name */
    struct tag *tags;
    size_t tag_count;
    bool done;
    instant_ms retry_at;
    instant_ms give_up_at;
};

void errands_fini(struct membership *membership)
{
    for (size_t i = 0; i < membership->errand_count; i++)
        free(membership->errands[i].tags);
    free(membership->errands);
}

static struct errand *begin(struct membership *membership, const struct command *command, const char *target,
                            duration_ms patience_ms)
{
    membership->errands = array_grow(membership->errands, membership->errand_count, sizeof(struct errand));
    struct errand *errand = &membership->errands[membership->errand_count++];
    duration_ms limit_ms = command->timeout_ms > 0 ? sooner(command->timeout_ms, patience_ms) : patience_ms;
    *errand = (struct errand){
        .id = command->id, .kind = command->kind, .give_up_at = membership->step->now + limit_ms};
    text_copy(errand->target, sizeof errand->target, target);
    return errand;
}

static void finish(struct membership *membership, struct errand *errand, enum outcome_code code,
                   const char *before, const char *after)
{
    if (!errand->done)
        step_answer(membership->step, errand->id, code, "%s%s%s", before, errand->target, after);
    errand->done = true;
}

static duration_ms patience_for_peer(const struct membership *membership)
{
    return later(PATIENCE * membership->config->node_timeout_ms, 1000);
}

static struct entry *find_subject(struct membership *membership, const struct command *command)
{
    const char *name = command->member ? command->member : "";
    struct entry *entry = census_named(&membership->census, name);
    if (!entry)
        step_answer(membership->step, command->id, OUTCOME_NOT_FOUND, "there is no member named \"%s\"",
                    name);
    return entry;
}

static void begin_join(struct membership *membership, const struct command *command)
{
    const char *address = command->address ? command->address : "";
    if (!text_valid(address, ADDRESS_SIZE) || !strchr(address, ':'))
        step_answer(membership->step, command->id, OUTCOME_INVALID,
                    "give a member's bus address, as HOST:PORT");
    else if (strcmp(address, membership->self->member.profile.bus) == 0)
        step_answer(membership->step, command->id, OUTCOME_INVALID,
                    "%s is this member's own address; give another member's", address);
    else
        begin(membership, command, address, patience_for_peer(membership));
}

static void begin_forget(struct membership *membership, const struct command *command)
{
    struct entry *entry = find_subject(membership, command);
    if (entry == membership->self) {
        step_answer(membership->step, command->id, OUTCOME_REFUSED,
                    "a member cannot forget itself; run \"hearsay leave\", or ask another member");
    } else if (entry) {
        begin(membership, command, command->member, timeout_part(membership, 2))->subject =
            departure_stamp(membership, entry, DEPARTURE_FORGOTTEN);
        entry->removing = true;
        standing_refresh(membership, entry, false);
    }
}

static void begin_retag(struct membership *membership, const struct command *command)
{
    bool named = command->member && command->member[0];
    const struct entry *entry = named ? find_subject(membership, command) : membership->self;
    if (!entry)
        return;
    struct tag_list changes = {command->tag_count, command->tags};
    const char *name = arena_text(scratch_of(membership), entry->member.profile.name);
    struct error error;
    if (entry == membership->self ? !own_change_tags(membership, changes, &error)
                                  : !tags_check(changes, &error)) {
        step_answer(membership->step, command->id, OUTCOME_INVALID, "%s", error.text);
    } else if (entry == membership->self) {
        step_answer(membership->step, command->id, OUTCOME_DONE, "the tags of %s are set", name);
    } else if (standing_down(entry)) {
        step_answer(membership->step, command->id, OUTCOME_UNAVAILABLE,
                    "%s is down, and only a member itself can change its tags", name);
    } else {
        struct errand *errand = begin(membership, command, name, patience_for_peer(membership));
        errand->subject = entry->stamp;
        errand->tags = tags_copy(changes);
        errand->tag_count = changes.count;
    }
}

static void begin_farewell(struct membership *membership, const struct command *command)
{
    const struct entry *self = membership->self;
    bool leaving = command->kind == COMMAND_LEAVE;
    own_set_status(membership, leaving ? STATUS_LEAVING : STATUS_HIBERNATING);
    struct errand *errand =
        begin(membership, command, self->member.profile.name, timeout_part(membership, leaving ? 1 : 4));
    errand->subject = leaving ? departure_stamp(membership, self, DEPARTURE_LEFT) : self->stamp;
    if (membership->store_at != NEVER)
        directory_touch(membership, true);
}

void membership_command(struct membership *membership, const struct command *command)
{
    bool farewell = command->kind == COMMAND_LEAVE || command->kind == COMMAND_SHUT_DOWN;
    if (membership->self->stamp.departure)
        step_answer(membership->step, command->id, farewell ? OUTCOME_DONE : OUTCOME_REFUSED, "%s",
                    membership->refusals.problem);
    else if (membership->errand_count >= ERRANDS_MAX && command->kind != COMMAND_SHUT_DOWN)
        step_answer(membership->step, command->id, OUTCOME_UNAVAILABLE, "too many commands are under way");
    else if (farewell)
        begin_farewell(membership, command);
    else if (command->kind == COMMAND_JOIN)
        begin_join(membership, command);
    else if (command->kind == COMMAND_FORGET)
        begin_forget(membership, command);
    else
        begin_retag(membership, command);
}

static struct errand *find_errand(struct membership *membership, uint64_t id, enum command_kind kind)
{
    for (size_t i = 0; i < membership->errand_count; i++)
        if (membership->errands[i].id == id && membership->errands[i].kind == kind)
            return &membership->errands[i];
    return nullptr;
}

void errands_joined(struct membership *membership, uint64_t command_id)
{
    struct errand *errand = find_errand(membership, command_id, COMMAND_JOIN);
    if (errand)
        finish(membership, errand, OUTCOME_DONE, "joined the cluster through ", "");
}

void errands_fail_joins(struct membership *membership, const char *address, enum outcome_code code,
                        const char *cause)
{
    char after[TEXT_SIZE];
    for (size_t i = 0; i < membership->errand_count; i++) {
        struct errand *errand = &membership->errands[i];
        if (errand->kind != COMMAND_JOIN || (address && strcmp(address, errand->target) != 0))
            continue;
        text_format(after, sizeof after, ": %s", cause);
        finish(membership, errand, code, "cannot join through ", after);
    }
}

void errands_on_retag(struct membership *membership, const struct sender *from, const wire_retag *retag)
{
    struct arena *scratch = scratch_of(membership);
    wire_retagged *reply = MESSAGE(retagged, .command = retag->command);
    struct error error;
    if (own_change_tags(membership, tags_decode(retag->changes, scratch), &error))
        reply->result = entry_delta(membership->self, membership->self->stamp.version - 1, scratch);
    else
        step_journal(membership->step, standing_about(membership->self, JOURNAL_MEMBER_REFUSED),
                     "a change to this member's tags is refused: %s", error.text);
    post_to(membership, from, GOSSIP(RETAGGED, .retagged = reply));
}

void errands_on_retagged(struct membership *membership, const struct sender *from, const wire_retagged *reply)
{
    struct errand *errand = find_errand(membership, reply->command, COMMAND_SET_TAGS);
    if (!errand)
        return;
    if (!reply->result) {
        char after[TEXT_SIZE];
        text_format(after, sizeof after, " would be over the limit of %d tags and %d bytes", TAGS_MAX,
                    TAG_BYTES_MAX);
        finish(membership, errand, OUTCOME_INVALID, "the tags of ", after);
    } else if (merge_delta(membership, from, reply->result, true) == MERGE_GAP) {
        exchange_request(membership, from, &from->id, 1);
        errand->retry_at = membership->step->now;
    } else {
        finish(membership, errand, OUTCOME_DONE, "the tags of ", " are set");
    }
}

/* Asks a few live peers to take the news and send a receipt. False if there is none. */
static bool call_witnesses(struct membership *membership, const struct errand *errand)
{
    const struct detector *detector = &membership->detector;
    struct arena *scratch = scratch_of(membership);
    wire_delta *delta = errand->subject.departure
                            ? MESSAGE(delta, .stamp = stamp_encode(&errand->subject, scratch))
                            : entry_delta(membership->self, 0, scratch);
    wire_news *news = MESSAGE(news, .n_deltas = 1, .deltas = &delta, .confirm = true);
    size_t start = rng_next(&membership->step->rng) % MEMBERS_MAX;
    size_t called = 0;
    for (size_t i = 0; i < detector->watch_count && called < WITNESSES_MAX; i++) {
        const struct entry *peer = detector->watched[(start + i) % detector->watch_count];
        if (peer->member.health == HEALTH_ALIVE && peer->stamp.id != errand->subject.id) {
            post(membership, peer, GOSSIP(NEWS, .news = news));
            called++;
        }
    }
    return called > 0;
}

/* False if there is nobody to ask. */
static bool attempt(struct membership *membership, const struct errand *errand)
{
    if (errand->kind == COMMAND_JOIN) {
        exchange_open(membership, &(struct sender){.address = errand->target},
                      MESSAGE(scope, .command = errand->id), true);
        return true;
    }
    if (errand->kind != COMMAND_SET_TAGS)
        return call_witnesses(membership, errand) || membership->ring.rewire_at != NEVER;
    const struct entry *subject = census_member(&membership->census, errand->subject.id);
    wire_tags *changes =
        tags_encode((struct tag_list){errand->tag_count, errand->tags}, scratch_of(membership));
    if (subject)
        post(membership, subject,
             GOSSIP(RETAG, .retag = MESSAGE(retag, .command = errand->id, .changes = changes)));
    return subject != nullptr;
}

static void finish_if_witnessed(struct membership *membership, struct errand *errand)
{
    if (errand->kind == COMMAND_SHUT_DOWN && membership->own.confirmed_version >= errand->subject.version)
        finish(membership, errand, OUTCOME_DONE, "the cluster knows that ", " is stopping");
    else if (errand->subject.departure && membership_departed(membership, errand->subject.id))
        finish(membership, errand, OUTCOME_DONE, "",
               errand->kind == COMMAND_LEAVE ? " has left the cluster" : " is forgotten");
}

static void give_up(struct membership *membership, struct errand *errand)
{
    if (errand->subject.departure && !membership_departed(membership, errand->subject.id))
        departure_apply(membership, &errand->subject, NOBODY, true);
    if (errand->kind == COMMAND_JOIN)
        finish(membership, errand, OUTCOME_TIMED_OUT, "no answer from ",
               ": check that it is a member's bus address, with this cluster's name and key");
    else if (errand->kind == COMMAND_SET_TAGS)
        finish(membership, errand, OUTCOME_TIMED_OUT, "no answer from ", "");
    else if (errand->kind == COMMAND_FORGET)
        finish(membership, errand, OUTCOME_DONE, "",
               " is forgotten; any other member learns of it when next heard");
    else if (errand->kind == COMMAND_LEAVE)
        finish(membership, errand, OUTCOME_DONE, "",
               " has left, but no other member answered: run \"hearsay forget\" on one of them");
    else
        finish(membership, errand, OUTCOME_DONE, "no other member heard that ", " is stopping");
}

static void advance(struct membership *membership, struct errand *errand)
{
    instant_ms now = membership->step->now;
    finish_if_witnessed(membership, errand);
    if (errand->done)
        return;
    bool hopeless = now >= errand->give_up_at || membership->self->stamp.departure;
    if (!hopeless && now >= errand->retry_at) {
        errand->retry_at = now + timeout_part(membership, errand->kind == COMMAND_JOIN ? 2 : 8);
        hopeless = !attempt(membership, errand);
    }
    if (hopeless)
        give_up(membership, errand);
}

instant_ms errands_tick(struct membership *membership)
{
    instant_ms next = NEVER;
    size_t kept = 0;
    for (size_t i = 0; i < membership->errand_count; i++) {
        struct errand *errand = &membership->errands[i];
        advance(membership, errand);
        if (errand->done) {
            free(errand->tags);
            continue;
        }
        next = sooner(next, sooner(errand->retry_at, errand->give_up_at));
        membership->errands[kept++] = *errand;
    }
    membership->errand_count = kept;
    return next;
}
