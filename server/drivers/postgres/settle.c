/* The settings that the driver owns, and the proof that they are in force. */
#include "drivers/postgres/conf.h"
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>

/* A standby's guard. It confirms nothing if someone promotes it by hand, and its checkpointer already
 * makes commits wait when we do. */
#define NO_STANDBY "\"no standby\""

/* The archive may hold a timeline that a server must not follow, and would move a final position. */
static const char NO_ARCHIVE[] = "restore_command = 'false # Hearsay has detached this server'";

enum {
    NAMES_SIZE = SHARD_MEMBERS_MAX * (2 * NAME_SIZE + 4) + NAME_SIZE,
    RELOAD_PATIENCE_MS = 1000,
    SLOTS_SHARE_OF_DISK = 4,
};

const struct source NO_SOURCE;

struct wanted {
    const struct source *source;
    char standby_names[NAMES_SIZE];
    char run_mark[NAME_SIZE];
};

struct slot_name run_mark_prefix(uint64_t run_id)
{
    struct slot_name prefix;
    text_format(prefix.text, NAME_SIZE, "%016" PRIx64 "@", run_id);
    return prefix;
}

static void name_standbys(const struct guard *guard, char out[NAMES_SIZE])
{
    text_format(out, NAMES_SIZE, "ANY %" PRIu32 " (%s", guard->acks, guard->count ? "" : NO_STANDBY);
    for (size_t i = 0; i < guard->count; i++) {
        text_append(out, NAMES_SIZE, "%s\"", i ? ", " : "");
        append_escaped(out, NAMES_SIZE, guard->replicas[i].name, "\"", '"');
        text_append(out, NAMES_SIZE, "\"");
    }
    text_append(out, NAMES_SIZE, ")");
}

static struct wanted wanted_for(const struct keeper *keeper, const struct source *source)
{
    struct wanted wanted = {.source = source ? source : &NO_SOURCE};
    if (source)
        text_copy(wanted.standby_names, NAMES_SIZE, NO_STANDBY);
    else if (keeper->brief.order.guard.acks > 0)
        name_standbys(&keeper->brief.order.guard, wanted.standby_names);
    text_format(wanted.run_mark, NAME_SIZE, "%s%s", run_mark_prefix(keeper->run_id).text,
                keeper->look.row ? keeper->look.started : "");
    return wanted;
}

static const char *slot_bound(struct keeper *keeper)
{
    char *bound = keeper->tenure.slot_bound;
    struct statvfs disk;
    if (!*bound && statvfs(path_in(keeper->brief.options.pgdata, "pg_wal").text, &disk) == 0) {
        uint64_t megabytes = (disk.f_bavail * disk.f_frsize / SLOTS_SHARE_OF_DISK) >> 20;
        text_format(bound, NAME_SIZE, "%" PRIu64 "MB", megabytes < INT32_MAX ? megabytes : INT32_MAX);
    }
    return *bound ? bound : nullptr;
}

static void reload(struct keeper *keeper)
{
    postmaster_signal(&keeper->postmaster, SIGHUP);
    keeper->tenure.reloaded_at = clock_now();
    keeper->tenure.relayed = false;
}

bool settle_file(struct keeper *keeper, const struct source *source, struct error *error)
{
    const struct look *look = &keeper->look;
    struct wanted wanted = wanted_for(keeper, source);
    /* Only where there is one, or our lines would also undo the target of someone who restores a backup. */
    const char *no_target = look->has_target ? "" : nullptr;
    const struct parameter parameters[] = {
        {"synchronous_standby_names", wanted.standby_names},
        {"primary_conninfo", wanted.source->conninfo.text},
        {"primary_slot_name", wanted.source->slot.text},
        {"hearsay.run", wanted.run_mark},
        {"hot_standby", "on"},
        {"recovery_target_timeline", "latest"},
        {"recovery_target", no_target},
        {"recovery_target_lsn", no_target},
        {"recovery_target_name", no_target},
        {"recovery_target_time", no_target},
        {"recovery_target_xid", no_target},
        {"synchronous_commit", look->commits_skip_standbys ? "on" : nullptr},
        /* For what no slot holds: the WAL that pg_rewind reads, and that siblings need after a promotion. */
        {"wal_keep_size", look->keeps_no_wal ? "256MB" : nullptr},
        {"max_slot_wal_keep_size", look->slots_unbounded ? slot_bound(keeper) : nullptr},
    };
    bool detached = source && !*source->conninfo.text;
    struct cover cover = {NO_ARCHIVE, detached && (look->row ? look->reads_archive : keeper->shuns_archive)};
    bool changed = false;
    if (!conf_set(keeper->brief.options.pgdata, parameters, COUNT_OF(parameters), &cover, &changed, error))
        return false;
    if (changed && keeper->postmaster.pid)
        reload(keeper);
    return true;
}

