#include "support.h"

#include <check.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

char said[64 * 1024];
static char directory[64];

void enter_directory(void)
{
    text_copy(directory, sizeof directory, "/tmp/hearsay-config-XXXXXX");
    ck_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void leave_directory(void)
{
    ck_assert_int_eq(nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static struct settings *remember(struct settings *settings, struct findings *findings)
{
    said[0] = '\0';
    for (size_t i = 0; i < findings->count; i++)
        text_append(said, sizeof said, "%s\n", findings->items[i].text);
    ck_assert(!settings == (findings->error_count > 0));
    findings_fini(findings);
    return settings;
}

struct settings *load_path(const char *path, const char *name)
{
    struct findings findings = {};
    return remember(settings_load(path, name, &findings), &findings);
}

struct settings *load(const char *text, const char *name)
{
    write_file("cluster.yaml", text);
    return load_path("cluster.yaml", name);
}

struct settings *parse(const char *text)
{
    struct findings findings = {};
    return remember(settings_parse((struct bytes){(const uint8_t *)text, strlen(text)}, "text", &findings),
                    &findings);
}
