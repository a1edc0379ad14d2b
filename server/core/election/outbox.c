#include "core/election/outbox.h"

election_message outbox_header(const struct group *group)
{
    election_message message = HEARSAY__BUS__V1__ELECTION__INIT;
    message.group = (char *)group->name;
    message.sequence = ++group->context->messages_made;
    message.highest_epoch = group->highest_epoch;
    message.epoch = group->record.stamp.epoch;
    message.version = group->record.stamp.version;
    if (group_resigned(group))
        message.resignation = resignation_encode(&group->resignation, &group->context->step->scratch);
    return message;
}

void outbox_enclose_record(const struct group *group, election_message *message)
{
    if (group_founded(group))
        message->record = record_encode(&group->record, group->payload, &group->context->step->scratch);
}

static bus_message wrap(const election_message *election)
{
    bus_message message = HEARSAY__BUS__V1__MESSAGE__INIT;
    message.body_case = HEARSAY__BUS__V1__MESSAGE__BODY_ELECTION;
    message.election = (election_message *)election;
    return message;
}

void outbox_send_bus(const struct election_context *context, member_id to, const bus_message *message)
{
    const struct member *member = membership_find(context->membership, to);
    if (member && !membership_departed(context->membership, to))
        step_send(context->step, to, member->profile.bus, message);
}

void outbox_send(const struct group *group, member_id to, const election_message *message)
{
    bus_message wrapped = wrap(message);
    outbox_send_bus(group->context, to, &wrapped);
}

void outbox_send_all(const struct group *group, const struct id_set *to, const election_message *message)
{
    for (size_t i = 0; i < to->count; i++)
        if (to->ids[i] != group_self(group))
            outbox_send(group, to->ids[i], message);
}

void outbox_survey(const struct group *group, const election_message *message)
{
    bus_message wrapped = wrap(message);
    step_emit(group->context->step, &(struct effect){.kind = EFFECT_SURVEY, .survey = &wrapped});
}
