#include "client/cli/invocation.h"

#include "client/cli/output.h"
#include "config/duration.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *argument(const struct invocation *invocation, size_t index)
{
    return index < invocation->argument_count ? invocation->arguments[index] : "";
}

static const char *from_environment(const char *name)
{
    for (const struct option_spec *option = common_options; option->name; option++) {
        const char *value =
            option->variable && strcmp(option->name, name) == 0 ? getenv(option->variable) : nullptr;
        if (value && *value)
            return value;
    }
    return nullptr;
}

const char *option_text(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->option_count; i-- > 0;)
        if (strcmp(invocation->options[i].name, name) == 0)
            return invocation->options[i].value;
    return from_environment(name);
}

char *option_field(const struct invocation *invocation, const char *name)
{
    const char *text = option_text(invocation, name);
    return text ? (char *)text : "";
}

char **option_list(struct invocation *invocation, const char *name, size_t *count)
{
    char **values = arena_new(&invocation->arena, invocation->option_count, sizeof *values);
    *count = 0;
    for (size_t i = 0; i < invocation->option_count; i++)
        if (strcmp(invocation->options[i].name, name) == 0)
            values[(*count)++] = (char *)invocation->options[i].value;
    return values;
}

bool option_number(const struct invocation *invocation, const char *name, uint64_t low, uint64_t high,
                   uint64_t *out)
{
    const char *text = option_text(invocation, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && *out >= low && *out <= high)
        return true;
    usage_error(invocation, "--%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name,
                low, high, text);
    return false;
}

bool option_duration(const struct invocation *invocation, const char *name, duration_ms *out)
{
    const char *text = option_text(invocation, name);
    struct error error;
    if (!text || duration_parse(out, text, &error))
        return true;
    usage_error(invocation, "--%s: \"%s\" %s", name, text, error.text);
    return false;
}

bool option_span(const struct invocation *invocation, const char *name, uint32_t *out_ms)
{
    duration_ms span = *out_ms;
    bool valid = option_duration(invocation, name, &span);
    *out_ms = span < UINT32_MAX ? (uint32_t)span : UINT32_MAX;
    return valid;
}

void option_synopsis(char out[TEXT_SIZE], const struct option_spec *option)
{
    text_format(out, TEXT_SIZE, "--%s%s%s", option->name, option->value ? " " : "",
                option->value ? option->value : "");
}

void command_synopsis(char out[TEXT_SIZE], const struct command_spec *command)
{
    text_format(out, TEXT_SIZE, "hearsay %s%s%s", command->name, *command->arguments ? " " : "",
                command->arguments);
    for (const struct option_spec *option = command->options; option && option->name; option++) {
        char synopsis[TEXT_SIZE];
        option_synopsis(synopsis, option);
        text_append(out, TEXT_SIZE, option->required ? " %s" : " [%s]", synopsis);
    }
}

int usage_error(const struct invocation *invocation, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    fail("%s", text);
    if (invocation->command) {
        command_synopsis(text, invocation->command);
        print_note("Usage: %s", text);
    } else {
        print_note("To list the commands and options: hearsay help");
    }
    return EXIT_USAGE;
}
