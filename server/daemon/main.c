#include "daemon/daemon.h"
#include "daemon/supervisor.h"
#include "hub/log.h"

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    EXIT_USAGE = 2,
    /* Hooks inherit the limit, and some programs close every descriptor below it. */
    DESCRIPTORS_MAX = 65536,
};

static const char help[] =
    "Usage: hearsayd --config FILE --name NAME\n"
    "Runs one member of a Hearsay cluster, in the foreground. The log goes to stderr.\n"
    "\n"
    "  -c, --config FILE  the cluster's YAML file\n"
    "  -n, --name NAME    this member's entry under `members`\n"
    "  -V, --version      print the version\n"
    "  -h, --help         print this help\n"
    "\n"
    "SIGHUP reloads local settings, keys and certificates. SIGTERM and SIGINT hand over\n"
    "what this member leads and then stop it; a second one stops it at once.\n";

static int usage_error(const char *cause)
{
    if (cause)
        fprintf(stderr, "hearsayd: %s\n", cause);
    fputs("Usage: hearsayd --config FILE --name NAME (--help tells more)\n", stderr);
    return EXIT_USAGE;
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    /* A file size limit is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    /* The threads allocate little, and a heap for each would hold on to memory. */
    mallopt(M_ARENA_MAX, 1);
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur =
            descriptors.rlim_max < DESCRIPTORS_MAX ? descriptors.rlim_max : DESCRIPTORS_MAX;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    supervisor_init();
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, nullptr, 'c'},
        {"name", required_argument, nullptr, 'n'},
        {"version", no_argument, nullptr, 'V'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    const char *path = nullptr;
    const char *name = nullptr;
    for (int option; (option = getopt_long(argc, argv, "c:n:Vh", options, nullptr)) != -1;) {
        switch (option) {
        case 'c':
            path = optarg;
            break;
        case 'n':
            name = optarg;
            break;
        case 'V':
            puts("hearsayd " HEARSAY_VERSION);
            return EXIT_SUCCESS;
        case 'h':
            fputs(help, stdout);
            return EXIT_SUCCESS;
        default:
            return usage_error(nullptr);
        }
    }
    if (optind < argc)
        return usage_error("it takes options only");
    if (!path || !name)
        return usage_error(path ? "--name is missing" : "--config is missing");
    prepare_process();
    bool ran = daemon_run(path, name);
    log_flush();
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
