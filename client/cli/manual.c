/* hearsay(1), in roff. */
#include "client/cli/commands.h"

#include <stdio.h>

static const char opening[] =
    ".TH HEARSAY 1 \"\" \"Hearsay " HEARSAY_VERSION "\"\n"
    ".SH NAME\n"
    "hearsay \\- inspect and steer a Hearsay cluster\n"
    ".SH SYNOPSIS\n"
    ".B hearsay\n"
    ".IR COMMAND \" [\" ARGUMENT \"...] [\" OPTION ...]\n"
    ".SH DESCRIPTION\n"
    "Talks to\n"
    ".BR hearsayd (8)\n"
    "over gRPC. Any member answers any command. Options may come before or after the arguments.\n"
    "TLS is always used beyond loopback.\n"
    ".SH COMMANDS\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              "0 done, 1 refused or failed, 2 wrong usage.\n"
                              ".SH SEE ALSO\n"
                              ".BR hearsayd (8)\n";

static void put_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++)
        printf(*text == '-' ? "\\%c" : "%c", *text);
    fputs(after, stdout);
}

static void put_entry(const char *term, const char *meaning)
{
    put_roff(".TP\n\\fB", term, "\\fR\n");
    put_roff("\\&", meaning, ".\n");
}

static void put_options(const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        char synopsis[TEXT_SIZE];
        option_synopsis(synopsis, option);
        put_entry(synopsis, option->help);
        if (option->variable)
            put_roff("If it is left out, \\fB", option->variable, "\\fR is read.\n");
    }
}

int command_manual(struct invocation *)
{
    fputs(opening, stdout);
    for (const struct command_spec *command = commands; command->name; command++) {
        char term[TEXT_SIZE];
        command_synopsis(term, command);
        put_entry(term, command->help);
        puts(".RS");
        put_options(command->options);
        puts(".RE");
    }
    puts(".SH OPTIONS OF EVERY COMMAND");
    put_options(common_options);
    fputs(closing, stdout);
    return EXIT_DONE;
}
