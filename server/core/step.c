#include "core/step.h"

void step_emit(struct step *step, const struct effect *effect)
{
    step->sink.take(step->sink.context, effect);
}

void step_send(struct step *step, member_id to, const char *address, const bus_message *message)
{
    step_emit(step, &(struct effect){.kind = EFFECT_SEND, .send = {address, to, message}});
}

uint64_t step_persist(struct step *step, const char *key, const ProtobufCMessage *value)
{
    struct bytes packed = value ? arena_pack(&step->scratch, value) : (struct bytes){};
    step_emit(step, &(struct effect){.kind = EFFECT_PERSIST, .persist = {++step->last_write, key, packed}});
    return step->last_write;
}

void step_answer(struct step *step, uint64_t command_id, enum outcome_code code, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    struct outcome outcome = {.id = command_id, .code = code, .text = text};
    step_emit(step, &(struct effect){.kind = EFFECT_OUTCOME, .outcome = &outcome});
}

void step_journal(struct step *step, struct journal_entry entry, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    entry.text = text;
    entry.shard = entry.shard ? entry.shard : "";
    entry.member = entry.member ? entry.member : "";
    step_emit(step, &(struct effect){.kind = EFFECT_JOURNAL, .journal = &entry});
}

void step_change(struct step *step, enum change_kind kind, const char *name)
{
    step_emit(step, &(struct effect){.kind = EFFECT_CHANGE, .change = {kind, name}});
}
