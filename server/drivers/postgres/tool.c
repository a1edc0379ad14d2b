#include "drivers/postgres/tool.h"

#include "drivers/process/process.h"
#include "hub/clock.h"
#include "hub/log.h"

#include <event2/event.h>
#include <string.h>

enum {
    CHECK_INTERVAL_MS = 20
};

struct job {
    struct keeper *keeper;
    struct tool *tool;
    struct error *error;
    bool finished;
    bool succeeded;
};

static void on_progress(void *context, const char *line)
{
    struct job *job = context;
    if (job->tool->activity)
        keeper_announce(job->keeper, "%s: %s", job->tool->activity, line + strspn(line, " "));
}

static void on_done(void *context, const struct process_result *result)
{
    struct job *job = context;
    struct tool *tool = job->tool;
    job->finished = true;
    job->succeeded = result->succeeded;
    /* Only the end of what it printed is kept, so much output counts as well. */
    tool->passed_landmark = tool->landmark && (strstr(result->errors, tool->landmark) ||
                                               strlen(result->errors) > PROCESS_OUTPUT_SIZE / 2);
    const char *cause = strstr(result->errors, "error: ");
    if (result->succeeded)
        return;
    if (cause)
        error_set(job->error, "%s: %.*s", tool->arguments[0], (int)strcspn(cause, "\n"), cause);
    else
        error_set(job->error, "%s %s", tool->arguments[0], result->summary);
    log_warning("%s", job->error->text);
}

bool tool_run(struct keeper *keeper, struct tool *tool, struct error *error)
{
    struct event_base *loop = event_base_new();
    if (!loop)
        return error_set(error, "cannot run %s: %m", tool->arguments[0]);
    struct path program = options_program(&keeper->brief.options, tool->arguments[0]);
    const char *arguments[TOOL_ARGUMENTS_MAX];
    memcpy(arguments, tool->arguments, sizeof arguments);
    arguments[0] = program.text;
    struct job job = {.keeper = keeper, .tool = tool, .error = error};
    log_info("running %s", program.text);
    struct process *process =
        process_start(loop, &(struct process_request){.arguments = arguments,
                                                      .environment = (const char *[]){"LANGUAGE=en", nullptr},
                                                      .directory = "/",
                                                      .done = on_done,
                                                      .progress = on_progress,
                                                      .context = &job});
    while (!job.finished && (tool->must_finish || !waiter_overtaken(&keeper->waiter))) {
        struct timeval interval = clock_span(CHECK_INTERVAL_MS);
        event_base_loopexit(loop, &interval);
        event_base_dispatch(loop);
        if (keeper->report.state == SERVICE_UP)
            keeper_publish(keeper);
    }
    if (!job.finished) {
        process_cancel(process);
        error_set(error, "%s was interrupted", tool->arguments[0]);
    }
    event_base_free(loop);
    return job.succeeded;
}
