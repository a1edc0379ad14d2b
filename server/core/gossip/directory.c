/* What survives a restart: who the members are and where, who has departed, and tags set by command. */
#include "core/gossip/state.h"

#include <string.h>

enum {
    FORMAT = 1,
    STORE_DELAY_MS = 5,
    STORE_DELAY_PER_ENTRY_MS = 5,
    UNPACKED_PER_BYTE = 64,
};

static const char members_key[] = "gossip/members";
static const char tags_key[] = "gossip/tags";

/* The whole directory is one write, which votes may queue behind: the larger it is, the rarer. */
void directory_touch(struct membership *membership, bool urgent)
{
    duration_ms delay_ms = STORE_DELAY_MS + STORE_DELAY_PER_ENTRY_MS * (duration_ms)membership->census.count;
    if (membership->started)
        membership->store_at = sooner(membership->store_at, membership->step->now + (urgent ? 0 : delay_ms));
}

instant_ms directory_tick(struct membership *membership)
{
    if (membership->step->now < membership->store_at)
        return membership->store_at;
    const struct census *census = &membership->census;
    struct arena *scratch = scratch_of(membership);
    stored_membership stored = HEARSAY__BUS__V1__STORED_MEMBERSHIP__INIT;
    stored.format = FORMAT;
    stored.members = arena_new(scratch, census->count, sizeof(wire_delta *));
    for (size_t i = 0; i < census->count; i++) {
        const struct entry *entry = census->rows[i].entry;
        if (entry->stamp.departure)
            stored.members[stored.n_members++] = entry_receipt(entry, scratch);
        else if (entry != membership->self)
            stored.members[stored.n_members++] = entry_outline(entry, scratch);
    }
    step_persist(membership->step, members_key, &stored.base);
    membership->store_at = NEVER;
    return NEVER;
}

void directory_store_tags(struct membership *membership, struct tag_list changes)
{
    stored_membership stored = HEARSAY__BUS__V1__STORED_MEMBERSHIP__INIT;
    stored.format = FORMAT;
    stored.tags = tags_encode(changes, scratch_of(membership));
    step_persist(membership->step, tags_key, changes.count > 0 ? &stored.base : nullptr);
}

bool membership_restore(struct membership *membership, const char *key, struct bytes value,
                        struct error *error)
{
    struct arena *scratch = scratch_of(membership);
    const stored_membership *stored = arena_unpack(scratch, &hearsay__bus__v1__stored_membership__descriptor,
                                                   value, (value.size + TEXT_SIZE) * UNPACKED_PER_BYTE);
    if (!stored || stored->format == 0)
        return error_set(error, "the stored value \"%s\" is damaged", key);
    if (stored->format > FORMAT)
        return error_set(error, "the stored value \"%s\" has format %u: run a later release of Hearsay", key,
                         stored->format);
    if (strcmp(key, tags_key) == 0)
        own_restore_tags(membership, tags_decode(stored->tags, scratch));
    /* One that is refused, such as a member whose name this one has since taken, comes back by gossip. */
    for (size_t i = 0; i < stored->n_members; i++)
        merge_delta(membership, nullptr, stored->members[i], false);
    return true;
}
