#include "core/calls/serve.h"

#include "core/calls/check_write.h"
#include "core/calls/reconfigure.h"
#include "core/calls/recover.h"
#include "core/election/outlook.h"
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
    if (call->member != group_self(group) || group->term.active || group->epoch_in_force > call->basis)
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
        return group && recover(group, answer);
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
