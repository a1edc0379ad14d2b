/* A primary keeps a replication slot for each sibling, present or not. max_slot_wal_keep_size bounds them. */
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"

enum {
    SLOTS_INTERVAL_MS = 5000,
    LIST_SIZE = 2 * SHARD_MEMBERS_MAX * NAME_SIZE
};

#define DROP_IDLE                                                          \
    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots" \
    " WHERE starts_with(slot_name, 'hearsay_') AND slot_type = 'physical' AND NOT active"

static const char CREATE_MISSING[] =
    "SELECT pg_create_physical_replication_slot(wanted, true) FROM"
    " (SELECT unnest(string_to_array(trim($1), ' '))::name"
    " EXCEPT SELECT slot_name FROM pg_replication_slots) AS missing (wanted)";

static bool is_due(struct keeper *keeper)
{
    struct tenure *tenure = &keeper->tenure;
    if (clock_now() < tenure->slots_due && tenure->slots_serial == keeper->brief.order.serial)
        return false;
    tenure->slots_due = clock_now() + SLOTS_INTERVAL_MS;
    tenure->slots_serial = keeper->brief.order.serial;
    keeper_publish(keeper); /* Nobody should wait for the fsyncs that follow. */
    return true;
}

static bool renew(struct keeper *keeper)
{
    const struct options *options = &keeper->brief.options;
    const struct guard *guard = &keeper->brief.order.guard;
    char list[LIST_SIZE] = "";
    for (size_t i = 0; i < guard->count; i++)
        text_append(list, sizeof list, "%s ", slot_name_of(guard->replicas[i].name).text);
    for (size_t i = 0; i < options->sibling_count; i++)
        text_append(list, sizeof list, "%s ", slot_name_of(options->siblings[i]).text);
    return session_run(&keeper->session, DROP_IDLE " AND wal_status = 'lost'", nullptr) &&
           session_run(&keeper->session, CREATE_MISSING, list);
}

void slots_keep(struct keeper *keeper)
{
    struct error *problem = &keeper->tenure.slots_problem;
    if (is_due(keeper)) {
        problem->text[0] = '\0';
        /* Other failures are races with a standby that makes its own slot, and pass. */
        if (!renew(keeper) && keeper->session.sqlstate[0] == '5' && keeper->session.sqlstate[1] == '3')
            error_set(problem, "cannot keep replication slots: %s; raise max_replication_slots",
                      keeper->session.error.text);
    }
    if (*problem->text)
        keeper_complain(keeper, "%s", problem->text);
}

/* Those left from its time as a primary would hold WAL for nobody. */
void slots_drop(struct keeper *keeper)
{
    if (is_due(keeper))
        session_run(&keeper->session, DROP_IDLE, nullptr);
}
