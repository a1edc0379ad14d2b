/* What every part of the core works with during one step: the time, randomness, scratch memory, and the
 * way out for effects. */
#pragma once

#include "core/base/rng.h"
#include "core/effect.h"

struct step {
    instant_ms now;
    struct rng rng;
    struct arena scratch; /* released when the step ends */
    struct effect_sink sink;
    uint64_t last_write;
};

/* Who sent a message, as the bus authenticated it. */
struct sender {
    member_id id;
    uint64_t generation;
    const char *address; /* its advertised bus address */
};

void step_emit(struct step *step, const struct effect *effect);
void step_send(struct step *step, member_id to, const char *address, const bus_message *message);
/* NULL deletes the key. Returns the write's sequence number. */
uint64_t step_persist(struct step *step, const char *key, const ProtobufCMessage *value);
[[gnu::format(printf, 4, 5)]]
void step_answer(struct step *step, uint64_t command_id, enum outcome_code code, const char *format, ...);
/* `entry.text` comes from the format. */
[[gnu::format(printf, 3, 4)]]
void step_journal(struct step *step, struct journal_entry entry, const char *format, ...);
void step_change(struct step *step, enum change_kind kind, const char *name);
