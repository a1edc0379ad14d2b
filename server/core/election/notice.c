#include "core/election/notice.h"

#include "core/base/memory.h"
#include "core/election/ledger.h"
#include "core/election/orders.h"
#include "core/election/outlook.h"
#include "core/election/summary.h"

enum {
    WAIT_PER_MEMBER_MS = 2
};

static struct bulletin *bulletin_for(struct group *group, member_id id)
{
    struct bulletin *bulletin = (struct bulletin *)outlook_bulletin(group, id);
    if (bulletin || group->bulletin_count == VOTERS_MAX)
        return bulletin;
    group->bulletins = memory_resize(group->bulletins, group->bulletin_count + 1, sizeof *group->bulletins);
    return &group->bulletins[group->bulletin_count++];
}

void notice_receive(struct group *group, member_id from, const notice_message *notice)
{
    struct bulletin *bulletin = bulletin_for(group, from);
    if (bulletin) {
        *bulletin = (struct bulletin){.id = from,
                                      .epoch = notice->epoch,
                                      .phase = enum_decode(notice->phase, PHASE_STUCK, PHASE_NO_PRIMARY),
                                      .serving = notice->serving != 0,
                                      .state = enum_decode(notice->state, SERVICE_DOWN, SERVICE_UNKNOWN),
                                      .role = enum_decode(notice->role, ROLE_PRIMARY, ROLE_UNTOUCHED),
                                      .readable = notice->readable != 0};
        text_copy(bulletin->service_problem, sizeof bulletin->service_problem, notice->service_problem);
        text_copy(bulletin->shard_problem, sizeof bulletin->shard_problem, notice->shard_problem);
    }
    if (notice->committed)
        ledger_learn_committed(group, notice->committed);
    struct summary summary;
    if (notice->summary && summary_decode(&summary, notice->summary))
        summary_merge(group, &summary);
    group->view_revision++;
    group_wake(group, group_now(group));
}

void notice_forget(struct group *group, member_id from)
{
    struct bulletin *bulletin = (struct bulletin *)outlook_bulletin(group, from);
    if (!bulletin)
        return;
    *bulletin = group->bulletins[--group->bulletin_count];
    group->view_revision++;
    group_wake(group, group_now(group));
}

const char *notice_service_problem(const struct group *group)
{
    if (orders_service_foreign(group))
        return "its server holds data that is not this shard's, and is left untouched. To make it a replica, "
               "empty it";
    return group->service.problem;
}

static uint64_t digest(const uint64_t *values, size_t count)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++)
        hash = rng_mix(hash + values[i]);
    return hash;
}

static bool speaks_as_primary(const struct group *group)
{
    return group->committed.primary == group_self(group) && group->record.primary == group_self(group);
}

static void post(struct group *group, const notice_message *content)
{
    struct arena *arena = &group->context->step->scratch;
    notice_message notice = *content;
    if (speaks_as_primary(group))
        notice.committed = record_encode(&group->committed, group->committed_payload, arena);
    if (group->shard && group->tells_summary)
        notice.summary = summary_encode(&group->summary, arena);
    bool silent = group_is_config(group) && !notice.committed;
    membership_post_notice(group->context->membership, group_is_config(group) ? NOTICE_CONFIG : NOTICE_SHARD,
                           silent ? (struct bytes){} : arena_pack(arena, &notice.base));
}

/* The steps of an election that takes milliseconds are not worth a rumour each. */
static bool settling(struct group *group, enum phase phase)
{
    bool passing = phase == PHASE_CHOOSING || phase == PHASE_VOTING || phase == PHASE_TAKING_OVER ||
                   phase == PHASE_SWITCHOVER || (phase == PHASE_NO_PRIMARY && !group->term.active) ||
                   group->committed.primary != group->record.primary;
    bool withdraws =
        group->told_serving && group->record.primary == group_self(group) && group->record.heir == NOBODY;
    /* A rumour takes every member's time, so the larger the cluster, the longer it waits for the result. That
     * goes for a resignation too, which the shard's own members and voters hear of directly. */
    duration_ms crowd_ms =
        sooner(WAIT_PER_MEMBER_MS * (duration_ms)membership_count(group->context->membership),
               group_interval(group));
    duration_ms wait_ms = withdraws ? crowd_ms : later(crowd_ms, group_interval(group) / 4);
    return passing && (!withdraws || group_resigned(group)) &&
           !group_reached(group, group->phase_began_at + wait_ms);
}

static void tell(struct group *group, member_id primary, enum phase phase)
{
    notice_message notice = HEARSAY__BUS__V1__NOTICE__INIT;
    notice.group = group->name;
    notice.serving = primary == group_self(group);
    notice.epoch = group->epoch_in_force;
    if (group->shard) {
        notice.phase = phase;
        notice.state = group->service.state;
        notice.role = group->service.role;
        notice.readable = outlook_readable(group, group_self(group));
        notice.service_problem = (char *)notice_service_problem(group);
        notice.shard_problem = group->problem;
    }
    uint64_t version = speaks_as_primary(group) ? group->committed.stamp.version + 1 : 0;
    uint64_t facts[] = {(uint64_t)notice.serving,
                        notice.phase,
                        notice.epoch,
                        notice.state,
                        notice.role,
                        (uint64_t)notice.readable,
                        version,
                        notice.service_problem != group->service.problem,
                        group->shard ? group->news_revision : 0};
    if (group_is_config(group) && version == 0)
        facts[2] = 0;
    uint64_t now = digest(facts, COUNT_OF(facts));
    if (now == group->notice_digest || (group->shard && settling(group, phase)))
        return;
    group->notice_digest = now;
    group->told_serving = notice.serving != 0;
    post(group, &notice);
}

void notice_advance(struct group *group)
{
    member_id primary = outlook_primary(group, group_now(group));
    enum phase phase = outlook_phase(group, group_now(group));
    if (group_has_service(group))
        tell(group, primary, phase);
    const struct record *shown = outlook_record(group);
    uint64_t facts[] = {primary,
                        phase,
                        group->epoch_in_force,
                        shown->stamp.version,
                        group->view_revision,
                        group->news_revision,
                        group->service.state,
                        group->service.role,
                        group->shard && group_has_service(group) &&
                            outlook_readable(group, group_self(group))};
    uint64_t now = digest(facts, COUNT_OF(facts));
    if (now != group->view_digest && group->shard)
        step_change(group->context->step, CHANGE_SHARD, group->name);
    group->view_digest = now;
}
