/* One run of the command: what was asked for, checked against the table of commands. */
#pragma once

#include "core/base/arena.h"
#include "core/base/text.h"

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

struct invocation;

/* Commands that share an option's name agree on whether it takes a value. Lists end with a zeroed entry. */
struct option_spec {
    const char *name;
    const char *value; /* "NAME"; "FILE" and "a|b" also guide completion; NULL for a switch */
    const char *help;
    const char *variable; /* of the environment, read when the option is left out; or NULL */
    bool required;        /* the command refuses to run without it */
};

struct command_spec {
    const char *name;      /* one word or two */
    const char *arguments; /* "SHARD", "[SHARD]" or "[SHARD...]": it also sets how many are allowed */
    const char *help;
    int (*run)(struct invocation *invocation);
    const struct option_spec *options; /* or NULL */
};

extern const struct command_spec commands[];
extern const struct option_spec common_options[];

struct given_option {
    const char *name;
    const char *value; /* "" for a switch */
};

struct invocation {
    const struct command_spec *command; /* NULL if none was named */
    size_t argument_count;
    char **arguments; /* after the command's name */
    size_t option_count;
    struct given_option *options;
    bool json;
    struct hearsay *client; /* made by the first call */
    struct arena arena;
};

/* Returns EXIT_DONE, or says what is wrong. Options may come anywhere before "--". */
int invocation_parse(struct invocation *invocation, int count, char **words);
void invocation_fini(struct invocation *invocation);

/* "" if it was left out. */
char *argument(const struct invocation *invocation, size_t index);
/* The last one given, or else its environment variable, or else NULL. */
const char *option_text(const struct invocation *invocation, const char *name);
/* As a request's string field takes it: "" if it was left out. */
char *option_field(const struct invocation *invocation, const char *name);
/* Each value of an option that may be repeated. */
char **option_list(struct invocation *invocation, const char *name, size_t *count);
/* These leave `out` alone if the option was left out. On a wrong value they say so, and return false. */
bool option_number(const struct invocation *invocation, const char *name, uint64_t low, uint64_t high,
                   uint64_t *out);
bool option_duration(const struct invocation *invocation, const char *name, duration_ms *out);
/* A duration as the API takes it. */
bool option_span(const struct invocation *invocation, const char *name, uint32_t *out_ms);

/* Says what is wrong and how the command is used. Returns EXIT_USAGE. */
[[gnu::format(printf, 2, 3)]]
int usage_error(const struct invocation *invocation, const char *format, ...);
/* "hearsay switchover SHARD [--to NAME]" */
void command_synopsis(char out[TEXT_SIZE], const struct command_spec *command);
/* "--to NAME" */
void option_synopsis(char out[TEXT_SIZE], const struct option_spec *option);
/* Whether `word` is the first of the command's name. */
bool command_starts_with(const struct command_spec *command, const char *word);
