#include "drivers/exec/output.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BOM "\xEF\xBB\xBF"

enum key {
    KEY_STATE,
    KEY_ROLE,
    KEY_RUN_ID,
    KEY_HOME,
    KEY_PROBLEM,
    KEY_LINKED,
    KEY_HISTORY,
    KEY_OFFSET,
    KEY_PARENT,
    KEY_FORK,
    KEY_BLANK,
    KEY_COUNT
};

static const char *const keys[KEY_COUNT] = {"state",   "role",   "run_id", "home", "problem", "linked",
                                            "history", "offset", "parent", "fork", "blank"};

/* A list ends with a NULL word, whose meaning is that of a key left out. */
struct choice {
    const char *word;
    int meaning;
};

static const struct choice states[] = {{"up", SERVICE_UP},
                                       {"busy", SERVICE_BUSY},
                                       {"unhealthy", SERVICE_UNREACHABLE},
                                       {"down", SERVICE_DOWN},
                                       {nullptr, SERVICE_UP}};
static const struct choice roles[] = {{"primary", ROLE_PRIMARY},
                                      {"replica", ROLE_REPLICA},
                                      {"detached", ROLE_DETACHED},
                                      {nullptr, ROLE_UNTOUCHED}};
static const struct choice truths[] = {
    {"yes", true}, {"no", false}, {"true", true}, {"false", false}, {nullptr, -1}};

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t size = strlen(text); size > 0 && isspace((unsigned char)text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

static bool take_line(char *line, char *values[KEY_COUNT], struct error *error)
{
    const char *key = trim(strsep(&line, "="));
    if (!line)
        return !key[0] ||
               error_set(error, "\"%.60s\" is not key=value (other output belongs on stderr)", key);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        if (strcasecmp(key, keys[i]) != 0)
            continue;
        if (values[i])
            return error_set(error, "%s is given twice", keys[i]);
        values[i] = trim(line);
        return true;
    }
    return error_set(error, "unknown key \"%.60s\"", key);
}

static bool choose(char *const *values, enum key key, const struct choice *choices, int *meaning,
                   struct error *error)
{
    const struct choice *choice = choices;
    while (choice->word && !(values[key] && strcasecmp(values[key], choice->word) == 0))
        choice++;
    *meaning = choice->meaning;
    if (choice->word || !values[key])
        return true;
    error_set(error, "%s is \"%.60s\", and must be one of:", keys[key], values[key]);
    for (choice = choices; choice->word; choice++)
        text_append(error->text, sizeof error->text, " %s", choice->word);
    return false;
}

static bool count(char *const *values, enum key key, uint64_t *number, struct error *error)
{
    if (!values[key])
        return true;
    char *end;
    errno = 0;
    *number = strtoull(values[key], &end, 10);
    return (isdigit((unsigned char)values[key][0]) && !*end && !errno) ||
           error_set(error, "%s is \"%.60s\", and must be a whole number", keys[key], values[key]);
}

static bool interpret(char *const *values, struct report *report, struct error *error)
{
    int state, role, linked, blank;
    if (!choose(values, KEY_STATE, states, &state, error) || !choose(values, KEY_ROLE, roles, &role, error) ||
        !choose(values, KEY_LINKED, truths, &linked, error) ||
        !choose(values, KEY_BLANK, truths, &blank, error))
        return false;
    if (state == SERVICE_UP && !values[KEY_ROLE])
        return error_set(error, "role is missing: print role=primary, role=replica or role=detached");
    if (values[KEY_PROBLEM])
        text_make_printable(values[KEY_PROBLEM]);
    *report = (struct report){.state = (enum service_state)state,
                              .role = (enum role)role,
                              .run_id = values[KEY_RUN_ID],
                              .home = values[KEY_HOME],
                              .problem = values[KEY_PROBLEM],
                              .linked = linked != false,
                              .has_position = values[KEY_OFFSET] != nullptr,
                              .history = values[KEY_HISTORY],
                              .parent = values[KEY_PARENT],
                              .blank = blank == true};
    /* Such as an address that is still held: the service's exit alone has then fenced nothing. */
    if (report->role == ROLE_PRIMARY && report->state != SERVICE_UP)
        report->state = SERVICE_UNREACHABLE;
    return count(values, KEY_OFFSET, &report->offset, error) && count(values, KEY_FORK, &report->fork, error);
}

bool output_parse(char *text, struct report *report, struct error *error)
{
    char *values[KEY_COUNT] = {};
    if (strncmp(text, BOM, strlen(BOM)) == 0)
        text += strlen(BOM);
    bool sound = true;
    while (sound && text)
        sound = take_line(strsep(&text, "\n"), values, error);
    if (sound && interpret(values, report, error))
        return true;
    text_make_printable(error->text);
    return false;
}
