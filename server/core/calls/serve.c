#include "core/calls/serve.h"

#include "core/calls/check_write.h"
#include "core/calls/reconfigure.h"
#include "core/election/ledger.h"
#include "core/election/outbox.h"
#include "core/election/outlook.h"
#include "core/election/promise.h"
#include "core/election/switchover.h"

static bool serve_switchover(struct group *group, const call_message *call, struct answer *answer)
{
    /* A repeat that arrives after the handover must not start another. */
    if (outlook_primary(group, group_now(group)) != group_self(group) ||
        call->basis != group->record.stamp.epoch)
        return false;
    answer->code = switchover_request(group, call, answer->text, sizeof answer->text);
    return answer->code != OUTCOME_DONE;
}

static bool serve_force(struct group *group, const call_message *call, struct answer *answer)
{
    const char *name = group_member_name(group, group_self(group));
    if (call->member != group_self(group) || group->term.active ||
        outlook_record(group)->stamp.epoch > call->basis)
        return false;
    answer->code = OUTCOME_REFUSED;
    if (!group_is_member(group)) {
        text_format(answer->text, sizeof answer->text,
                    "%s is not in the record of %s, so no voter can elect it", name, group->name);
    } else if (group->service.state == SERVICE_DOWN || group->service.state == SERVICE_UNREACHABLE) {
        text_format(answer->text, sizeof answer->text, "the service of %s is %s", name,
                    service_state_name(group->service.state));
    } else {
        /* It lasts only while the operator keeps asking, and only for this epoch. */
        group->choosing.forced_until = group_now(group) + group->record.lease_ms;
        group_wake(group, group_now(group));
        return false;
    }
    return true;
}

static struct id_set heard_lately(const struct group *group, const struct id_set *set)
{
    struct id_set heard = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct peer *peer = group_peer(group, set->ids[i]);
        if (!peer || group_now(group) - peer->heard_at < 2 * group->record.lease_ms)
            id_set_add(&heard, set->ids[i]);
    }
    return heard;
}

/* One member must act: the primary, or else the lowest of those that hear none. */
static bool recovery_is_ours(const struct group *group)
{
    if (group->term.active)
        return true;
    struct id_set members = heard_lately(group, &group->record.members);
    for (size_t i = 0; i < members.count; i++)
        if (members.ids[i] < group_self(group) && group_member_available(group, members.ids[i]))
            return false;
    return group_is_member(group) && promise_lapsed(group);
}

/* The surviving voters become the whole set, in an epoch above any that they have seen. The primary stays
 * who it was: if it is gone too, an ordinary election follows, under the ordinary rules. */
static void recover(struct group *group, const struct id_set *survivors)
{
    struct record record = group->record;
    record.stamp = (struct stamp){group->highest_epoch + 1, 1};
    record.voters = survivors->count > 0 ? *survivors : heard_lately(group, &record.members);
    ledger_accept(group, &record);
    election_message message = outbox_header(group);
    outbox_enclose_record(group, &message);
    if (!group->term.active)
        outbox_send_all(group, &record.voters, &message);
}

static bool serve_recover(struct group *group, struct answer *answer)
{
    if (!group_founded(group) || !recovery_is_ours(group))
        return false;
    const struct id_set *voters = &group->record.voters;
    struct id_set survivors = heard_lately(group, voters);
    /* Voters that have only just gone quiet are given time to show which they are. */
    if (survivors.count >= id_set_majority(voters))
        return group_majority_available(group);
    recover(group, &survivors);
    text_format(answer->text, sizeof answer->text, "the voters of %s are now ", group_title(group));
    group_append_names(group, &group->record.voters, answer->text, sizeof answer->text);
    return true;
}

bool serve_call(struct elections *elections, const call_message *call, struct answer *answer)
{
    struct group *group = elections_group(elections, call->shard);
    *answer = (struct answer){.code = OUTCOME_DONE};
    switch (call->kind) {
    case COMMAND_SWITCHOVER:
        return group && serve_switchover(group, call, answer);
    case COMMAND_FORCE_FAILOVER:
        return group && serve_force(group, call, answer);
    case COMMAND_RECOVER:
        return group && serve_recover(group, answer);
    case COMMAND_CHECK_WRITE:
        return group && group->shard && check_write(elections, group, answer);
    case COMMAND_PAUSE:
    case COMMAND_RESUME:
    case COMMAND_APPLY_CONFIG:
        return reconfigure(elections, call, answer);
    default:
        return false;
    }
}
