#include "hub/history.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

static const char *place(char **at, const char *text)
{
    const char *start = *at;
    *at = mempcpy(*at, text, strlen(text) + 1);
    return start;
}

struct history_entry *history_entry_copy(const struct history_entry *entry)
{
    const struct journal_entry *from = &entry->entry;
    size_t text_size = strlen(from->shard) + strlen(from->member) + strlen(from->text) + 3;
    struct history_entry *copy = memory_new(1, sizeof *copy + text_size);
    *copy = *entry;
    char *at = (char *)(copy + 1);
    copy->entry.shard = place(&at, from->shard);
    copy->entry.member = place(&at, from->member);
    copy->entry.text = place(&at, from->text);
    return copy;
}

const struct history_entry *history_add(struct history *history, const struct history_entry *entry)
{
    struct history_entry **slot = &history->ring[(history->oldest + history->count) % HISTORY_MAX];
    if (history->count == HISTORY_MAX) {
        free(*slot);
        history->oldest = (history->oldest + 1) % HISTORY_MAX;
    } else {
        history->count++;
    }
    *slot = history_entry_copy(entry);
    return *slot;
}

const struct history_entry *history_at(const struct history *history, size_t index)
{
    return history->ring[(history->oldest + index) % HISTORY_MAX];
}

const struct history_entry *history_after(const struct history *history, uint64_t sequence)
{
    size_t index = history->count;
    while (index > 0 && history_at(history, index - 1)->sequence > sequence)
        index--;
    return index < history->count ? history_at(history, index) : nullptr;
}

uint64_t history_last_sequence(const struct history *history)
{
    return history->count > 0 ? history_at(history, history->count - 1)->sequence : 0;
}

void history_fini(struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        free(history->ring[i]);
}
