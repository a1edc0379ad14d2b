/* `hearsay demo` runs this as: demo DRIVER [--json] */
#include "client/cli/invocation.h"
#include "client/cli/output.h"
#include "client/demo/story.h"

#include <string.h>

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

static void on_broken_pipe(int)
{
}

/* With handlers, and not by ignoring, which the children would inherit. */
static void catch_signals(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        sigaction(ending[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, nullptr);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe}, nullptr);
}

int main(int count, char **words)
{
    static struct demo demo = {.interrupted = &interrupted};
    demo.cluster.kind =
        count > 1 && strcmp(words[1], postgres_kind.driver) == 0 ? &postgres_kind : &redis_kind;
    demo.json = count > 2;
    catch_signals();

    struct error error = {""};
    bool told = story_tell(&demo, &error);
    if (!told && !interrupted) {
        workspace_print_logs(&demo.workspace);
        fail("%s", error.text);
    }
    /* A write that hangs ends with its server. */
    writer_stop(&demo.writer);
    cluster_stop(&demo.cluster);
    writer_join(&demo.writer);
    workspace_remove(&demo.workspace);

    if (interrupted) {
        print_note("Interrupted. The servers are stopped, and their files are removed.");
        signal(interrupted, SIG_DFL);
        raise(interrupted);
    }
    if (told && !demo.json)
        print_line("The servers are stopped, and their files are removed.");
    return told ? EXIT_DONE : EXIT_FAILED;
}