static const char *first_not_in_force(const struct look *look, const struct wanted *wanted)
{
    if (strcmp(look->standby_names, wanted->standby_names) != 0)
        return "synchronous_standby_names";
    if (strcmp(look->conninfo, wanted->source->conninfo.text) != 0)
        return "primary_conninfo";
    if (strcmp(look->slot, wanted->source->slot.text) != 0)
        return "primary_slot_name";
    if (strcmp(look->run_mark, wanted->run_mark) != 0)
        return "hearsay.run";
    return look->commits_skip_standbys ? "synchronous_commit" : nullptr;
}

static void await_reload(struct keeper *keeper, const char *parameter)
{
    struct tenure *tenure = &keeper->tenure;
    instant_ms now = clock_now();
    tenure->relayed = false;
    if (!tenure->unsettled_since)
        tenure->unsettled_since = now;
    if (now - tenure->reloaded_at > RELOAD_PATIENCE_MS)
        reload(keeper);
    if (now - tenure->unsettled_since > RELOAD_PATIENCE_MS)
        keeper_complain(keeper,
                        "PostgreSQL does not take our %s: its command line overrides it, "
                        "or a configuration file has an error (see its log)",
                        parameter);
}

/* That our own backend has reloaded does not show that the postmaster has yet signalled the rest. */
static void relay(struct keeper *keeper)
{
    postmaster_signal_children(&keeper->postmaster, keeper->look.helpers, SIGHUP);
    keeper->tenure.relayed = true;
    keeper->tenure.checkpointer_slept = false;
}

/* Commits skip the wait until the checkpointer has read that there are synchronous standbys, which it puts
 * off while it syncs. It has once it has slept since the signal, and then is seen where it reloads. */
static void watch_checkpointer(struct keeper *keeper)
{
    struct tenure *tenure = &keeper->tenure;
    if (tenure->commits_wait || !*keeper->look.standby_names)
        return;
    tenure->commits_wait = tenure->checkpointer_slept && keeper->look.checkpointer_idle;
    tenure->checkpointer_slept = process_sleeps(keeper->look.checkpointer);
}

bool settle_server(struct keeper *keeper, const struct source *source)
{
    const struct look *look = &keeper->look;
    struct tenure *tenure = &keeper->tenure;
    struct wanted wanted = wanted_for(keeper, source);
    struct error error;
    if (!*look->standby_names || !*wanted.standby_names)
        tenure->commits_wait = false;
    if (strcmp(look->conninfo, wanted.source->conninfo.text) != 0)
        tenure->stale_receiver = look->receiver;
    if (!settle_file(keeper, source, &error)) {
        keeper_complain(keeper, "%s", error.text);
        return false;
    }
    const char *pending = first_not_in_force(look, &wanted);
    if (pending || !tenure->relayed) {
        if (pending)
            await_reload(keeper, pending);
        else
            relay(keeper);
        keeper->hurry = true;
        return false;
    }
    tenure->unsettled_since = 0;
    watch_checkpointer(keeper);
    return true;
}

bool settle_confirms_nothing(const struct keeper *keeper)
{
    const struct look *look = &keeper->look;
    return keeper->tenure.commits_wait && !look->commits_skip_standbys &&
           strcmp(look->standby_names, NO_STANDBY) == 0;
}
