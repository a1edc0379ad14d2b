#include "core/journal.h"

static const struct {
    const char *name;
    bool warns;
} kinds[JOURNAL_KIND_COUNT] = {
    [JOURNAL_STARTED] = {"started", false},
    [JOURNAL_MEMBER_JOINED] = {"member_joined", false},
    [JOURNAL_MEMBER_PFAIL] = {"member_pfail", true},
    [JOURNAL_MEMBER_FAIL] = {"member_fail", true},
    [JOURNAL_MEMBER_ALIVE] = {"member_alive", false},
    [JOURNAL_MEMBER_LEFT] = {"member_left", false},
    [JOURNAL_MEMBER_REFUSED] = {"member_refused", true},
    [JOURNAL_SERVICE_EXITED] = {"service_exited", true},
    [JOURNAL_SERVICE_PROBLEM] = {"service_problem", true},
    [JOURNAL_LEASE_LOST] = {"lease_lost", true},
    [JOURNAL_RESIGNED] = {"resigned", false},
    [JOURNAL_PRIMARY_FAILED] = {"primary_failed", true},
    [JOURNAL_DETACHED] = {"detached", false},
    [JOURNAL_STOOD] = {"stood", false},
    [JOURNAL_VOTED] = {"voted", false},
    [JOURNAL_VOTE_REFUSED] = {"vote_refused", false},
    [JOURNAL_ELECTED] = {"elected", false},
    [JOURNAL_COMMITTED] = {"committed", false},
    [JOURNAL_PROMOTED] = {"promoted", false},
    [JOURNAL_PRIMARY_CHANGED] = {"primary_changed", false},
    [JOURNAL_FOLLOWING] = {"following", false},
    [JOURNAL_IN_SYNC_CHANGED] = {"in_sync_changed", false},
    [JOURNAL_VOTERS_CHANGED] = {"voters_changed", false},
    [JOURNAL_SWITCHOVER_STARTED] = {"switchover_started", false},
    [JOURNAL_SWITCHOVER_ABANDONED] = {"switchover_abandoned", true},
    [JOURNAL_STUCK] = {"stuck", true},
    [JOURNAL_CONFIG_CHANGED] = {"config_changed", false},
    [JOURNAL_STORE_FAILED] = {"store_failed", true},
};

const char *journal_kind_name(enum journal_kind kind)
{
    return kind < JOURNAL_KIND_COUNT ? kinds[kind].name : "unknown";
}

bool journal_kind_warns(enum journal_kind kind)
{
    return kind < JOURNAL_KIND_COUNT && kinds[kind].warns;
}
