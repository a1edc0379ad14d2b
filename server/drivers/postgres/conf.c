#include "drivers/postgres/conf.h"

#include "core/base/memory.h"
#include "drivers/postgres/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char FILE_NAME[] = "postgresql.auto.conf";

static bool sets(const char *line, const struct parameter *parameter)
{
    line += strspn(line, " \t");
    size_t length = strlen(parameter->name);
    return parameter->value && strncasecmp(line, parameter->name, length) == 0 &&
           strchr(" \t=", line[length]);
}

/* As ALTER SYSTEM would, so that its rewriting of the file changes nothing for us. */
static void print_parameter(FILE *out, const struct parameter *parameter)
{
    fprintf(out, "%s = '", parameter->name);
    for (const char *at = parameter->value; *at; at++) {
        if (*at == '\'' || *at == '\\')
            fputc(*at, out);
        if (*at == '\n')
            fputs("\\n", out);
        else
            fputc(*at, out);
    }
    fputs("'\n", out);
}

char *conf_edit(const char *text, const struct parameter *parameters, size_t count)
{
    char *edited = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&edited, &size);
    if (!out)
        abort();
    bool *printed = memory_new(count, sizeof *printed);
    while (*text) {
        size_t length = strcspn(text, "\n");
        size_t i = 0;
        while (i < count && !sets(text, &parameters[i]))
            i++;
        if (i == count) {
            fprintf(out, "%.*s\n", (int)length, text);
        } else if (!printed[i]) {
            print_parameter(out, &parameters[i]);
            printed[i] = true;
        }
        text += length + (text[length] == '\n');
    }
    for (size_t i = 0; i < count; i++)
        if (parameters[i].value && !printed[i])
            print_parameter(out, &parameters[i]);
    free(printed);
    fclose(out);
    return edited;
}

/* Each line of `text` is whole. */
static char *apply_cover(char *text, const struct cover *cover)
{
    size_t length = strlen(cover->line);
    for (char *line = text; *line;) {
        char *next = strchr(line, '\n') + 1;
        if (strncmp(line, cover->line, length) == 0 && line[length] == '\n')
            memmove(line, next, strlen(next) + 1);
        else
            line = next;
    }
    if (!cover->on)
        return text;
    size_t size = strlen(text) + length + 2;
    text = memory_resize(text, size, 1);
    text_append(text, size, "%s\n", cover->line);
    return text;
}

bool conf_set(const char *pgdata, const struct parameter *parameters, size_t count, const struct cover *cover,
              bool *changed, struct error *error)
{
    char *text = file_text(pgdata, FILE_NAME);
    if (!text && errno != ENOENT)
        return error_set(error, "cannot read %s/%s: %m", pgdata, FILE_NAME);
    char *edited = conf_edit(text ? text : "", parameters, count);
    if (cover)
        edited = apply_cover(edited, cover);
    *changed = !text || strcmp(text, edited) != 0;
    bool written = !*changed || file_write(pgdata, FILE_NAME, edited, error);
    free(text);
    free(edited);
    return written;
}
