#include "core/member.h"

const char *health_name(enum health health)
{
    static const char *const names[] = {
        [HEALTH_ALIVE] = "alive", [HEALTH_PFAIL] = "pfail", [HEALTH_FAIL] = "fail"};
    return names[health];
}

const char *member_status_name(enum member_status status)
{
    static const char *const names[] = {
        [STATUS_JOINING] = "joining",         [STATUS_NORMAL] = "normal",
        [STATUS_LEAVING] = "leaving",         [STATUS_LEFT] = "left",
        [STATUS_REMOVING] = "removing",       [STATUS_REMOVED] = "removed",
        [STATUS_HIBERNATING] = "hibernating",
    };
    return names[status];
}
