/* A run lasts from one loss of control to the next. A postmaster that someone else started is a run of its
 * own, named by its birth. One that we start may carry a run on, which a file tells the next sidecar. */
#include "drivers/postgres/keeper.h"

#include "hub/clock.h"
#include "hub/log.h"
#include "hub/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char RUN_FILE[] = "postgres.run";

enum {
    RUN_FORMAT = 1,
    RESTART_INTERVAL_MS = 1000
};

/* The file is this, and then the run. */
static struct path preamble(const struct keeper *keeper)
{
    struct path text;
    text_format(text.text, PATH_SIZE, "format %d postmaster %016" PRIx64 " run ", RUN_FORMAT,
                keeper->postmaster.birth);
    return text;
}

static uint64_t recall(const struct keeper *keeper)
{
    char *text = file_text(keeper->brief.options.data_dir, RUN_FILE);
    struct path expected = preamble(keeper);
    size_t length = strlen(expected.text);
    uint64_t run_id =
        text && strncmp(text, expected.text, length) == 0 ? strtoull(text + length, nullptr, 16) : 0;
    free(text);
    return run_id ? run_id : keeper->postmaster.birth;
}

/* If this fails, the next sidecar sees a new run, which is safe. */
static void remember(const struct keeper *keeper)
{
    struct path text = preamble(keeper);
    text_append(text.text, PATH_SIZE, "%016" PRIx64 "\n", keeper->run_id);
    struct error error;
    if (!file_write(keeper->brief.options.data_dir, RUN_FILE, text.text, &error))
        log_warning("%s", error.text);
}

static void begin_tenure(struct keeper *keeper)
{
    keeper->tenure = (struct tenure){.since = clock_now()};
    keeper->waiter.alarm_fd = keeper->postmaster.fd;
    keeper->hold = HOLD_NONE;
    keeper->swept = false;
}

void run_renew(struct keeper *keeper)
{
    keeper->run_id = random_id();
    keeper->following = (struct following){};
    if (keeper->postmaster.pid) {
        begin_tenure(keeper);
        remember(keeper);
    }
}

bool run_find(struct keeper *keeper)
{
    if (!postmaster_find(&keeper->postmaster, keeper->brief.options.pgdata))
        return false;
    keeper->run_id = recall(keeper);
    keeper->following = (struct following){};
    keeper->start_due = 0;
    begin_tenure(keeper);
    return true;
}

static bool left_by_a_crashed_primary(const char *pgdata)
{
    uint32_t state = pgdata_control(pgdata).state;
    return (state == CONTROL_IN_PRODUCTION || state == CONTROL_SHUTTING_DOWN ||
            state == CONTROL_IN_CRASH_RECOVERY) &&
           !file_exists(pgdata, "backup_label");
}

void run_start(struct keeper *keeper, const struct source *source)
{
    const struct options *options = &keeper->brief.options;
    struct error *error = &keeper->start_problem;
    if (keeper->hold == HOLD_NONE)
        run_renew(keeper);
    keeper->start_due = clock_now() + RESTART_INTERVAL_MS;
    bool failed_before = *error->text;
    bool crashed = source && left_by_a_crashed_primary(options->pgdata);
    /* Recovery aims at the newest timeline that it hears of. If the data has diverged from that, a standby
     * refuses to start, and a crashed primary does not even notice. */
    keeper->shuns_archive = crashed || failed_before;
    if (!pgdata_finish_draft(options->pgdata, error) ||
        (failed_before && !timeline_forget_unreached(options->pgdata, error)) ||
        !settle_file(keeper, source, error) ||
        !pgdata_set_standby(options->pgdata, source != nullptr, error) ||
        !postmaster_start(&keeper->postmaster, options, START_SERVER, error)) {
        keeper->hold = HOLD_NONE;
        return;
    }
    log_info("starting PostgreSQL as a %s", source ? "standby" : "primary");
    begin_tenure(keeper);
    keeper->tenure.opening = !source;
    keeper->tenure.crashed = crashed;
    keeper->hurry = true;
    remember(keeper);
}

void run_release(struct keeper *keeper)
{
    session_close(&keeper->session);
    look_fini(&keeper->look);
    postmaster_release(&keeper->postmaster);
    keeper->waiter.alarm_fd = -1;
    bool failed_to_start = keeper->start_due && !keeper->tenure.seen && keeper->hold == HOLD_NONE;
    if (failed_to_start) {
        char words[TEXT_SIZE];
        postmaster_last_words(&keeper->brief.options, words, sizeof words);
        error_set(&keeper->start_problem, "PostgreSQL did not start: %s (see %s/%s)", words,
                  keeper->brief.options.data_dir, SERVER_LOG);
    } else {
        keeper->start_due = 0;
    }
}
