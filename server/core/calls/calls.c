#include "core/calls/calls.h"

#include "core/base/memory.h"
#include "core/calls/call.h"
#include "core/election/outbox.h"
#include "core/election/outlook.h"

#include <stdlib.h>
#include <string.h>

enum {
    CALLS_MAX = 4096,
    FIRST_REPEAT_MS = 10
};

static const struct call_kind *const kinds[] = {
    [COMMAND_LEAVE] = &departure_call,          [COMMAND_SHUT_DOWN] = &departure_call,
    [COMMAND_SWITCHOVER] = &switchover_call,    [COMMAND_FORCE_FAILOVER] = &force_call,
    [COMMAND_PAUSE] = &reconfigure_call,        [COMMAND_RESUME] = &reconfigure_call,
    [COMMAND_RECOVER] = &recover_call,          [COMMAND_CHECK_WRITE] = &check_write_call,
    [COMMAND_APPLY_CONFIG] = &reconfigure_call,
};

void call_finish(struct call *call, enum outcome_code code, const char *format, ...)
{
    struct answer answer = {.code = code, .verdict = call->answer.verdict};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(answer.text, sizeof answer.text, format, arguments);
    va_end(arguments);
    call->answer = answer;
    call->finished = true;
}

struct group *call_shard(struct elections *elections, struct call *call)
{
    struct group *group = call->shard[0] ? elections_group(elections, call->shard) : nullptr;
    if (!group)
        call_finish(call, OUTCOME_NOT_FOUND, "there is no shard \"%s\"", call->shard);
    return group;
}

static void call_free(struct call *call)
{
    free((void *)call->config.data);
    free(call);
}

void calls_fini(struct calls *calls)
{
    for (size_t i = 0; i < calls->count; i++)
        call_free(calls->pending[i]);
    free(calls->pending);
}

static duration_ms default_timeout(const struct elections *elections, const struct call *call)
{
    const struct group *group =
        call->shard[0] ? elections_group(elections, call->shard) : elections_own_shard(elections);
    bool waits_for_service =
        kinds[call->command] != &check_write_call && kinds[call->command] != &reconfigure_call;
    return kinds[call->command]->leases * elections->config.node_timeout_ms +
           (waits_for_service && group && group->shard ? 2 * group->shard->service_timeout_ms : 0);
}

/* The shard would be out for a whole lease, where a switchover takes an instant. */
static bool refuse_to_forget_primary(const struct elections *elections, const struct command *command)
{
    const struct member *member =
        membership_named(elections->context.membership, command->member ? command->member : "");
    const struct group *group =
        member && member->profile.shard[0] ? elections_group(elections, member->profile.shard) : nullptr;
    if (!group || outlook_primary(group, group_now(group)) != member->id ||
        !group_member_available(group, member->id))
        return false;
    step_answer(elections->context.step, command->id, OUTCOME_REFUSED,
                "%s is the working primary of %s. First: hearsay switchover %s", member->profile.name,
                group->name, group->name);
    return true;
}

void calls_command(struct calls *calls, const struct command *command)
{
    struct elections *elections = calls->elections;
    struct step *step = elections->context.step;
    if (command->kind == COMMAND_FORGET && refuse_to_forget_primary(elections, command))
        return;
    if (command->kind >= COUNT_OF(kinds) || !kinds[command->kind]) {
        membership_command(elections->context.membership, command);
        return;
    }
    if (calls->count == CALLS_MAX && command->kind != COMMAND_SHUT_DOWN) {
        step_answer(step, command->id, OUTCOME_UNAVAILABLE, "%d commands are already waiting", CALLS_MAX);
        return;
    }
    if (command->shard && strlen(command->shard) >= NAME_SIZE) {
        step_answer(step, command->id, OUTCOME_NOT_FOUND, "no shard has a name that long");
        return;
    }
    struct call *call = memory_new(1, sizeof *call);
    *call = (struct call){
        .id = command->id, .command = command->kind, .kind = command->kind, .began_at = step->now};
    text_copy(call->shard, sizeof call->shard, command->shard);
    duration_ms timeout_ms = command->timeout_ms > 0 ? command->timeout_ms : default_timeout(elections, call);
    call->deadline = step->now + (timeout_ms < DURATION_MAX_MS ? timeout_ms : DURATION_MAX_MS);
    kinds[call->command]->begin(elections, call, command);
    calls->pending = memory_resize(calls->pending, calls->count + 1, sizeof(struct call *));
    calls->pending[calls->count++] = call;
}

void calls_receive_call(struct calls *calls, member_id from, const call_message *call)
{
    struct answer answer;
    if (!serve_call(calls->elections, call, &answer))
        return;
    reply_message reply = HEARSAY__BUS__V1__REPLY__INIT;
    reply.id = call->id;
    reply.shard = call->shard;
    reply.code = answer.code;
    reply.verdict = answer.verdict;
    reply.text = answer.text;
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.body_case = HEARSAY__BUS__V1__MESSAGE__BODY_REPLY;
    message.reply = &reply;
    outbox_send_bus(&calls->elections->context, from, &message);
}

