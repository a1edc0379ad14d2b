#include "core/election/report.h"

#include "core/election/durable.h"
#include "core/election/orders.h"
#include "core/election/outbox.h"
#include "core/election/position.h"
#include "core/election/promise.h"

#include <inttypes.h>

void report_receive(struct group *group, struct peer *from, const election_message *message)
{
    const report_message *report = message->report;
    /* A report for an earlier epoch binds nobody now: its sender may have followed since. */
    if (message->epoch != group->record.stamp.epoch)
        return;
    if (from->report.heard_at == 0 && !group_founded(group))
        group->choosing.next_report = 0;
    from->report = (struct report){.heard_at = group_now(group),
                                   .detached = report->detached != 0,
                                   .service = service_decode(report->service),
                                   .priority = report->priority,
                                   .source = report->source,
                                   .donor_history = report->donor_history,
                                   .earlier_run_donated = report->earlier_run_donated != 0};
    from->report.service.position = record_place(&group->record, &from->report.service.position);
    for (size_t i = 0; i < report->n_donating_to; i++)
        if (report->donating_to[i] == group_self(group))
            from->report.donating_to_us = true;
}

const struct report *report_of(const struct group *group, member_id id)
{
    const struct peer *peer = group_peer(group, id);
    const struct report *report = id == group_self(group) ? &group->choosing.report
                                  : peer                  ? &peer->report
                                                          : nullptr;
    return report && report->heard_at ? report : nullptr;
}

bool report_live(const struct group *group, member_id id)
{
    const struct report *report = report_of(group, id);
    return report &&
           (id == group_self(group) || group_now(group) - report->heard_at < group->record.lease_ms);
}

struct id_set report_askers(const struct group *group)
{
    struct id_set askers = {};
    for (size_t i = 0; i < group->peer_count; i++)
        if (group->peers[i].report.source == group_self(group) && report_live(group, group->peers[i].id))
            id_set_add(&askers, group->peers[i].id);
    return askers;
}

static void send_now(struct group *group)
{
    group->choosing.next_report = 0;
    group_wake(group, group_now(group));
}

void report_set_source(struct group *group, member_id source)
{
    if (group->choosing.report.source == source)
        return;
    group->choosing.report.source = source;
    send_now(group);
}

static void abandon(struct group *group)
{
    member_id primary = group->record.primary;
    group->box.abandoned_epoch = group->record.stamp.epoch;
    group_store(group);
    group->following.serving_until = 0;
    group->following.invitation = INVITATION_UNKNOWN;
    if (group_resigned(group) && group->resignation.heir != NOBODY) {
        group_journal(group, JOURNAL_PRIMARY_FAILED, group->resignation.heir,
                      "%s was handed %s, and has not taken over",
                      group_member_name(group, group->resignation.heir), group->name);
        return;
    }
    if (group_resigned(group)) {
        group_journal(group, JOURNAL_PRIMARY_FAILED, primary,
                      "%s, primary of %s, has failed and resigned (%s)", group_member_name(group, primary),
                      group->name, cause_name(group->resignation.cause));
        return;
    }
    char names[TEXT_SIZE] = "";
    struct id_set voters = promise_lapsed_voters(group);
    group_append_names(group, &voters, names, sizeof names);
    group->choosing.detect_ms = group_now(group) - group->following.renewed_at;
    group_journal(group, JOURNAL_PRIMARY_FAILED, primary,
                  "%s, primary of %s, has failed: it has not renewed its lease with %s",
                  group_member_name(group, primary), group->name, names);
}

/* A position is reported only once nothing from the old primary can add to it. After that the report moves
 * only by catching up: what a service does to be copied from, or to copy, changes no data. */
static void update_position(struct group *group, struct report *report)
{
    const struct position *live = &group->service.position;
    const struct report *source = report_of(group, group->orders.intent.upstream);
    if (group->service.state != SERVICE_UP)
        return;
    if (!report->detached && orders_obeyed(group, ROLE_DETACHED)) {
        report->detached = true;
        struct position placed = record_place(&group->record, live);
        group->choosing.on_line =
            orders_history_followed(group) && !position_related(&placed, &group->record.position);
        group_store_lazily(group);
        group_journal(group, JOURNAL_DETACHED, group_self(group), "%s is detached from %s at offset %" PRIu64,
                      group_member_name(group, group_self(group)), group->name, live->offset);
    } else if (report->detached && source && source->donating_to_us && orders_obeyed(group, ROLE_REPLICA) &&
               group->service.linked && live->history == source->donor_history &&
               live->offset >= source->service.position.offset) {
        report->service.position = source->service.position;
        group->choosing.on_line = false;
    }
    /* A later version of the record may name the same point otherwise. */
    report->service.position = report->detached && group->choosing.on_line
                                   ? record_at(&group->record, report->service.position.offset)
                                   : record_place(&group->record, &report->service.position);
}

