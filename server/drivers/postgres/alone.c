/* A standby opens only once its WAL tells it which transactions are running. A primary that crashed while one
 * had over 64 subtransactions may have left no such record, and nobody else can add one to its timeline. */
#include "drivers/postgres/keeper.h"

#include "hub/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In data_dir. A snapshot of another member's primary looks crashed too, but must write nothing. */
static const char CLAIM_FILE[] = "postgres.timeline";

enum {
    RECOVERY_PATIENCE_MS = 30 * 60 * 1000
};

static struct path claim_on(const struct keeper *keeper, uint32_t timeline)
{
    struct path claim;
    text_format(claim.text, PATH_SIZE, "system %" PRIu64 " timeline %" PRIu32 "\n",
                keeper->control.system_identifier, timeline);
    return claim;
}

void alone_claim_timeline(struct keeper *keeper)
{
    uint32_t timeline = keeper->look.timeline;
    struct error error;
    if (keeper->tenure.claimed_timeline == timeline)
        return;
    keeper->tenure.claimed_timeline = timeline;
    keeper_publish(keeper); /* Nobody should wait for the fsyncs that follow. */
    if (!file_write(keeper->brief.options.data_dir, CLAIM_FILE, claim_on(keeper, timeline).text, &error))
        log_warning("%s", error.text);
}

bool alone_is_needed(const struct keeper *keeper)
{
    const struct options *options = &keeper->brief.options;
    if (!keeper->tenure.crashed || keeper->tenure.seen || !keeper_seems_stuck(keeper))
        return false;
    char *text = file_text(options->data_dir, CLAIM_FILE);
    bool ours = text && strcmp(text, claim_on(keeper, timeline_newest(options->pgdata)).text) == 0;
    free(text);
    return ours;
}

bool recover_alone(struct keeper *keeper, struct error *error)
{
    const struct options *options = &keeper->brief.options;
    struct postmaster alone = {};
    if (!pgdata_set_standby(options->pgdata, false, error) ||
        !postmaster_start(&alone, options, START_ALONE, error))
        return false;
    if (!postmaster_exited(&alone, RECOVERY_PATIENCE_MS))
        postmaster_kill(&alone);
    postmaster_release(&alone);
    if (!pgdata_set_standby(options->pgdata, true, error))
        return false;
    if (pgdata_control(options->pgdata).state == CONTROL_SHUT_DOWN)
        return true;
    char words[TEXT_SIZE];
    postmaster_last_words(options, words, sizeof words);
    return error_set(error, "crash recovery failed: %s", words);
}
