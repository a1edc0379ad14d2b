/* From the words of a command line to an invocation. */
#include "client/cli/invocation.h"
#include "config/guess.h"

#include <getopt.h>
#include <hearsay/client.h>
#include <string.h>

enum {
    OPTION_NAMES_MAX = 64,
    GOT_ARGUMENT = 1,      /* as getopt_long() reports one */
    GOT_FIRST_OPTION = 256 /* and up, by its index */
};

struct option_names {
    int count;
    struct option items[OPTION_NAMES_MAX + 1];
};

static void add_names(struct option_names *names, const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        int at = 0;
        while (at < names->count && strcmp(names->items[at].name, option->name) != 0)
            at++;
        if (at == names->count && at < OPTION_NAMES_MAX)
            names->items[names->count++] =
                (struct option){option->name, option->value ? required_argument : no_argument, nullptr,
                                GOT_FIRST_OPTION + at};
    }
}

static int complain_of_option(int got, const char *word, const struct invocation *invocation)
{
    if (got == ':')
        return usage_error(invocation, "%s needs a value", word);
    if (optopt >= GOT_FIRST_OPTION)
        return usage_error(invocation, "%.*s takes no value", (int)strcspn(word, "="), word);
    if (optopt)
        return usage_error(invocation, "unknown option -%c", optopt);
    /* Not what follows "=", which may be a secret. */
    return usage_error(invocation, "unknown option %.*s", (int)strcspn(word, "="), word);
}

/* The command is not yet known, so every command's options are. */
static int sort_words(struct invocation *invocation, int count, char **words)
{
    struct option_names names = {};
    add_names(&names, common_options);
    for (const struct command_spec *command = commands; command->name; command++)
        add_names(&names, command->options);

    optind = 0;
    for (int got; (got = getopt_long(count, words, "-:h", names.items, nullptr)) != -1;) {
        if (got == '?' || got == ':')
            return complain_of_option(got, words[optind - 1], invocation);
        /* As from a shell variable that is not set: `--to ""` must not choose for the operator. */
        if (got >= GOT_FIRST_OPTION && optarg && !*optarg)
            return usage_error(invocation, "--%s needs a value", names.items[got - GOT_FIRST_OPTION].name);
        if (got == GOT_ARGUMENT)
            invocation->arguments[invocation->argument_count++] = optarg;
        else
            invocation->options[invocation->option_count++] = (struct given_option){
                got < GOT_FIRST_OPTION ? "help" : names.items[got - GOT_FIRST_OPTION].name,
                optarg ? optarg : ""};
    }
    while (optind < count)
        invocation->arguments[invocation->argument_count++] = words[optind++];
    return EXIT_DONE;
}

bool command_starts_with(const struct command_spec *command, const char *word)
{
    size_t length = strcspn(command->name, " ");
    return strlen(word) == length && strncmp(command->name, word, length) == 0;
}

static int find_command(struct invocation *invocation)
{
    const char *first = argument(invocation, 0);
    char choices[TEXT_SIZE] = "";
    struct guess guess = {.written = first};
    for (const struct command_spec *command = commands; command->name; command++) {
        guess_offer(&guess, command->name);
        if (!command_starts_with(command, first))
            continue;
        const char *second = strchr(command->name, ' ');
        if (!second || strcmp(second + 1, argument(invocation, 1)) == 0) {
            invocation->command = command;
            invocation->arguments += second ? 2 : 1;
            invocation->argument_count -= second ? 2 : 1;
            return EXIT_DONE;
        }
        text_append(choices, sizeof choices, "%s%s", *choices ? "," : "", second);
    }
    if (!*choices)
        return usage_error(invocation, "unknown command \"%s\"%s", first, guess.text);
    return option_text(invocation, "help") ? EXIT_DONE
                                           : usage_error(invocation, "%s needs one of:%s", first, choices);
}

static bool lists(const struct option_spec *options, const char *name)
{
    for (const struct option_spec *option = options; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

static int check_usage(const struct invocation *invocation)
{
    const struct command_spec *command = invocation->command;
    for (size_t i = 0; i < invocation->option_count; i++) {
        const struct given_option *given = &invocation->options[i];
        if (!lists(common_options, given->name) && !lists(command->options, given->name))
            return usage_error(invocation, "%s has no option --%s", command->name, given->name);
    }
    const char *wanted = command->arguments;
    if (invocation->argument_count == 0 && *wanted && *wanted != '[')
        return usage_error(invocation, "%s needs %s", command->name, wanted);
    size_t most = strstr(wanted, "...") ? SIZE_MAX : *wanted != '\0';
    if (invocation->argument_count > most)
        return usage_error(invocation, "unexpected argument \"%s\"", invocation->arguments[most]);
    return EXIT_DONE;
}

int invocation_parse(struct invocation *invocation, int count, char **words)
{
    *invocation = (struct invocation){};
    invocation->arguments = arena_new(&invocation->arena, (size_t)count, sizeof *invocation->arguments);
    /* One word can hold several short options. */
    size_t letters = 0;
    for (int i = 0; i < count; i++)
        letters += words[i][0] == '-' ? strlen(words[i]) : 0;
    invocation->options = arena_new(&invocation->arena, letters, sizeof *invocation->options);

    int status = sort_words(invocation, count, words);
    if (status == EXIT_DONE && invocation->argument_count > 0)
        status = find_command(invocation);
    invocation->json = option_text(invocation, "json") != nullptr;
    if (status != EXIT_DONE || !invocation->command || option_text(invocation, "help"))
        return status;
    return check_usage(invocation);
}

void invocation_fini(struct invocation *invocation)
{
    hearsay_free(invocation->client);
    arena_fini(&invocation->arena);
}
