#include "core/election/durable.h"

#include "core/election/wire.h"
#include "hearsay/store/v1/group.pb-c.h"

void group_store(struct group *group)
{
    group->disk.urgent = true;
    group_store_lazily(group);
}

void group_store_lazily(struct group *group)
{
    group->disk.dirty = true;
    group_wake(group, group_now(group));
}

bool group_durable(const struct group *group)
{
    return !group->disk.urgent && group->disk.awaited_write == 0;
}

bool group_may_show_record(const struct group *group)
{
    /* Only one run of an heir's sidecar can make its first record, so no other can take that stamp. */
    bool inherited = !group->term.established && group->term.inherited_epoch == group->record.stamp.epoch;
    return group_durable(group) || group->record.primary != group_self(group) || inherited;
}

static uint64_t write_state(const struct group *group)
{
    struct step *step = group->context->step;
    Hearsay__Store__V1__Group state = HEARSAY__STORE__V1__GROUP__INIT;
    if (group_founded(group))
        state.record = record_encode(&group->record, group->payload, &step->scratch);
    if (group->committed.stamp.epoch > 0)
        state.committed = record_encode(&group->committed, group->committed_payload, &step->scratch);
    if (group_resigned(group))
        state.resignation = resignation_encode(&group->resignation, &step->scratch);
    if (group->choosing.report.detached)
        state.detached = service_encode(&group->choosing.report.service, &step->scratch);
    state.on_line = group->choosing.on_line;
    state.voted_epoch = group->box.voted_epoch;
    state.voted_for = group->box.voted_for;
    state.abandoned_epoch = group->box.abandoned_epoch;
    state.longest_promise_ms = (uint32_t)group->box.longest_promise_ms;
    state.home = group->box.home;
    state.donated_epoch = group->box.donated_epoch;
    state.donated_run_id = group->box.donated_run_id;

    char key[sizeof GROUP_KEY_PREFIX + NAME_SIZE];
    text_format(key, sizeof key, GROUP_KEY_PREFIX "%s", group->name);
    return step_persist(step, key, &state.base);
}

void durable_advance(struct group *group)
{
    struct disk *disk = &group->disk;
    /* What is safe to lose waits until an election is over, so that it queues before none of its writes. */
    instant_ms calm_at = disk->urgent ? 0 : group->phase_began_at + group_interval(group);
    if (!disk->dirty || !group_reached(group, disk->retry_at) || !group_reached(group, calm_at))
        return;
    uint64_t sequence = write_state(group);
    if (disk->urgent)
        disk->awaited_write = sequence;
    disk->dirty = disk->urgent = false;
}

void durable_written(struct group *group, uint64_t sequence, const char *error)
{
    struct disk *disk = &group->disk;
    if (sequence != disk->awaited_write)
        return;
    disk->awaited_write = 0;
    if (error && !disk->error[0])
        group_journal(group, JOURNAL_STORE_FAILED, group_self(group),
                      "cannot store the state of %s, so this member gives it no vote or promise: %s",
                      group_title(group), error);
    text_copy(disk->error, sizeof disk->error, error);
    if (error) {
        disk->retry_at = group_now(group) + group_interval(group);
        group_store(group);
    }
    group_wake(group, group_now(group));
}

static bool read_state(struct group *group, const Hearsay__Store__V1__Group *state)
{
    if (!state || (state->record && !record_decode(&group->record, state->record)) ||
        (state->committed && !record_decode(&group->committed, state->committed)))
        return false;
    if (state->record)
        bytes_replace(&group->payload, bytes_of(state->record->payload));
    if (state->committed)
        bytes_replace(&group->committed_payload, bytes_of(state->committed->payload));
    group->choosing.report =
        (struct report){.detached = state->detached != nullptr, .service = service_decode(state->detached)};
    group->choosing.on_line = state->on_line != 0;
    if (state->resignation)
        group->resignation = resignation_decode(state->resignation);
    group->box = (struct ballot_box){.voted_epoch = state->voted_epoch,
                                     .voted_for = state->voted_for,
                                     .abandoned_epoch = state->abandoned_epoch,
                                     .longest_promise_ms = state->longest_promise_ms,
                                     .home = state->home,
                                     .donated_epoch = state->donated_epoch,
                                     .donated_run_id = state->donated_run_id};
    return true;
}

bool durable_restore(struct group *group, struct bytes value, struct error *error)
{
    struct arena arena = {};
    bool read = read_state(
        group, arena_unpack(&arena, &hearsay__store__v1__group__descriptor, value, WIRE_UNPACK_LIMIT));
    arena_fini(&arena);
    return read || error_set(error, "the stored votes and record of %s are damaged", group_title(group));
}
