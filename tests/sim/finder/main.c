/* The fault finder. Each seed is one run, and replays exactly. */
#include "run.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2
};

struct options {
    uint64_t first;
    uint64_t runs;
    uint64_t violations_max;
    bool trace;
};

static bool parse(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"seed", required_argument, nullptr, 's'},
                                          {"runs", required_argument, nullptr, 'r'},
                                          {"stop-after", required_argument, nullptr, 'v'},
                                          {"trace", no_argument, nullptr, 't'},
                                          {}};
    for (int letter; (letter = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
        uint64_t *number = letter == 's'   ? &options->first
                           : letter == 'r' ? &options->runs
                                           : &options->violations_max;
        char *end = "";
        if (letter == 't')
            options->trace = true;
        else if (letter != '?')
            *number = strtoull(optarg, &end, 10);
        if (letter == '?' || *end)
            return false;
    }
    return optind == argc && options->runs > 0 && options->violations_max > 0;
}

int main(int argc, char **argv)
{
    struct options options = {.first = 1, .runs = 1, .violations_max = 1};
    if (!parse(argc, argv, &options)) {
        fprintf(stderr, "usage: %s [--seed FIRST] [--runs COUNT] [--stop-after VIOLATIONS] [--trace]\n",
                argv[0]);
        return EXIT_USAGE;
    }
    struct run_result total = {};
    uint64_t runs = 0;
    uint64_t violations = 0;
    uint64_t stopped = 0;
    for (; runs < options.runs && violations < options.violations_max; runs++) {
        struct run_result result;
        run_seed(options.first + runs, options.trace, &result);
        if (result.violation[0])
            printf("seed %" PRIu64 ": %s\n", options.first + runs, result.violation);
        violations += result.violation[0] != '\0';
        stopped += result.needed_operator;
        total.faults += result.faults;
        total.elections += result.elections;
        total.confirmed += result.confirmed;
    }
    printf("%" PRIu64 " runs, %" PRIu64 " faults, %" PRIu64 " changes of primary, %" PRIu64
           " confirmations, %" PRIu64 " needed the operator, %" PRIu64 " violations\n",
           runs, total.faults, total.elections, total.confirmed, stopped, violations);
    return violations == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