static void take_answer(struct calls *calls, struct call *call, const struct answer *answer)
{
    if (kinds[call->command]->answered) {
        kinds[call->command]->answered(calls->elections, call, answer);
        return;
    }
    call->answer = *answer;
    call->finished = true;
}

void calls_receive_reply(struct calls *calls, const reply_message *reply)
{
    struct answer answer = {.code = enum_decode(reply->code, OUTCOME_TIMED_OUT, OUTCOME_REFUSED),
                            .verdict = enum_decode(reply->verdict, WRITE_SWITCHING_OVER, WRITE_NO_PRIMARY)};
    text_copy(answer.text, sizeof answer.text, reply->text);
    for (size_t i = 0; i < calls->count; i++) {
        struct call *call = calls->pending[i];
        if (call->id == reply->id && !call->finished && strcmp(call->shard, reply->shard) == 0)
            take_answer(calls, call, &answer);
    }
}

static void ask(struct calls *calls, struct call *call, const struct id_set *whom)
{
    const struct election_context *context = &calls->elections->context;
    char shard[NAME_SIZE];
    text_copy(shard, sizeof shard, call->shard);
    call_message request = HEARSAY__BUS__V1__CALL__INIT;
    request.id = call->id;
    request.kind = call->kind;
    request.shard = shard;
    request.member = call->member;
    request.timeout_ms = (uint32_t)(call->deadline - context->step->now);
    request.basis = call->basis;
    request.config = binary_of(call->config);
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.body_case = HEARSAY__BUS__V1__MESSAGE__BODY_CALL;
    message.call = &request;
    for (size_t i = 0; i < whom->count; i++)
        if (whom->ids[i] != context->self)
            outbox_send_bus(context, whom->ids[i], &message);

    duration_ms longest = context->config->node_timeout_ms / RENEWALS_PER_LEASE;
    call->gap_ms = call->gap_ms && call->asked == whom->ids[0] ? 2 * call->gap_ms : FIRST_REPEAT_MS;
    call->gap_ms = sooner(call->gap_ms, longest);
    call->next_try = context->step->now + call->gap_ms;
    call->asked = whom->ids[0];
    struct answer answer;
    if (id_set_has(whom, context->self) && serve_call(calls->elections, &request, &answer))
        take_answer(calls, call, &answer);
}

/* A change is over once it shows here. The member that was asked knows of it first, and in a large cluster
 * rumours can be far behind. */
static void consult(struct calls *calls, struct call *call)
{
    const struct election_context *context = &calls->elections->context;
    instant_ms last = later(call->consulted_at, call->began_at);
    if (call->command == COMMAND_CHECK_WRITE ||
        context->step->now < last + later(FIRST_REPEAT_MS, (last - call->began_at) / 4))
        return;
    call->consulted_at = context->step->now;
    membership_consult(context->membership, call->asked);
}

static void pursue(struct calls *calls, struct call *call)
{
    const struct call_kind *kind = kinds[call->command];
    instant_ms now = calls->elections->context.step->now;
    struct id_set whom;
    whom.count = 0;
    kind->pursue(calls->elections, call, &whom);
    if (call->finished)
        return;
    consult(calls, call);
    if (now >= call->deadline)
        kind->expire(calls->elections, call);
    else if (whom.count > 0 && (now >= call->next_try || whom.ids[0] != call->asked))
        ask(calls, call, &whom);
    else if (now >= call->next_try)
        call->next_try = now + FIRST_REPEAT_MS;
}

/* A departure ends with the membership, which answers it. */
static void conclude(struct calls *calls, const struct call *call)
{
    struct election_context *context = &calls->elections->context;
    if (kinds[call->command] == &departure_call && call->answer.code == OUTCOME_DONE) {
        membership_command(context->membership, &(struct command){.kind = call->command, .id = call->id});
        return;
    }
    struct outcome outcome = {.id = call->id,
                              .code = call->answer.code,
                              .verdict = call->answer.verdict,
                              .config_version = call->config_version,
                              .text = call->answer.text};
    step_emit(context->step, &(struct effect){.kind = EFFECT_OUTCOME, .outcome = &outcome});
}

void calls_advance(struct calls *calls)
{
    size_t kept = 0;
    calls->due = NEVER;
    for (size_t i = 0; i < calls->count; i++) {
        struct call *call = calls->pending[i];
        if (!call->finished)
            pursue(calls, call);
        if (call->finished) {
            conclude(calls, call);
            call_free(call);
            continue;
        }
        calls->pending[kept++] = call;
        calls->due = sooner(calls->due, sooner(call->next_try, call->deadline));
    }
    calls->count = kept;
}

instant_ms calls_deadline(const struct calls *calls)
{
    return calls->count > 0 ? calls->due : NEVER;
}
