/* Shell completion. Both scripts hand the words typed so far to `hearsay --complete`, so what they offer
 * is always what this program takes. */
#include "client/cli/commands.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *shell;
    const char *script;
} scripts[] = {
    {"bash", "_hearsay() {\n"
             "    mapfile -t COMPREPLY < <(compgen -W \"$(\"$1\" --complete "
             "\"${COMP_WORDS[@]:1:COMP_CWORD}\")\" -- \"$2\")\n"
             "}\n"
             "complete -o default -F _hearsay hearsay\n"},
    {"zsh", "#compdef hearsay\n"
            "_hearsay() {\n"
            "    local -a choices=($(\"${words[1]}\" --complete \"${(@)words[2,CURRENT]}\"))\n"
            "    if (($#choices)); then compadd -a choices; else _files; fi\n"
            "}\n"
            "if [[ $funcstack[1] == _hearsay ]]; then _hearsay; else compdef _hearsay hearsay; fi\n"},
};

/* What has been typed before the word that is being completed. */
struct typed {
    const char *words[2]; /* that are neither options nor their values */
    size_t count;
    const struct option_spec *option; /* that waits for its value */
};

static const struct option_spec *find_in(const struct option_spec *options, const char *word)
{
    for (const struct option_spec *option = options; option && option->name; option++)
        if (strncmp(word, "--", 2) == 0 && strcmp(word + 2, option->name) == 0)
            return option;
    return nullptr;
}

static bool matches(const struct command_spec *command, const struct typed *typed)
{
    const char *second = strchr(command->name, ' ');
    return typed->count > 0 && command_starts_with(command, typed->words[0]) &&
           (!second || (typed->count > 1 && strcmp(second + 1, typed->words[1]) == 0));
}

static const struct command_spec *command_typed(const struct typed *typed)
{
    const struct command_spec *command = commands;
    while (command->name && !matches(command, typed))
        command++;
    return command;
}

static void add_word(struct typed *typed, const char *word)
{
    /* bash splits "--addr=host:7410" into five words. */
    if (strcmp(word, "=") == 0 || strcmp(word, ":") == 0) {
        typed->option = typed->option ? typed->option : &common_options[0];
        return;
    }
    const struct option_spec *option = find_in(common_options, word);
    option = option ? option : find_in(command_typed(typed)->options, word);
    if (!typed->option && word[0] != '-' && typed->count < COUNT_OF(typed->words))
        typed->words[typed->count++] = word;
    typed->option = option && option->value ? option : nullptr;
}

static void offer_choices(const char *choices)
{
    if (!strchr(choices, '|'))
        return;
    for (; *choices; choices++)
        putchar(*choices == '|' ? '\n' : *choices);
    putchar('\n');
}

static void offer_options(const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++)
        printf("--%s\n", option->name);
}

static void offer_commands(const struct typed *typed)
{
    for (const struct command_spec *command = commands; command->name; command++) {
        int length = (int)strcspn(command->name, " ");
        bool repeats =
            command > commands && strncmp(command[-1].name, command->name, (size_t)length + 1) == 0;
        if (typed->count == 0 && !repeats)
            printf("%.*s\n", length, command->name);
        else if (typed->count == 1 && command_starts_with(command, typed->words[0]))
            puts(command->name + length + 1);
    }
}

void offer_completions(int count, char **words)
{
    struct typed typed = {};
    for (int i = 0; i < count - 1; i++)
        add_word(&typed, words[i]);
    const struct command_spec *command = command_typed(&typed);
    if (typed.option) {
        offer_choices(typed.option->value);
    } else if (words[count - 1][0] == '-') {
        offer_options(command->options);
        offer_options(common_options);
    } else if (command->name) {
        offer_choices(command->arguments);
    } else {
        offer_commands(&typed);
    }
}

int command_completion(struct invocation *invocation)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (strcmp(argument(invocation, 0), scripts[i].shell) == 0) {
            fputs(scripts[i].script, stdout);
            return EXIT_DONE;
        }
    }
    return usage_error(invocation, "name one shell: bash or zsh");
}
