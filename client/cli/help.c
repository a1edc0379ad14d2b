#include "client/cli/commands.h"
#include "client/cli/json.h"
#include "client/cli/output.h"

#include <string.h>

enum {
    TERM_WIDTH = 26
};

static void print_options(const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        char synopsis[TEXT_SIZE];
        option_synopsis(synopsis, option);
        print_line("  %-*s %s", TERM_WIDTH, synopsis, option->help);
        if (option->variable)
            print_line("  %-*s (or %s)", TERM_WIDTH, "", option->variable);
    }
}

static void print_overview(void)
{
    print_line("Usage: hearsay COMMAND [ARGUMENT...] [OPTION...]");
    print_gap();
    print_styled(STYLE_HEADING, "Commands");
    for (const struct command_spec *command = commands; command->name; command++)
        print_line("  %s %-*s %s", command->name, TERM_WIDTH - 1 - (int)strlen(command->name),
                   command->arguments, command->help);
    print_gap();
    print_styled(STYLE_HEADING, "Options of every command");
    print_options(common_options);
    print_gap();
    print_line("Exit status: 0 done, 1 refused or failed, 2 wrong usage.");
}

static void print_usage(const struct command_spec *command)
{
    char synopsis[TEXT_SIZE];
    command_synopsis(synopsis, command);
    print_line("Usage: %s", synopsis);
    print_line("%s.", command->help);
    print_options(command->options);
    print_gap();
}

static bool is_named(const struct command_spec *command, const struct invocation *invocation)
{
    if (invocation->command && invocation->command->run != command_help)
        return command == invocation->command;
    const char *second = strchr(command->name, ' ');
    return command_starts_with(command, argument(invocation, 0)) &&
           (!second || invocation->argument_count == 1 || strcmp(second + 1, argument(invocation, 1)) == 0);
}

int command_help(struct invocation *invocation)
{
    size_t shown = 0;
    for (const struct command_spec *command = commands; command->name; command++) {
        if (is_named(command, invocation)) {
            print_usage(command);
            shown++;
        }
    }
    if (shown > 0)
        print_line("For the options of every command, such as --addr and --json: hearsay help");
    else if (invocation->argument_count > 0)
        return usage_error(invocation, "there is no such command");
    else
        print_overview();
    return EXIT_DONE;
}

int command_version(struct invocation *invocation)
{
    if (invocation->json)
        print_json(json_pack("{ss}", "version", HEARSAY_VERSION));
    else
        print_line("hearsay " HEARSAY_VERSION);
    return EXIT_DONE;
}
