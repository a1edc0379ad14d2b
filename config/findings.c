#include "config/findings.h"

#include "core/base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A message may quote the file, and must not steer a terminal or span lines. */
static void mask_controls(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            *text = '?';
}

static bool comes_after(const struct finding *finding, size_t line, size_t column)
{
    return finding->line > line || (finding->line == line && finding->column > column);
}

static bool already_has(const struct findings *findings, const char *text)
{
    for (size_t i = 0; i < findings->count; i++)
        if (strcmp(findings->items[i].text, text) == 0)
            return true;
    return false;
}

/* Advice gives way to errors. */
static bool drop_last_advice(struct findings *findings)
{
    for (size_t i = findings->count; i-- > 0;) {
        struct finding *item = &findings->items[i];
        if (item->kind == FINDING_ADVICE) {
            free(item->text);
            memmove(item, item + 1, (--findings->count - i) * sizeof *item);
            return true;
        }
    }
    return false;
}

void findings_add(struct findings *findings, enum finding_kind kind, const char *file, size_t line,
                  size_t column, const char *message)
{
    if (findings->error_count >= FINDINGS_MAX) {
        findings->error_count += kind == FINDING_ERROR;
        return;
    }
    char text[PATH_MAX + 2 * TEXT_SIZE];
    text_copy(text, PATH_MAX, file);
    if (line)
        text_append(text, sizeof text, ":%zu:%zu", line, column);
    text_append(text, sizeof text, ": %s", kind == FINDING_ADVICE ? "advice: " : "");
    size_t message_at = strlen(text);
    text_append(text, sizeof text, "%s", message);
    mask_controls(text);

    /* A fault under an anchor is met once for each alias. */
    if (already_has(findings, text))
        return;
    findings->error_count += kind == FINDING_ERROR;
    if (findings->count == FINDINGS_MAX && (kind == FINDING_ADVICE || !drop_last_advice(findings)))
        return;
    size_t at = findings->count++;
    for (; at > 0 && comes_after(&findings->items[at - 1], line, column); at--)
        findings->items[at] = findings->items[at - 1];
    char *copy = memory_copy_text(text);
    findings->items[at] = (struct finding){kind, line, column, copy + message_at, copy};
}

bool findings_summarize(const struct findings *findings, struct error *error)
{
    size_t first = 0;
    while (first < findings->count && findings->items[first].kind != FINDING_ERROR)
        first++;
    error_set(error, "%s", first < findings->count ? findings->items[first].text : "");
    if (findings->error_count > 1)
        text_append(error->text, sizeof error->text, " (and %zu more)", findings->error_count - 1);
    return false;
}

void findings_fini(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].text);
    findings->count = 0;
    findings->error_count = 0;
}
