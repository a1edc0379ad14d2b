#pragma once

#include "config/settings.h"

#define MEMBER_A "members:\n  a:\n    bus: 127.0.0.1:7400\n"
#define MINIMAL "cluster: shop\n" MEMBER_A

/* Every finding of the last load or parse, a line each. */
extern char said[];

/* A fixture: each test runs in a new, empty directory. */
void enter_directory(void);
void leave_directory(void);

void write_file(const char *path, const char *text);
/* Through the file cluster.yaml. */
struct settings *load(const char *text, const char *name);
struct settings *load_path(const char *path, const char *name);
struct settings *parse(const char *text);

#define assert_said(part) ck_assert_msg(strstr(said, part), "expected \"%s\" in:\n%.2000s", part, said)
#define assert_loaded(settings) ck_assert_msg(settings, "%.2000s", said)
