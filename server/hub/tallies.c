#include "hub/tallies.h"

#include "core/base/memory.h"
#include "hub/log.h"

#include <stdlib.h>
#include <string.h>

static struct problem *problem_under(struct tallies *tallies, const char *topic)
{
    for (size_t i = 0; i < tallies->problem_count; i++)
        if (strcmp(tallies->problems[i].topic, topic) == 0)
            return &tallies->problems[i];
    return nullptr;
}

void tallies_set_problem(struct tallies *tallies, const char *topic, const char *text)
{
    struct problem *problem = problem_under(tallies, topic);
    if (!text) {
        if (problem)
            *problem = tallies->problems[--tallies->problem_count];
        return;
    }
    if (!problem) {
        tallies->problems = memory_resize(tallies->problems, ++tallies->problem_count, sizeof *problem);
        problem = &tallies->problems[tallies->problem_count - 1];
        text_copy(problem->topic, sizeof problem->topic, topic);
    } else if (strcmp(problem->text, text) == 0) {
        return;
    }
    text_copy(problem->text, sizeof problem->text, text);
    log_warning("%s", text);
}

static int compare_counters(const struct counter *a, const struct counter *b)
{
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : strcmp(a->value ? a->value : "", b->value ? b->value : "");
}

struct counter *tallies_counter(struct tallies *tallies, const struct counter *wanted)
{
    size_t at = 0;
    while (at < tallies->counter_count && compare_counters(tallies->counters[at], wanted) < 0)
        at++;
    if (at < tallies->counter_count && compare_counters(tallies->counters[at], wanted) == 0)
        return tallies->counters[at];
    size_t value_size = wanted->value ? strlen(wanted->value) + 1 : 0;
    struct counter *counter = memory_new(1, sizeof *counter + value_size);
    *counter = *wanted;
    if (wanted->value)
        counter->value = memcpy(counter + 1, wanted->value, value_size);
    size_t slot_size = sizeof(struct counter *);
    tallies->counters = memory_resize(tallies->counters, tallies->counter_count + 1, slot_size);
    memmove(&tallies->counters[at + 1], &tallies->counters[at], (tallies->counter_count++ - at) * slot_size);
    tallies->counters[at] = counter;
    return counter;
}

void tallies_fini(struct tallies *tallies)
{
    for (size_t i = 0; i < tallies->counter_count; i++)
        free(tallies->counters[i]);
    free(tallies->counters);
    free(tallies->problems);
}