static uint32_t own_priority(const struct group *group)
{
    const struct election_context *context = group->context;
    if (context->departing)
        return 0;
    if (group_is_config(group))
        return group_founded(group) || context->may_found_cluster ? PRIORITY_DEFAULT : 0;
    return membership_self(context->membership)->profile.priority;
}

static bool same_news(const struct report *one, const struct report *other)
{
    const struct service_status *before = &one->service;
    const struct service_status *after = &other->service;
    return one->detached == other->detached && one->priority == other->priority &&
           before->state == after->state && before->run_id == after->run_id &&
           before->foreign == after->foreign && position_same_history(&before->position, &after->position) &&
           (!other->detached || before->position.offset == after->position.offset);
}

/* Siblings copy only on a report, and a report waits for the disk, so no donation is forgotten. */
static void remember_donation(struct group *group)
{
    if (group->box.donated_epoch == group->record.stamp.epoch)
        return;
    group->box.donated_epoch = group->record.stamp.epoch;
    group->box.donated_run_id = group->service.run_id;
    group_store(group);
}

static void update_report(struct group *group)
{
    struct choosing *choosing = &group->choosing;
    struct report report = choosing->report;
    struct service_status status = orders_service_status(group);
    if (status.state == SERVICE_UNKNOWN && report.detached)
        return;
    if (status.run_id != report.service.run_id || status.state == SERVICE_DOWN || status.foreign)
        report.detached = false;
    if (report.detached)
        status.position = report.service.position;
    report.service = status;
    report.priority = own_priority(group);
    report.heard_at = group_now(group);
    report.earlier_run_donated = group_founded(group) &&
                                 group->box.donated_epoch == group->record.stamp.epoch &&
                                 group->box.donated_run_id != status.run_id;
    if (group_founded(group))
        update_position(group, &report);
    else
        report.service.linked = group->service.linked;
    size_t donations = orders_obeyed(group, ROLE_DONOR) ? group->orders.intent.admitted.count : 0;
    if (donations > 0)
        remember_donation(group);
    if (!same_news(&choosing->report, &report) || donations != choosing->donations)
        send_now(group);
    choosing->report = report;
    choosing->donations = donations;
}

void report_advance(struct group *group)
{
    if (!group_is_member(group) || group_paused(group))
        return;
    if (!group_abandoned(group) && promise_lapsed(group) &&
        (group_released(group) || promise_majority_lapsed(group)))
        abandon(group);
    if (!group_abandoned(group))
        return;
    if (group->choosing.since == 0)
        group->choosing.since = group->phase_began_at = group_now(group);
    update_report(group);
}

void report_send(struct group *group)
{
    struct choosing *choosing = &group->choosing;
    const struct report *own = &choosing->report;
    if (!own->heard_at || !group_is_member(group) || group_paused(group) || !group_durable(group) ||
        !group_reached(group, choosing->next_report))
        return;
    report_message report = HEARSAY__BUS__V1__REPORT__INIT;
    report.service = service_encode(&own->service, &group->context->step->scratch);
    report.detached = own->detached;
    report.priority = own->priority;
    report.source = own->source;
    report.earlier_run_donated = own->earlier_run_donated;
    report.n_donating_to = orders_obeyed(group, ROLE_DONOR) ? group->orders.intent.admitted.count : 0;
    report.donor_history = group->service.position.history;
    report.donating_to = group->orders.intent.admitted.ids;
    election_message message = outbox_header(group);
    message.body_case = HEARSAY__BUS__V1__ELECTION__BODY_REPORT;
    message.report = &report;
    outbox_send_all(group, &group->record.members, &message);
    choosing->next_report = group_now(group) + group_interval(group);
    group_wake(group, choosing->next_report);
}
